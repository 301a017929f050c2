"""`Mailbox.reservations`. All that this module defines without a leading `_` is public, and has to stay."""

from __future__ import annotations

import builtins
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from ainbox import Mailbox, StorageError

from . import actions, repositories, store
from .patterns import overlap as _overlap

_Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True, kw_only=True)
class Reservation:
    """Files that one agent holds. `pattern` starts at the top of `repository`, a folder of the holder's."""

    pattern: str
    holder: str
    shared: bool
    reason: str
    since: datetime
    expires_at: datetime
    repository: str
    task: str | None = None
    """The task that holds the files. They then stay reserved until that ends, whatever `expires_at` says."""


class Reservations:
    """Patterns start at the top of the workspace's repository. Get this from `Mailbox.reservations`."""

    def __init__(self, _mailbox: Mailbox) -> None:
        self._mailbox = _mailbox

    def reserve(
        self,
        patterns: _Paths,
        *,
        ttl: str | timedelta = actions.DEFAULT_TTL,
        reason: str = "",
        shared: bool = False,
        timeout: float = 0,
    ) -> builtins.list[Reservation]:
        """All or none. Raises `ConflictError` if another agent still holds one after `timeout` seconds."""
        ttl = ttl if isinstance(ttl, str) else f"{math.ceil(ttl.total_seconds())}s"
        with self._tree() as tree:
            taken = actions.reserve(
                self._mailbox, _texts(patterns), tree.top, ttl=ttl, reason=reason, shared=shared, wait=timeout
            )
        return _public(taken)

    def release(self, patterns: _Paths | None = None, *, force: bool = False) -> builtins.list[Reservation]:
        """With None, all that this agent holds here. `force` also takes those of others, and tells them."""
        texts = [] if patterns is None else _texts(patterns)
        if patterns is not None and not texts:
            return []
        with self._tree() as tree:
            return _public(actions.release(self._mailbox, texts, tree.top, force=force))

    def list(self) -> builtins.list[Reservation]:
        """What every agent holds in this repository."""
        with self._tree():
            return _public(store.held_here(self._mailbox))

    def resolve(self, patterns: _Paths, *, folder: str | None = None) -> builtins.list[str]:
        """The patterns as `reserve` would store them. With `folder`, they start there."""
        with self._tree() as tree:
            return actions.resolve(self._mailbox, _texts(patterns), folder or tree.top)

    def overlap(self, one: str, other: str) -> bool:
        """Whether two resolved patterns can mean the same file."""
        return _overlap(one, other)

    @contextmanager
    def _tree(self) -> Iterator[repositories.Tree]:
        try:
            yield repositories.tree_of(self._mailbox.workspace)
        except OSError as error:
            raise StorageError(str(error), "Check that the workspace exists and can be read.") from error


def _texts(patterns: _Paths) -> list[str]:
    return [os.fspath(one) for one in ([patterns] if isinstance(patterns, str | os.PathLike) else patterns)]


def _public(held: list[store.Reservation]) -> list[Reservation]:
    return [
        Reservation(
            pattern=one.pattern,
            holder=one.holder,
            shared=one.shared,
            reason=one.reason,
            since=one.since,
            expires_at=one.expires_at,
            repository=one.project,
            task=one.hold.task if one.hold else None,
        )
        for one in held
    ]
