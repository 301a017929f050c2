"""The two promises: a release's interface keeps working, and what it stored opens whole."""
