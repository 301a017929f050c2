"""Starting a turn in an idle session when something awaits its agent."""
