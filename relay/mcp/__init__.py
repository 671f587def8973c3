"""Other people's MCP servers, as actions."""
