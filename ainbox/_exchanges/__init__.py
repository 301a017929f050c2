"""The two kinds of exchange, and moving from one to another."""
