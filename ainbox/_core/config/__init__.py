"""Settings, paths and identity, and which workspaces the user trusts."""
