"""Following an agent's mail and notices as they happen, for `watch` and the MCP channel."""
