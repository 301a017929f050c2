"""Every expected failure, with its stable code and exit status."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class MailboxError(Exception):
    """An expected failure: `message` names the cause, and `hint` the next step."""

    code = "error"
    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        stop = "" if self.message.endswith((".", "?", "?)")) else "."
        return f"{self.message}{stop} {self.hint}".rstrip()


class NotFoundError(MailboxError):
    """Nothing matches."""

    code = "not_found"


class StorageError(MailboxError):
    """A file could not be read or written."""

    code = "storage_error"


class UsageError(MailboxError):
    """The arguments do not go together."""

    code = "usage"
    exit_status = 2


class InvalidValueError(MailboxError):
    """A value, a draft or a setting is not acceptable."""

    code = "invalid_value"
    exit_status = 3


class ConflictError(MailboxError):
    """The request contradicts what is already stored."""

    code = "conflict"
    exit_status = 4


class TimedOutError(MailboxError):
    """A wait ended with nothing to show."""

    code = "timeout"
    exit_status = 5
    message_id: str | None = None
    """After `ask`, the question that is still open."""


class BusyError(MailboxError):
    """Another process is in the way. Safe to retry."""

    code = "busy"
    exit_status = 6


class UnreachableError(BusyError):
    """The exchange cannot be used from here right now. Safe to retry."""

    code = "unreachable"


class Malformed(Exception):
    """Why some text cannot be parsed. The caller knows which file it was, and what that means."""


class NotSynced(OSError):
    """A folder has been changed, and others see that, but the disk has not confirmed it."""


_FREE_SPACE = "Free some space and try again; nothing was lost."
_HINTS = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: _FREE_SPACE,
    errno.EACCES: "Check its owner and permissions.",
    errno.EPERM: "Check its owner and permissions, and whether a sandbox keeps this command from it.",
    errno.EROFS: "Work in a folder that can be written to.",
    errno.ENOTDIR: "A file stands where a folder belongs; move it away.",
    errno.EEXIST: "A file stands where a folder belongs; move it away.",
}


def describe(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def storage_error(error: OSError) -> StorageError:
    hint = _HINTS.get(error.errno or 0, "Check the path and the disk, then try again.")
    if isinstance(error, NotSynced):
        hint = "Check the disk. The command may have taken effect all the same, so look before you repeat it."
    return StorageError(describe(error), hint)


def queued_despite(error: OSError) -> StorageError:
    """For an error after the mail was stored. The hint keeps the sender from sending it twice."""
    return StorageError(describe(error), "The mail is queued all the same; `mailbox sync` delivers it.")


@contextmanager
def typed_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise storage_error(error) from error
