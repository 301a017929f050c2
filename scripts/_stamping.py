"""Writing the repository that a release comes from into the scripts that download from it."""

from __future__ import annotations

import argparse
import re

_REPOSITORY = re.compile(r"[\w.-]+/[\w.-]+|https?://[\w.:-]+(/[\w.~-]+)+", re.ASCII)
_PLACE = re.compile(rb"^(\s*(?:stamped_repo=|\$stampedRepo = ))''", re.MULTILINE)


def checked_repository(text: str) -> str:
    if not _REPOSITORY.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text!r} is neither OWNER/NAME nor a repository's URL")
    return text


def stamped(script: bytes, repository: str | None) -> bytes:
    """Fills `stamped_repo=''` in sh and `$stampedRepo = ''` in PowerShell. Other files pass unchanged."""
    return _PLACE.sub(lambda line: line[1] + f"'{repository or ''}'".encode(), script)
