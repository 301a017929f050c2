"""Sending many messages at once, and clearing out old ones."""
