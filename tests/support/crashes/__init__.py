"""Stopping the program at each of its file-system steps. docs/testing.md says what that proves."""
