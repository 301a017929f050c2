"""What plugins tell `doctor` and `uninstall`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ainbox._core.errors import MailboxError


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The outcome of one check. Only a `fault` makes `mailbox doctor` fail."""

    check: str
    """What was looked at, in a word or two."""
    status: Literal["ok", "warning", "fault"]
    message: str
    remedy: str = ""
    """What the user can do about it."""
    fix: Callable[[], object] | None = None
    """Applies the remedy, for `doctor --fix`. Give it only if it can lose nothing and is safe to repeat."""


def fault(check: str, error: MailboxError) -> Finding:
    return Finding(check=check, status="fault", message=error.message, remedy=error.hint)


@dataclass(frozen=True, kw_only=True)
class Removal:
    """Something that a plugin installed, and can take back. Never mail."""

    what: str
    """Completes "Removed ..."."""
    remove: Callable[[], object]
