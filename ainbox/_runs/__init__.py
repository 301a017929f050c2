"""Runs: one lead and its teammates on one job, with transactional delivery in a SQLite file."""
