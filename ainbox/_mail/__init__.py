"""The mail commands."""
