"""The agent's hands. It runs inside a sandbox, on the standard library alone."""
