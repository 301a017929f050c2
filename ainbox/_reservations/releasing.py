"""Giving reservations up, or taking them from their holder."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._core import ids, letter, presence, pushing, sending
from .._core.errors import ConflictError, NotFoundError, UsageError
from .._core.session import Session
from .._core.text import clip
from . import patterns, record, repositories, wording
from .record import Reservation


def release(session: Session, typed: Sequence[str], folder: str, *, force: bool = False) -> list[Reservation]:
    """Without patterns, all that the agent holds in this repository."""
    if force and not typed:
        raise UsageError("--force needs a pattern", "`mailbox reservations` lists them; `.` is all.")
    own_tree = repositories.tree_of(session.workspace.path)
    wanted: dict[str, list[str]] = {} if typed else {own_tree.key: [patterns.EVERYTHING]}
    for one in repositories.spelled_out(typed, folder):
        tree, pattern = repositories.locate(one, folder, own_tree, anywhere=True)
        wanted.setdefault(tree.key, []).append(pattern)
    presence.announce(session)
    released = []
    for repository, meant in wanted.items():
        if force and meant == [patterns.EVERYTHING] and record.discard_if_damaged(session, repository):
            session.warn("The record of reservations was damaged, so their holders cannot be told.")
        released += _release_in(session, repository, meant, force=force, is_named=bool(typed))
    return released


def release_exactly(session: Session, repository: str, holder: str, pattern: str) -> Reservation:
    released: list[Reservation] = []

    def decide(held: list[Reservation]) -> list[Reservation]:
        released[:] = [one for one in held if (one.holder, one.pattern) == (holder, pattern)]
        if not released:
            raise NotFoundError(f"{clip(holder)} does not hold {clip(pattern)!r}", "It may have lapsed.")
        return [one for one in held if one not in released]

    _change(session, repository, decide)
    return released[0]


def _release_in(
    session: Session, repository: str, meant: list[str], *, force: bool, is_named: bool
) -> list[Reservation]:
    released: list[Reservation] = []

    def decide(held: list[Reservation]) -> list[Reservation]:
        released.clear()
        for pattern in meant:
            touched = [one for one in held if patterns.overlap(pattern, one.pattern)]
            own = [one for one in held if one.holder == session.agent and _is_within(one, pattern)]
            others = [one for one in touched if one.holder != session.agent] if force else []
            if is_named and touched and not (own or others):
                raise _refusal(session, pattern, touched)
            released.extend(one for one in (*own, *others) if one not in released)
        return [one for one in held if one not in released]

    _change(session, repository, decide)
    return released


def _is_within(reservation: Reservation, pattern: str) -> bool:
    """What is a file now may have been a folder, or not there yet, when it was reserved."""
    return any(patterns.includes(one, reservation.pattern) for one in (pattern, f"{pattern}/**"))


def _refusal(session: Session, pattern: str, touched: list[Reservation]) -> ConflictError:
    if wider := next((one for one in touched if one.holder == session.agent), None):
        return ConflictError(
            f"Nothing was released: {pattern!r} is only a part of your {wider.pattern!r}",
            "Release that, and reserve what you still need.",
        )
    return ConflictError(
        f"Nothing was released: {wording.holding(touched[0])}", "Ask them; --force takes it and tells them."
    )


def _change(
    session: Session, repository: str, decide: Callable[[list[Reservation]], list[Reservation]]
) -> None:
    """Holders are told first: after a crash, one may keep off files that it holds, but not edit lost ones."""
    taken: list[Reservation] = []

    def telling(held: list[Reservation]) -> list[Reservation]:
        kept = decide(held)
        taken[:] = [one for one in held if one not in kept and one.holder != session.agent]
        if taken:
            session.exchange.check_writable()
            _queue_notices(session, taken)
        return kept

    record.change(session, repository, telling)
    if taken:
        pushing.push_if_possible(session)


def _queue_notices(session: Session, taken: list[Reservation]) -> None:
    for holder in dict.fromkeys(one.holder for one in taken):
        lost = [one for one in taken if one.holder == holder]
        more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        listed = "".join(f"- {one.pattern}\n" for one in lost)
        notice = letter.compose(
            holder,
            _encodable(f"Reservation released: {' '.join(lost[0].pattern.splitlines())}{more}"),
            _encodable(
                f"{session.agent} released by force what you held in {lost[0].project}:\n\n{listed}\n"
                "Others may be editing these files now. Reserve them again before you go on.\n"
            ),
        )
        cause = ids.digest(holder, notice.subject, notice.body, *(str(one.since) for one in lost))
        sending.queue(session, notice._replace(is_public=True), f"release {cause}")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
