"""Reading and writing the records that say which agents there are. `liveness.py` has what is in them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import starmap, zip_longest

from ainbox._core.config import departure, paths, person, trust
from ainbox._core.config.settings import FOLDER_NAME, NOTIFY, Sourced
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, MailboxError, NotFoundError
from ainbox._core.message.model import Route
from ainbox._core.message.names import DEAD_LETTERS, is_name, nearest, normal_name
from ainbox._core.system import caches, clock, processes

from . import forgotten, liveness, namesakes, reminders, sweeps
from .interface import Record
from .liveness import Block, Place, Presence, SessionReport, SessionState, UnreadCount, Waiter
from .records import Value, amend, remove, value_of

_COLLECTION = liveness.COLLECTION
_REFRESH_SECONDS = 60
_RIVAL_SECONDS = 15 * 60
_WARN_AGAIN_SECONDS = 24 * 3600
_CLAIM_TRIES = 20
_PLACES_KEPT = 64
_ENTRIES_KEPT = 16
_WILL_WAIT = "Mail will wait until that name is used again."
_LISTING = "`mailbox who` lists them."


def of_all(context: Context) -> dict[str, Presence]:
    found = context.exchange.records(_COLLECTION)
    return {one.key: liveness.parse(one.value) for one in found if one.value and is_name(one.key)}


def of(context: Context, agent: str) -> Presence:
    return liveness.parse(value_of(context.exchange.get(_COLLECTION, agent)))


def announce(context: Context) -> None:
    """Record that the agent is here, and run its reminders. A failure never fails the command."""
    if context.workspace.is_removed:
        return
    with context.ignoring_errors():
        context.workspace.make_folder_if_new()  # Others would take a missing one for removed.
    trust.note_use(context)
    if context.agent != DEAD_LETTERS:
        with context.ignoring_errors():
            _announce(context)
        _note_activity(context)
        if not context.settings.from_hook:  # A server that only follows the mail is no activity.
            reminders.deliver_if_due(context)


def _note_activity(context: Context) -> None:
    """Whatever comes to need the person follows on this, so it is when alerts are looked for."""
    with context.ignoring_errors():
        if context.settings.get(NOTIFY) and not context.is_person:
            context.tell_plugins("ainbox_activity")


def introduce_person(context: Context) -> str:
    """The name of the person in charge, who is known from now on, even before they have looked."""
    name = context.name_of_person()
    identity = person.PersonIdentity(context.settings.shared_root.value, context.settings.identity)
    place = Place("", "", identity.workspace, int(time.time())).located_at(identity)

    def change(value: Value) -> Value:
        known = liveness.parse(value)
        return value if known.is_person else liveness.to_value(known._replace(places=(*known.places, place)))

    amend(context.exchange, _COLLECTION, name, change)
    return name


def _claim_name(context: Context, record: Record | None) -> Record | None:
    """Make a default name lasting, and return its record. Of two that claim one, the second takes another."""
    settings, identity = context.settings, context.identity
    for _ in range(_CLAIM_TRIES):
        name, stored = context.agent, forgotten.recall(context.exchange, context.agent, record)
        is_lost = stored.keeps_name_from(identity, name)
        if is_lost and (other := identity.free_name(name, settings.is_name_taken)) != name:
            settings.agent = Sourced(other, FOLDER_NAME)
        elif identity.kept_name == name or any(place.is_of(identity) for place in stored.places):
            break
        else:
            here = Place("", "", paths.project_of(identity.workspace)).located_at(identity)
            value = liveness.to_value(stored._replace(places=(here, *stored.places)[:_PLACES_KEPT]))
            context.exchange.put(_COLLECTION, name, value, replacing=record, durable=False)
        record = context.exchange.get(_COLLECTION, context.agent)
    else:
        return record
    if identity.kept_name != name:
        _leave_shared_name(context)
    with suppress(OSError):
        identity.store(name)
    return record


def _leave_shared_name(context: Context) -> None:
    """For a workspace to which 0.3.0 gave the same name as to another."""
    former = normal_name(context.identity.folder_name)
    if former != context.agent and any(_is_here(context, place) for place in of(context, former).places):

        def change(value: Value) -> Value:
            shared = liveness.parse(value)
            places = tuple(place for place in shared.places if not _is_here(context, place))
            return liveness.to_value(shared._replace(places=places))

        amend(context.exchange, _COLLECTION, former, change)
        context.warn(f"Another workspace is called {former!r} too, so this one is now {context.agent!r}.")


def _announce(context: Context) -> None:
    now, workspace, is_command = int(time.time()), context.workspace.holder, not context.settings.from_hook
    record = context.exchange.get(_COLLECTION, context.agent)
    if context.settings.agent.source == FOLDER_NAME:
        record = _claim_name(context, record)
    stored = forgotten.recall(context.exchange, context.agent, record)
    alive = stored._replace(waiters=tuple(waiter for waiter in stored.waiters if not waiter.fault()))
    if is_command or context.is_tool_call:
        alive = liveness.without_the_dead(alive)
        if any(one.block for one in alive.sessions) and (session := context.settings.host_session):
            alive = liveness.without_blocks(alive, caches.short_name(session), context.opened_at)
    before = next((p for p in stored.places if _is_here(context, p)), Place("", workspace))
    context.noted_unread = before.unread
    others = [place for place in stored.places if place is not before]
    here = before.located_at(context.identity)._replace(
        project=paths.project_of(workspace), seen=now, commanded=now if is_command else before.commanded
    )
    here = _with_footprint(here if before.seen else here._replace(heir_of=namesakes.inherited(here, others)))
    rival = next((place for place in others if _is_rival(place, here)), None)
    is_fresh = (
        stored.places[:1] == (before.located_at(context.identity),)
        and 0 <= now - before.seen < _REFRESH_SECONDS
        and (before.footprint, before.left) == ({**(here.footprint or {}), "at": before.seen}, None)
    )
    if rival and is_command and clock.age(here.warned) > _WARN_AGAIN_SECONDS:
        here = here._replace(warned=now)
        context.warn(
            f"The name {context.agent!r} is also in use in {rival.workspace}, so either may get mail from a "
            "third project or an older release. `mailbox config --set agent_id NAME` separates them."
        )
    elif is_fresh and alive == stored:
        return
    value = liveness.to_value(alive._replace(places=(here, *others)[:_PLACES_KEPT]))
    context.exchange.put(_COLLECTION, context.agent, value, replacing=record, durable=False)
    if not sweeps.is_today(before.seen):
        sweeps.run_if_due(context)


def _with_footprint(here: Place) -> Place:
    return here._replace(
        footprint={**departure.footprint_of(here.workspace), "at": here.seen},
        emptied=int(time.time()) if here.has_new_mailbox else here.emptied,
        left=None,
    )


def _is_here(context: Context, place: Place) -> bool:
    return place.is_of(context.identity)


def _is_rival(place: Place, here: Place) -> bool:
    """Whether another project on this machine uses the name. Paths cannot be compared across machines."""
    is_recent = clock.age(place.seen) < _RIVAL_SECONDS
    is_elsewhere = place.is_local and place.project != here.project and os.path.isdir(place.workspace)
    return is_recent and is_elsewhere and not (place.is_person or here.is_person)


def _amend_own(context: Context, change: Callable[[Presence], Presence]) -> None:
    def change_value(value: Value) -> Value:
        return liveness.to_value(change(liveness.parse(value)))

    if context.agent != DEAD_LETTERS:
        with context.ignoring_errors():
            amend(context.exchange, _COLLECTION, context.agent, change_value)


def note_unread(context: Context, unread: UnreadCount | None) -> None:
    """For agents that cannot look into this workspace, and for when it has been removed."""

    def change(own: Presence) -> Presence:
        places = (
            _with_footprint(p._replace(unread=unread)) if _is_here(context, p) else p for p in own.places
        )
        return own._replace(places=tuple(places))

    def note() -> None:
        if unread != context.noted_unread:
            context.noted_unread = unread
            _amend_own(context, change)

    context.defer(note)


def note_session(context: Context, session: str, state: SessionState, host: processes.Mark | None) -> None:
    token, now = caches.short_name(session), int(time.time())

    def change(own: Presence) -> Presence:
        since = next((one.since for one in own.sessions if (one.token, one.state) == (token, state)), now)
        if state == "ended" and not own.places:  # The name has been given up.
            return own
        others = [one for one in own.sessions if one.token != token and one.state != "ended"]
        block = next((one.block for one in own.sessions if one.token == token), None)
        report = SessionReport(token, state, min(since, now), now, host, block)
        return own._replace(sessions=(*others, report)[-_ENTRIES_KEPT:])

    _amend_own(context, change)
    _note_activity(context)


def note_block(context: Context, session: str, block: Block | None) -> None:
    """For a session or subagent that `note_session` has entered."""
    token, now = caches.short_name(session), int(time.time())

    def change(own: Presence) -> Presence:
        sessions = (one._replace(block=block, at=now) if one.token == token else one for one in own.sessions)
        return own._replace(sessions=tuple(sessions))

    _amend_own(context, change)
    _note_activity(context)


class Heartbeat:
    """Shows a wait from the first `beat` until `close`. Call `beat` at least every few seconds."""

    def __init__(self, context: Context, what: str, detail: Value | None = None) -> None:
        self._context = context
        self._waiter = Waiter(os.urandom(6).hex(), what, since=0, at=0, detail=detail)
        self._since: int | None = None
        self._last = 0.0

    def beat(self) -> None:
        if not 0 <= time.time() - self._last < liveness.BEAT_SECONDS:
            self._last = time.time()
            now = int(self._last)
            self._since = min(self._since or now, now)
            self._store(self._waiter._replace(since=self._since, at=now, process=processes.mark(os.getpid())))

    def close(self) -> None:
        """A later `beat` begins a new wait."""
        if self._since:
            self._since, self._last = None, 0.0
            self._store()

    def _store(self, *waiter: Waiter) -> None:
        def change(own: Presence) -> Presence:
            others = [one for one in own.waiters if one.token != self._waiter.token]
            return own._replace(waiters=(*others, *waiter)[-_ENTRIES_KEPT:])

        with self._context.ignoring_errors():
            announce(self._context)
            _amend_own(self._context, change)


def details_of_waits(context: Context) -> list[tuple[str, datetime, Value]]:
    """For each wait that is alive and has a `detail`: its agent, when it began, and that detail."""
    return [
        (agent, clock.from_epoch(waiter.since), waiter.detail)
        for agent, found in of_all(context).items()
        for waiter in found.waiters
        if waiter.detail is not None and not waiter.fault()
    ]


def leave(context: Context) -> None:
    """For a workspace that gets another name or exchange. An agent with no other place is forgotten."""
    with context.ignoring_errors():
        amend(
            context.exchange, _COLLECTION, context.agent, partial(_without_places, partial(_is_here, context))
        )


def replace_places(context: Context, agent: str, expected: Presence, places: Sequence[Place]) -> bool:
    """False, with nothing changed, if the agent has been active since. With no place, it is forgotten."""
    record = context.exchange.get(_COLLECTION, agent)
    if record is None or liveness.parse(value_of(record)) != expected:
        return False
    if not places:
        return context.exchange.delete(_COLLECTION, record)
    value = liveness.to_value(expected._replace(places=tuple(places)))
    return context.exchange.put(_COLLECTION, agent, value, replacing=record, durable=False)


def move(source: Context, target: Context, is_moving: Callable[[Place], bool]) -> None:
    """Carry these places to another exchange. Sessions and waits go along if the agent has no other place."""
    for agent, found in of_all(source).items():
        if any(map(is_moving, found.places)):
            amend(target.exchange, _COLLECTION, agent, partial(_with_arrival, found, is_moving))
            amend(source.exchange, _COLLECTION, agent, partial(_without_places, is_moving))


def _with_arrival(arrival: Presence, is_moving: Callable[[Place], bool], value: Value) -> Value:
    there = liveness.parse(value)
    places = [*filter(is_moving, arrival.places), *(place for place in there.places if not is_moving(place))]
    base = arrival if not value and all(map(is_moving, arrival.places)) else there
    return liveness.to_value(base._replace(places=tuple(sorted(places, key=lambda place: -place.seen))))


def _without_places(is_leaving: Callable[[Place], bool], value: Value) -> Value:
    own = liveness.parse(value)
    elsewhere = tuple(place for place in own.places if not is_leaving(place))
    return liveness.to_value(own._replace(places=elsewhere) if elsewhere else Presence())


def forget(context: Context, agents: Sequence[str]) -> None:
    for name in agents:
        if not context.exchange.get(_COLLECTION, name):
            hint = _guess(name, list(of_all(context))) or _LISTING
            raise NotFoundError(f"No agent named {name!r} is known", hint)
    for name in agents:
        remove(context.exchange, _COLLECTION, name)


def _is_known(context: Context, name: str) -> bool:
    """Asked once in a process, since each name may cost a trip to a server."""
    if name not in context.known_names and context.exchange.get(_COLLECTION, name):
        context.known_names.add(name)
    return name in context.known_names


def _meant(
    context: Context, agents: Sequence[str], destinations: Sequence[str]
) -> list[tuple[str, Presence]]:
    """Each known name, with the places that mail from here may reach. Empty if the exchange is down."""
    found = []
    with context.ignoring_errors():
        origin = str(namesakes.address_of(context.identity))
        for name, destination in zip_longest(agents, destinations, fillvalue=""):
            if name != context.agent and (record := of(context, name)).places:
                context.known_names.add(name)
                places = namesakes.meant(Route(origin, destination), record.places)
                found.append((name, record._replace(places=tuple(places))))
    return found


def _why_gone(name: str, meant: Presence) -> str | None:
    why = meant.why_left if meant.places else "only another project has that name now"
    return why and f"{name!r} is gone: {why}"


def departed(context: Context, agents: Sequence[str], destinations: Sequence[str] = ()) -> dict[str, str]:
    """A sentence for each of them whose workspace is gone."""
    return {
        name: why for name, meant in _meant(context, agents, destinations) if (why := _why_gone(name, meant))
    }


def check_not_left(context: Context, name: str, hint: str) -> None:
    for fault in departed(context, [name]).values():
        raise InvalidValueError(fault, hint)


def warn_of_departed(context: Context, recipients: Sequence[str], destinations: Sequence[str] = ()) -> None:
    for fault in departed(context, recipients, destinations).values():
        context.warn(f"{fault}. {_WILL_WAIT}")


def _doubt(name: str, meant: Presence) -> tuple[str, str, str] | None:
    """What is wrong, what then becomes of mail, and what to do instead."""
    if why := _why_gone(name, meant):
        return why, _WILL_WAIT, "`mailbox who` lists the others."
    if len(meant.places) > 1 and (count := len(namesakes.one_per_project(meant.living_places))) > 1:
        remedy = "Have one take another name, or `reply` to its mail."
        fault = f"{count} other projects have an agent named {name!r}"
        return fault, f"Whichever pulls first gets the mail. {remedy}", remedy
    return None


def check_recipients(
    context: Context, recipients: Sequence[str], destinations: Sequence[str] = (), *, strict: bool
) -> None:
    """Warn of each name that is unknown, ambiguous or that of one who has left; with `strict`, refuse it."""
    for fault, consequence, remedy in filter(
        None, starmap(_doubt, _meant(context, recipients, destinations))
    ):
        if strict:
            raise InvalidValueError(fault, remedy)
        context.warn(f"{fault}. {consequence}")
    try:
        unknown = [
            name
            for name in dict.fromkeys(recipients)
            if name not in (context.agent, DEAD_LETTERS) and not _is_known(context, name)
        ]
        known = list(of_all(context)) if unknown else []
    except (MailboxError, OSError):
        if strict:
            raise
        return
    for name in unknown:
        guess = _guess(name, known)
        if strict:
            raise InvalidValueError(f"No agent named {name!r} is known", guess or _LISTING)
        context.warn(f"No agent named {name!r} is known yet; mail will wait for it. {guess}".rstrip())


def _guess(name: str, known: list[str]) -> str:
    similar = nearest(name, known)
    return f"Did you mean {' or '.join(map(repr, similar))}?" if similar else ""


def latest_places(context: Context) -> dict[str, Place]:
    """Where each known agent was last seen, the most recently seen first."""
    places = {name: place for name, found in of_all(context).items() for place in found.living_places[:1]}
    return dict(sorted(places.items(), key=lambda pair: (-pair[1].seen, pair[0])))
