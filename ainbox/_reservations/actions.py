"""Reserving files, renewing the reservations, and releasing them."""

from __future__ import annotations

import math
import os
import random
import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import partial

from ainbox import ConflictError, InvalidValueError, Mailbox, MailboxError, NotFoundError, UsageError
from ainbox.plugin import (
    Triggers,
    announce,
    clip,
    host_session,
    parse_duration,
    remind_at,
    send_once,
    single_line,
    wait_until,
    warn,
)

from . import log, patterns, repositories, store, wording
from .repositories import Spellings, in_any
from .store import Reservation

DEFAULT_TTL = "30m"
WAITING_FOR = "reserved files"
_LONGEST_TTL = 7 * 86400
_LONGEST_REASON = 500
_RENEW_SECONDS = 60
_STEP_BACK_SECONDS = 0.05
# Each is a legal name, but would leave unreserved what was probably meant.
_LIKELY_MISTAKES = {
    r"\[[^/]*\*|\*[^/]*\[": "Brackets in a pattern stand for themselves. For a choice, write {a,b}.",
    r"\.\w+[, ]+\S": "Commas and spaces in a pattern stand for themselves. Give each path on its own.",
    r"^!": "A `!` in a pattern stands for itself, and leaves nothing out.",
}


class HeldError(ConflictError):
    def __init__(
        self, mailbox: Mailbox, obstacles: Sequence[Reservation], start: str = "Nothing was reserved"
    ) -> None:
        held = wording.several([wording.holding(one) for one in obstacles])
        super().__init__(f"{start}: {held}", wording.way_out(mailbox, obstacles[0]))
        self.obstacles = obstacles


def obstacles_to(
    agent: str, wanted: Sequence[Spellings], shared: bool, held: list[Reservation]
) -> list[Reservation]:
    return [
        one
        for one in held
        if one.holder != agent
        and not (shared and one.shared)
        and any(repositories.in_any(patterns.overlap, one.spellings, each) for each in wanted)
    ]


def reserve(
    mailbox: Mailbox,
    typed: Iterable[str],
    folder: str,
    *,
    ttl: str = DEFAULT_TTL,
    reason: str = "",
    shared: bool = False,
    wait: float = 0,
) -> list[Reservation]:
    """All or none. A pattern that the agent holds already gets the new terms."""
    tree = repositories.tree_of(mailbox.workspace)
    spelled = repositories.spelled_out(typed, folder)
    wanted = resolve(mailbox, spelled, folder)
    if not wanted:
        raise UsageError("There is nothing to reserve", "Give a path such as src/parser.py or 'src/**'.")
    for sign, warning in _LIKELY_MISTAKES.items():
        if any(re.search(sign, one) and not os.path.lexists(os.path.join(folder, one)) for one in spelled):
            warn(mailbox, warning)
    # What the agent holds through a task must stay free to follow that task.
    own = [one for one in store.held_by_tasks(mailbox) if one.holder == mailbox.agent]
    of_tasks = [one for one in own if any(patterns.includes(one.pattern, each) for each in wanted)]
    wanted = [each for each in wanted if not any(patterns.includes(one.pattern, each) for one in of_tasks)]
    take = partial(_take, mailbox, tree, wanted, _seconds(ttl), _checked_reason(reason), shared)
    announce(mailbox)
    if not wanted:
        return of_tasks
    taken = _when_free(mailbox, take, wait, tree.key, wanted, shared) if wait else take()
    log.note(mailbox, tree.key, "shared" if shared else "reserved", mailbox.agent, wanted, taken[0].reason)
    with suppress(MailboxError):
        remind_at(mailbox, _renewal_due(taken[0]))
        store.clear_lapsed(mailbox)
        log.clear_old(mailbox)
    return taken + of_tasks


def resolve(mailbox: Mailbox, typed: Iterable[str], folder: str) -> list[str]:
    """The patterns as they are stored: from the top of the repository."""
    tree, spelled = repositories.tree_of(mailbox.workspace), repositories.spelled_out(typed, folder)
    return list(dict.fromkeys(repositories.locate(one, folder, tree)[1] for one in spelled))


def renew(mailbox: Mailbox) -> datetime | None:
    """Restart the time of the agent's reservations, and return when to do that next."""

    def renewed(held: list[Reservation]) -> list[Reservation]:
        return [store.renewed(one) if one.holder == mailbox.agent else one for one in held]

    own = [one for one in store.held_anywhere(mailbox) if one.holder == mailbox.agent and not one.hold]
    for repository in {one.repository for one in own}:
        with suppress(store.DamagedError):  # It must not make those of other repositories lapse.
            store.change(mailbox, repository, renewed)
    return min(map(_renewal_due, own), default=None)


