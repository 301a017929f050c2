"""The MCP server, its channel and their settings."""
