"""Which notices an agent has been shown whole: by a hook, or by `next` if nothing else marks them as handled.

Each is an empty file, so no lock is needed. If you delete them, a notice may appear twice.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from .context import Context
from .message import ids
from .message.names import safe_name
from .system import caches, files, locks

if TYPE_CHECKING:
    from .notices import Notice


def mail_key(message_id: str) -> str:
    return f"mail:{message_id}"


class Shown:
    """The keys that were noted when this was made."""

    def __init__(self, context: Context, by: Literal["hook", "next", "preview", "stand-in"]) -> None:
        """`preview` is for all that a hook, the channel or `watch` has shown, whole or not.

        `stand-in` is for the questions that another has answered, which need not be shown any more.
        """
        self.folder = _folder(context, by)
        self._names = set(files.list_folder(self.folder))

    def __contains__(self, key: str) -> bool:
        return bool(self._names) and _file_name(key) in self._names

    def add(self, keys: Iterable[str]) -> None:
        for name in set(map(_file_name, keys)) - self._names:
            _create(os.path.join(self.folder, name))
            self._names.add(name)

    def keep_only(self, keys: Iterable[str]) -> None:
        """Give it all that awaits now. It forgets the rest, so a notice that comes back is news again."""
        for name in self._names - set(map(_file_name, keys)) if self._names else ():
            caches.discard(os.path.join(self.folder, name))
            self._names.remove(name)


def note_preview(context: Context, key: str) -> None:
    """For a process that runs for days, and so cannot keep every key in a `Shown`."""
    _create(os.path.join(_folder(context, "preview"), _file_name(key)))


def forget_preview(context: Context, key: str) -> None:
    caches.discard(os.path.join(_folder(context, "preview"), _file_name(key)))


@contextmanager
def once(context: Context, notice: Notice) -> Iterator[Notice | None]:
    """The `handling` of a notice that lasts beyond being printed, such as a vote that is due."""
    context.workspace.create()
    with locks.claimed(
        context.workspace.lock_path(f"next-{_file_name(context.agent + notice.key)}")
    ) as is_ours:
        printed = Shown(context, "next")
        if is_ours and notice.key not in printed:
            yield notice
            printed.add([notice.key])
        else:
            yield None


def _folder(context: Context, by: str) -> str:
    return os.path.join(context.workspace.state, f"shown-by-{by}", safe_name(context.agent))


def _create(path: str) -> None:
    os.close(files.open_creating(path, os.O_WRONLY | os.O_CREAT, None))


def _file_name(key: str) -> str:
    return ids.digest(key)[:32]
