"""Polls, elections and motions, and the gate that motions keep."""

# Here, so that plugin.py can look for ballots without loading the rest. index.py explains the first two.
MARKERS = "ballots-unfinished"
COMPLETE = "complete"
UNAVAILABLE = "Ballots cannot be checked"
