"""Who the agent is: the prompts and profiles that the owner writes, in a folder that no sandbox can reach."""
