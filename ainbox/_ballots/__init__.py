"""Polls, elections and motions, and the gate that motions keep."""
