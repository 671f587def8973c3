"""AgentDojo through the real relay."""
