"""What a message must pass before the agent acts on it."""
