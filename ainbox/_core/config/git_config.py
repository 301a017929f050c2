"""Where a repository was cloned from, by its own config."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ainbox._core.system import files

from . import paths

_LONGEST_FILE = 1024 * 1024
# Not compiled here, which would cost every command a millisecond.
_ORIGIN = r'\[remote "origin"\][^\[]*?\n[ \t]*url[ \t]*=[ \t]*"?([^\s"]+)'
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


def _config_of(project: str) -> str:
    """A bare repository is its own git folder."""
    path = os.path.join(paths.git_folder(project) or project, "config")
    with suppress(OSError, ValueError), files.open_regular(path) as stream:
        return stream.read(_LONGEST_FILE).decode(errors="replace")
    return ""
