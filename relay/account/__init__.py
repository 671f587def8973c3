"""The relay's side of the owner's Telegram accounts: the CLI, REST, MCP, events and user mode."""
