"""Teammates: agents that AInbox runs in a host's headless mode, one process for each turn."""
