"""Whether files are another agent's to edit."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ainbox._core.config import settings
from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, StorageError, UnreachableError
from ainbox._core.exchange import presence
from ainbox._core.notices import quoted
from ainbox._core.system import caches

from . import patterns, repositories, store, wording
from .repositories import in_any
from .store import Reservation


class Clash(NamedTuple):
    path: str
    """From the top of the repository."""
    reservation: Reservation


def clashes(
    context: Context, paths: Iterable[str], is_own: Callable[[Reservation], bool], *, wild: bool = False
) -> list[Clash]:
    """For absolute paths, which with `wild` are patterns.

    A shared reservation keeps out only those who do not share the file. A damaged record is an error,
    unless what can be read is a clash already.
    """
    meets, covers = (patterns.overlap, patterns.includes) if wild else (patterns.matches, patterns.matches)
    own_tree = repositories.tree_of(context.workspace.path)
    asked = [repositories.spellings(path, own_tree) for path in paths]
    damage: list[StorageError] = []
    held = store.held_around(context, (key for spellings in asked for key in spellings), damage.append)
    found = []
    for spellings in asked:
        touched = [one for one in held if in_any(meets, one.spellings, spellings)]
        own = [one.spellings for one in touched if is_own(one)]
        found += [
            Clash(next(spellings[key] for key in (one.repository, *one.spellings) if key in spellings), one)
            for one in touched
            if not any(
                in_any(covers, mine, spellings) or in_any(patterns.includes, mine, one.spellings)
                for mine in own
            )
        ]
    if damage and not found:
        raise damage[0]
    return found


def ownership(context: Context, name: str | None, host_session: str | None) -> Callable[[Reservation], bool]:
    """What `name` holds, and what the host session reserved with `--as` a name that no subagent goes by."""

    def is_own(held: Reservation) -> bool:
        if held.holder == name or not host_session or held.host_session != caches.short_name(host_session):
            return held.holder == name
        return all(session.state == "ended" for session in presence.of(context, held.holder).sessions)

    return is_own


def require_exchange(context: Context) -> None:
    """A shared root on a disk that is not mounted would read as one without reservations."""
    root = context.settings.shared_root
    if root.source != "default" and not settings.is_url(root.value) and not os.path.isdir(root.value):
        raise UnreachableError(
            f"The shared root {root.value}, from {root.source}, does not exist",
            "Check the path, and that its disk is mounted. `mailbox init` creates it.",
        )


def refusal(found: list[Clash]) -> ConflictError:
    texts = [f"{quoted(path, 200)} is reserved: {wording.holding(held)}" for path, held in found]
    return ConflictError(wording.several(texts), wording.way_out(found[0].reservation))
