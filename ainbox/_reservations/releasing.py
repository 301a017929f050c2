"""Giving reservations up, or taking them from their holder."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, NotFoundError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.mail import compose, send, sync
from ainbox._core.message import ids
from ainbox._core.system.text import clip

from . import patterns, record, repositories, wording
from .record import Reservation
from .repositories import Spellings, in_any


def release(context: Context, typed: Sequence[str], folder: str, *, force: bool = False) -> list[Reservation]:
    """Without patterns, all that the agent holds in this repository."""
    if force and not typed:
        raise UsageError("--force needs a pattern", "`mailbox reservations` lists them; `.` is all.")
    own_tree = repositories.tree_of(context.workspace.path)
    located = [
        repositories.locate(one, folder, own_tree, anywhere=True)
        for one in repositories.spelled_out(typed, folder)
    ]
    meant = [
        (pattern, repositories.spellings_in(tree, pattern))
        for tree, pattern in (located if typed else [(own_tree, patterns.EVERYTHING)])
    ]
    presence.announce(context)
    for tree, pattern in located:
        if force and pattern == patterns.EVERYTHING and record.discard_if_damaged(context, tree.key):
            context.warn("The record of reservations was damaged, so their holders cannot be told.")

    def is_meant(one: Reservation, spellings: Spellings) -> bool:
        if one.holder == context.agent:
            return in_any(_includes, spellings, one.spellings)
        return force and in_any(patterns.overlap, spellings, one.spellings)

    held = record.held_around(context, (key for _, spellings in meant for key in spellings))
    for pattern, spellings in meant if typed else ():
        touched = [one for one in held if in_any(patterns.overlap, spellings, one.spellings)]
        if touched and not any(is_meant(one, spellings) for one in held):
            raise _refusal(context, pattern, touched)
    return [
        released
        for repository in dict.fromkeys(one.repository for one in held)
        for released in _release_in(
            context, repository, lambda one: any(is_meant(one, spellings) for _, spellings in meant)
        )
    ]


def release_exactly(context: Context, repository: str, holder: str, pattern: str) -> Reservation:
    released: list[Reservation] = []

    def decide(held: list[Reservation]) -> list[Reservation]:
        released[:] = [one for one in held if (one.holder, one.pattern) == (holder, pattern)]
        if not released:
            raise NotFoundError(f"{clip(holder)} does not hold {clip(pattern)!r}", "It may have lapsed.")
        return [one for one in held if one not in released]

    _change(context, repository, decide)
    return released[0]


def _release_in(
    context: Context, repository: str, is_meant: Callable[[Reservation], bool]
) -> list[Reservation]:
    released: list[Reservation] = []

    def decide(held: list[Reservation]) -> list[Reservation]:
        released[:] = filter(is_meant, held)
        return [one for one in held if one not in released]

    _change(context, repository, decide)
    return released


def _includes(pattern: str, reserved: str) -> bool:
    """What is a file now may have been a folder, or not there yet, when it was reserved."""
    return any(patterns.includes(one, reserved) for one in (pattern, f"{pattern}/**"))


def _refusal(context: Context, pattern: str, touched: list[Reservation]) -> ConflictError:
    if wider := next((one for one in touched if one.holder == context.agent), None):
        return ConflictError(
            f"Nothing was released: {pattern!r} is only a part of your {wider.pattern!r}",
            "Release that, and reserve what you still need.",
        )
    return ConflictError(
        f"Nothing was released: {wording.holding(touched[0])}", "Ask them; --force takes it and tells them."
    )


def _change(
    context: Context, repository: str, decide: Callable[[list[Reservation]], list[Reservation]]
) -> None:
    """Holders are told first: after a crash, one may keep off files that it holds, but not edit lost ones."""
    taken: list[Reservation] = []

    def telling(held: list[Reservation]) -> list[Reservation]:
        kept = decide(held)
        taken[:] = [one for one in held if one not in kept and one.holder != context.agent]
        if taken:
            context.exchange.check_writable()
            _queue_notices(context, taken)
        return kept

    record.change(context, repository, telling)
    if taken:
        sync.push_if_possible(context)


def _queue_notices(context: Context, taken: list[Reservation]) -> None:
    for holder in dict.fromkeys(one.holder for one in taken):
        lost = [one for one in taken if one.holder == holder]
        more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        listed = "".join(f"- {one.pattern}\n" for one in lost)
        notice = compose.compose(
            holder,
            _encodable(f"Reservation released: {' '.join(lost[0].pattern.splitlines())}{more}"),
            _encodable(
                f"{context.agent} released by force what you held in {lost[0].project}:\n\n{listed}\n"
                "Others may be editing these files now. Reserve them again before you go on.\n"
            ),
        )
        cause = ids.digest(holder, notice.subject, notice.body, *(str(one.since) for one in lost))
        send.queue(context, notice._replace(is_public=True), f"release {cause}")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