def move(source: Mailbox, target: Mailbox, holders: set[str]) -> None:
    """Take what these agents hold in this repository to another exchange."""

    def without(one: Reservation, held: list[Reservation]) -> list[Reservation]:
        return [other for other in held if (other.holder, other.pattern) != (one.holder, one.pattern)]

    def including(one: Reservation, held: list[Reservation]) -> list[Reservation]:
        return [*without(one, held), one]

    with suppress(store.DamagedError):  # It must not keep the mail from moving.
        for one in store.held_here(source):
            if one.holder in holders and not one.hold:
                store.change(target, one.repository, partial(including, one))
                store.change(source, one.repository, partial(without, one))


def _renewal_due(reservation: Reservation) -> datetime:
    return datetime.now(timezone.utc) + timedelta(seconds=min(reservation.ttl / 10, _RENEW_SECONDS))


def _take(
    mailbox: Mailbox, tree: repositories.Tree, wanted: list[str], ttl: int, reason: str, shared: bool
) -> list[Reservation]:
    repository, session = tree.key, host_session(mailbox)
    spellings = {pattern: repositories.spellings_in(tree, pattern) for pattern in wanted}
    in_the_way = partial(obstacles_to, mailbox.agent, list(spellings.values()), shared)
    taken: list[Reservation] = []
    replaced: list[Reservation] = []

    def held_elsewhere() -> list[Reservation]:
        around = store.held_around(mailbox, (key for each in spellings.values() for key in each))
        return [one for one in around if one.repository != repository or one.hold]

    def without_wanted(held: list[Reservation]) -> list[Reservation]:
        return [one for one in held if one.holder != mailbox.agent or one.pattern not in spellings]

    def decide(held: list[Reservation]) -> list[Reservation]:
        if obstacles := in_the_way([*held, *held_elsewhere()]):
            raise HeldError(mailbox, obstacles)
        own = {one.pattern: one for one in held if one.holder == mailbox.agent}
        replaced[:] = [own[pattern] for pattern in wanted if pattern in own]
        if len({*own, *wanted}) > repositories.MOST_PATTERNS:
            raise repositories.too_many()
        now = datetime.now(timezone.utc).replace(microsecond=0)
        taken[:] = [
            Reservation(
                repository=repository,
                project=tree.project,
                pattern=pattern,
                holder=mailbox.agent,
                shared=shared,
                reason=reason or (own[pattern].reason if pattern in own else ""),
                since=own[pattern].since if pattern in own else now,
                expires_at=store.expiry_after(ttl),
                ttl=ttl,
                host_session=session,
                spellings=spellings[pattern],
            )
            for pattern in wanted
        ]
        return [*without_wanted(held), *taken]

    # A submodule and the project around it have a record each, as have tasks, and no swap covers two. So each
    # agent writes and then looks again: of two that race, at least one sees the other, and steps back.
    while True:
        store.change(mailbox, repository, decide)
        if not in_the_way(held_elsewhere()):
            return taken
        store.change(mailbox, repository, lambda held: [*without_wanted(held), *replaced])
        time.sleep(random.uniform(0, _STEP_BACK_SECONDS))


def _when_free(
    mailbox: Mailbox,
    take: partial[list[Reservation]],
    timeout: float,
    repository: str,
    wanted: list[str],
    shared: bool,
) -> list[Reservation]:

    obstacles: list[Reservation] = []

    def attempt() -> list[Reservation] | None:
        try:
            return take()
        except HeldError as refusal:
            obstacles[:] = refusal.obstacles
            return None

    detail = {"repository": repository, "patterns": wanted, "shared": shared}
    triggers = Triggers(collections=(store.COLLECTION,))
    if taken := wait_until(mailbox, WAITING_FOR, attempt, triggers, timeout=timeout, detail=detail):
        return taken
    raise HeldError(mailbox, obstacles, f"Nothing was reserved within {timeout:g} s")


def _seconds(ttl: str) -> int:
    seconds = parse_duration(ttl)
    if seconds is None or not 0 < seconds <= _LONGEST_TTL:
        raise InvalidValueError(
            f"The time {clip(ttl)!r} is not usable", "Write it like 90s, 30m or 2h; the most is 7d."
        )
    return math.ceil(seconds)


def _checked_reason(reason: str) -> str:
    if len(reason) > _LONGEST_REASON:
        raise InvalidValueError(f"The reason is longer than {_LONGEST_REASON} characters", "Shorten it.")
    return single_line(reason, "reason").strip()


