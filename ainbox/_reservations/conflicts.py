"""Whether files are another agent's to edit."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ainbox import ConflictError, Mailbox, StorageError
from ainbox.plugin import has_host_session, quoted

from . import patterns, repositories, store, wording
from .repositories import in_any
from .store import Reservation


class Clash(NamedTuple):
    path: str
    """From the top of the repository."""
    reservation: Reservation


def clashes(
    mailbox: Mailbox, paths: Iterable[str], is_own: Callable[[Reservation], bool], *, wild: bool = False
) -> list[Clash]:
    """Other agents' reservations of these absolute paths. With `wild`, the paths are patterns.

    A shared reservation keeps out only those who do not share the file. A damaged record is an error,
    unless what can be read is a clash already.
    """
    meets, covers = (patterns.overlap, patterns.includes) if wild else (patterns.matches, patterns.matches)
    own_tree = repositories.tree_of(mailbox.workspace)
    asked = [repositories.spellings(path, own_tree) for path in paths]
    damage: list[StorageError] = []
    held = store.held_around(mailbox, (key for spellings in asked for key in spellings), damage.append)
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


def ownership(mailbox: Mailbox, name: str | None, session: str | None) -> Callable[[Reservation], bool]:
    """An agent owns what `name` holds, and what its host session reserved under another name with `--as`.

    If a subagent goes by that other name, the reservation is the subagent's.
    """

    def is_own(held: Reservation) -> bool:
        is_of_session = session is not None and held.host_session == session
        return held.holder == name or (is_of_session and not has_host_session(mailbox, held.holder))

    return is_own


def refusal(mailbox: Mailbox, found: list[Clash]) -> ConflictError:
    texts = [f"{quoted(path, 200)} is reserved: {wording.holding(held)}" for path, held in found]
    return ConflictError(wording.several(texts), wording.way_out(mailbox, found[0].reservation))
