"""What the agent remembers. The relay owns it: no sandbox can read or write it but through an action."""
