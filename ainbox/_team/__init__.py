"""Seeing the team: who is stuck on whom, what became of a message, and what an agent must not forget."""
