"""Agent hosts such as Claude Code: their hooks, the names of their sessions, and our plugins in them."""
