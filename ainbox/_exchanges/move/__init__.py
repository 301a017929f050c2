"""Carrying mail and records from one exchange to another."""