def release(mailbox: Mailbox, typed: Sequence[str], folder: str, *, force: bool = False) -> list[Reservation]:
    """Without patterns, all that the agent holds in this repository."""
    if force and not typed:
        raise UsageError("--force needs a pattern", "`mailbox reservations` lists them; `.` is all.")
    own_tree = repositories.tree_of(mailbox.workspace)
    located = [
        repositories.locate(one, folder, own_tree, anywhere=True)
        for one in repositories.spelled_out(typed, folder)
    ]
    meant = [
        (pattern, repositories.spellings_in(tree, pattern))
        for tree, pattern in (located if typed else [(own_tree, patterns.EVERYTHING)])
    ]
    announce(mailbox)
    for tree, pattern in located:
        if force and pattern == patterns.EVERYTHING and store.discard_if_damaged(mailbox, tree.key):
            warn(mailbox, "The record of reservations was damaged, so their holders cannot be told.")

    def is_meant(one: Reservation, spellings: Spellings) -> bool:
        if one.hold:
            return False
        if one.holder == mailbox.agent:
            return in_any(_includes, spellings, one.spellings)
        return force and in_any(patterns.overlap, spellings, one.spellings)

    held = store.held_around(mailbox, (key for _, spellings in meant for key in spellings))
    for pattern, spellings in meant if typed else ():
        touched = [one for one in held if in_any(patterns.overlap, spellings, one.spellings)]
        if touched and not any(is_meant(one, spellings) for one in held):
            raise _refusal(mailbox, pattern, touched)
    return [
        released
        for repository in dict.fromkeys(one.repository for one in held)
        for released in _release_in(
            mailbox, repository, lambda one: any(is_meant(one, spellings) for _, spellings in meant)
        )
    ]


def release_exactly(mailbox: Mailbox, repository: str, holder: str, pattern: str) -> Reservation:
    meant = (holder, pattern)
    released = repository and _release_in(mailbox, repository, lambda one: (one.holder, one.pattern) == meant)
    if not released:
        raise NotFoundError(f"{clip(holder)} does not hold {clip(pattern)!r}", "It may have lapsed.")
    return released[0]


def _release_in(
    mailbox: Mailbox, repository: str, is_meant: Callable[[Reservation], bool]
) -> list[Reservation]:
    """The mail is queued before the change, so that no crash takes files from an agent without telling it."""
    released: list[Reservation] = []

    def decide(held: list[Reservation]) -> list[Reservation]:
        released[:] = filter(is_meant, held)
        _tell_holders(mailbox, released, now=False)
        return [one for one in held if one not in released]

    store.change(mailbox, repository, decide)
    for holder in dict.fromkeys(one.holder for one in released):
        freed = [one.pattern for one in released if one.holder == holder]
        log.note(mailbox, repository, "released", holder, freed, "")
    _tell_holders(mailbox, released, now=True)
    return released


def _includes(pattern: str, reserved: str) -> bool:
    """What is a file now may have been a folder, or not there yet, when it was reserved."""
    return any(patterns.includes(one, reserved) for one in (pattern, f"{pattern}/**"))


def _refusal(mailbox: Mailbox, pattern: str, touched: list[Reservation]) -> ConflictError:
    if all(one.hold for one in touched) and (hold := touched[0].hold):
        return ConflictError(
            f"Nothing was released: {wording.holding(touched[0])}", f"`{hold.command}` frees the files."
        )
    touched = [one for one in touched if not one.hold]
    if wider := next((one for one in touched if one.holder == mailbox.agent), None):
        return ConflictError(
            f"Nothing was released: {pattern!r} is only a part of your {wider.pattern!r}",
            "Release that, and reserve what you still need.",
        )
    return ConflictError(
        f"Nothing was released: {wording.holding(touched[0])}", "Ask them; --force takes it and tells them."
    )


def _tell_holders(mailbox: Mailbox, released: list[Reservation], *, now: bool) -> None:
    for holder in dict.fromkeys(one.holder for one in released if one.holder != mailbox.agent):
        lost = [one for one in released if one.holder == holder]
        more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        listed = "".join(f"- {one.pattern}\n" for one in lost)
        subject = _encodable(f"Reservation released: {' '.join(lost[0].pattern.splitlines())}{more}")
        body = _encodable(
            f"{mailbox.agent} released by force what you held in {lost[0].project}:\n\n{listed}\n"
            "Others may be editing these files now. Reserve them again before you go on.\n"
        )
        key = " ".join(["release", body, *(str(one.since) for one in lost)])
        send_once(mailbox, holder, subject, body, key=key, now=now)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
