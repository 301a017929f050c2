"""Fuzzers for our own parsers. `./scripts/fuzz` runs them with atheris, and `test_fuzzing.py` briefly."""
