"""The optional parts of AInbox, and the line that installs one in this kind of install.

No line asks an index for `ainbox`: the project is on none, so the name may be a stranger's.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from ainbox._core.errors import MailboxError

from . import bundle, installation


class MissingExtraError(MailboxError):
    """What was asked for needs packages that are not installed."""

    code = "missing_extra"


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Put the imports of an extra's packages in this block: `with needing("web", "The dashboard"):`."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] == "ainbox":
            raise
        raise MissingExtraError(
            f"{purpose} needs the extra `{extra}` ({error})", f"Run: {line_for_extra(extra)}"
        ) from None


def requirements() -> dict[str, list[str]]:
    """Of each extra, from our own metadata, for any system: markers other than the extra's are kept."""
    found: dict[str, list[str]] = {}
    for line in _declared():
        if match := re.fullmatch(r"""(.*?)\s*(?:;|\band)\s*extra\s*==\s*["'](.+)["']""", line):
            found.setdefault(match[2], []).append(match[1])
    return found


def _declared() -> list[str]:
    from importlib import metadata

    if installation.zipapp_command:
        ours = (package for name, package in bundle.packages().items() if name.startswith("ainbox-"))
        return [line for package in ours for line in package.requires or []]
    try:
        return metadata.requires("ainbox") or []
    except metadata.PackageNotFoundError:
        return []


def line_for_extra(extra: str) -> str:
    if installation.zipapp_command:
        return f"mailbox plugins install {extra}"
    return package_line("install", requirements().get(extra) or [f".[{extra}]"])


def installer() -> str:
    """What looks after this environment, where it is no zipapp: pipx, uv tool, pip or uv."""
    for name, receipt in (("pipx", "pipx_metadata.json"), ("uv tool", "uv-receipt.toml")):
        if os.path.exists(os.path.join(sys.prefix, receipt)):
            return name
    return "pip" if find_spec("pip") else "uv"


def package_line(verb: str, packages: list[str]) -> str:
    """The line that would `install` or `uninstall` packages in this environment."""
    words = {
        "pipx": ["pipx", "inject" if verb == "install" else "uninject", os.path.basename(sys.prefix)],
        "pip": [sys.executable, "-m", "pip", verb],
    }.get(installer(), ["uv", "pip", verb, "--python", sys.executable])
    return shell_line([*words, *packages])


def shell_line(words: list[str]) -> str:
    """For the user to paste."""
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if set(word) & set(" <>;&|(),'") else word for word in words)
    return shlex.join(words)
