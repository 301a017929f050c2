"""Taking reservations, and keeping them up."""

from __future__ import annotations

import math
import os
import random
import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, InvalidValueError, NotFoundError, UsageError
from ainbox._core.exchange import presence, reminders
from ainbox._core.mail import compose, send, sync
from ainbox._core.message import ids
from ainbox._core.notices import Triggers
from ainbox._core.system import caches, clock, text
from ainbox._core.system.text import clip
from ainbox._core.wait import wait_until

from . import patterns, repositories, store, wording
from .repositories import Spellings, in_any
from .store import Reservation

DEFAULT_TTL = "30m"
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
    def __init__(self, obstacles: Sequence[Reservation], start: str = "Nothing was reserved") -> None:
        held = wording.several([wording.holding(one) for one in obstacles])
        super().__init__(f"{start}: {held}", wording.way_out(obstacles[0]))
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
    context: Context,
    typed: Iterable[str],
    folder: str,
    *,
    ttl: str = DEFAULT_TTL,
    reason: str = "",
    shared: bool = False,
    wait: float = 0,
) -> list[Reservation]:
    """All or none. A pattern that the agent holds already gets the new terms."""
    tree = repositories.tree_of(context.workspace.path)
    spelled = repositories.spelled_out(typed, folder)
    wanted = list(dict.fromkeys(repositories.locate(one, folder, tree)[1] for one in spelled))
    if not wanted:
        raise UsageError("There is nothing to reserve", "Give a path such as src/parser.py or 'src/**'.")
    for sign, warning in _LIKELY_MISTAKES.items():
        if any(re.search(sign, one) and not os.path.lexists(os.path.join(folder, one)) for one in spelled):
            context.warn(warning)
    take = partial(_take, context, tree, wanted, _seconds(ttl), _checked_reason(reason), shared)
    presence.announce(context)
    taken = _when_free(context, take, wait, tree.key, wanted, shared) if wait else take()
    with context.ignoring_errors():
        reminders.set_for(context, _renewal_due(taken[0]))
        store.clear_lapsed(context)
    return taken


def renew(context: Context) -> float | None:
    """Give what the agent holds its whole time again. Returns when that is next due."""

    def renewed(held: list[Reservation]) -> list[Reservation]:
        return [store.renewed(one) if one.holder == context.agent else one for one in held]

    own = [one for one in store.held_anywhere(context) if one.holder == context.agent]
    for repository in {one.repository for one in own}:
        with suppress(store.DamagedError):  # It must not make those of other repositories lapse.
            store.change(context, repository, renewed)
    return min(map(_renewal_due, own), default=None)


def _renewal_due(reservation: Reservation) -> float:
    return time.time() + min(reservation.ttl / 10, _RENEW_SECONDS)


def _take(
    context: Context, tree: repositories.Tree, wanted: list[str], ttl: int, reason: str, shared: bool
) -> list[Reservation]:
    repository, host_session = tree.key, context.settings.host_session
    spellings = {pattern: repositories.spellings_in(tree, pattern) for pattern in wanted}
    in_the_way = partial(obstacles_to, context.agent, list(spellings.values()), shared)
    taken: list[Reservation] = []
    replaced: list[Reservation] = []

    def held_elsewhere() -> list[Reservation]:
        around = store.held_around(context, (key for each in spellings.values() for key in each))
        return [one for one in around if one.repository != repository]

    def without_wanted(held: list[Reservation]) -> list[Reservation]:
        return [one for one in held if one.holder != context.agent or one.pattern not in spellings]

    def decide(held: list[Reservation]) -> list[Reservation]:
        if obstacles := in_the_way([*held, *held_elsewhere()]):
            raise HeldError(obstacles)
        own = {one.pattern: one for one in held if one.holder == context.agent}
        replaced[:] = [own[pattern] for pattern in wanted if pattern in own]
        if len({*own, *wanted}) > repositories.MOST_PATTERNS:
            raise repositories.too_many()
        taken[:] = [
            Reservation(
                repository=repository,
                project=tree.project,
                pattern=pattern,
                holder=context.agent,
                shared=shared,
                reason=reason or (own[pattern].reason if pattern in own else ""),
                since=own[pattern].since if pattern in own else clock.now(),
                expires_at=store.expiry_after(ttl),
                ttl=ttl,
                host_session=host_session and caches.short_name(host_session),
                spellings=spellings[pattern],
            )
            for pattern in wanted
        ]
        return [*without_wanted(held), *taken]

    # A submodule and the project around it have a record each, and no swap covers both. So each agent
    # writes and then looks again: of two that race, at least one sees the other, and steps back.
    while True:
        store.change(context, repository, decide)
        if not in_the_way(held_elsewhere()):
            return taken
        store.change(context, repository, lambda held: [*without_wanted(held), *replaced])
        time.sleep(random.uniform(0, _STEP_BACK_SECONDS))


def _when_free(
    context: Context,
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
    if taken := wait_until(context, "reserved files", attempt, triggers, timeout, detail=detail):
        return taken
    raise HeldError(obstacles, f"Nothing was reserved within {timeout:g} s")


def _seconds(ttl: str) -> int:
    seconds = clock.parse_duration(ttl)
    if seconds is None or not 0 < seconds <= _LONGEST_TTL:
        raise InvalidValueError(
            f"The time {text.clip(ttl)!r} is not usable", "Write it like 90s, 30m or 2h; the most is 7d."
        )
    return math.ceil(seconds)


def _checked_reason(reason: str) -> str:
    if len(reason) > _LONGEST_REASON:
        raise InvalidValueError(f"The reason is longer than {_LONGEST_REASON} characters", "Shorten it.")
    return text.single_line(reason, "reason").strip()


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
        if force and pattern == patterns.EVERYTHING and store.discard_if_damaged(context, tree.key):
            context.warn("The record of reservations was damaged, so their holders cannot be told.")

    def is_meant(one: Reservation, spellings: Spellings) -> bool:
        if one.holder == context.agent:
            return in_any(_includes, spellings, one.spellings)
        return force and in_any(patterns.overlap, spellings, one.spellings)

    held = store.held_around(context, (key for _, spellings in meant for key in spellings))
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

    store.change(context, repository, telling)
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
