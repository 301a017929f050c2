"""Push: the MCP server, its settings, and `watch`."""
