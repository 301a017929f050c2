"""Following an agent's mail and notices as they happen, for `watch`, the MCP channel and wake-ups."""
