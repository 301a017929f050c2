"""What a repository's own config says of it: where it was cloned from, and where it is checked out."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ainbox._core.system import files

_LONGEST_FILE = 1024 * 1024
# Not compiled here, which would cost every command a millisecond.
_ORIGIN = r'\[remote "origin"\][^\[]*?\n[ \t]*url[ \t]*=[ \t]*"?([^\s"]+)'
_WORK_TREE = r'\n[ \t]*worktree[ \t]*=[ \t]*"?([^\n"]+)'
_URL = r"(?!file:)[a-z+]+://(?:[^/]*@)?([^/:]+)(?::[0-9]*)?/([^?#]+).*"
# A single letter before the colon is a drive.
_LIKE_SCP = r"(?:[^/:]*@)?([^/:\\]{2,}):(?!//)(.+)"


def origin_of(project: str) -> str | None:
    """Where it was cloned from, as `host/path`. None for a local folder, which other machines lack."""
    if found := re.search(_ORIGIN, _config_of(project)):
        url = found[1].lower()
        if parts := re.fullmatch(_URL, url) or re.fullmatch(_LIKE_SCP, url):
            return f"{parts[1]}/{parts[2].strip('/').removesuffix('.git')}"
    return None


def checkout_of(project: str) -> str | None:
    """The worktrees of a submodule have only its git folder in common. This is where it is checked out."""
    found = (
        None if os.path.lexists(os.path.join(project, ".git")) else re.search(_WORK_TREE, _config_of(project))
    )
    return os.path.realpath(os.path.join(project, found[1].strip())) if found else None


def _config_of(project: str) -> str:
    """In a submodule `.git` is a file that names the folder, and a bare repository is the folder."""
    folder = os.path.join(project, ".git")
    if not os.path.isdir(folder):
        folder = os.path.join(project, _start_of(folder).removeprefix("gitdir:").strip())
    return _start_of(os.path.join(folder, "config"))


def _start_of(path: str) -> str:
    with suppress(OSError, ValueError), files.open_regular(path) as stream:
        return stream.read(_LONGEST_FILE).decode(errors="replace")
    return ""
