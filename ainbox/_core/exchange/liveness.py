"""An agent's record of presence as typed values, and the state that follows from it.

Commands enter their `Place` in the record, waits a `Waiter`, and hooks a `SessionReport`; `presence.py`
does the writing. Times are seconds since 1970. Other releases share the record, so field names are the
stored keys, and `unknown` carries the keys that this release does not know.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypedDict, TypeVar

from ainbox._core.config import departure, paths
from ainbox._core.config.identity import Identity
from ainbox._core.message.names import normal_name
from ainbox._core.system import clock, machine, processes
from ainbox._core.system.processes import Mark
from ainbox._core.system.text import clip

from .interface import Backlog
from .records import Value, entries

State = Literal["working", "waiting", "blocked", "idle", "gone", "unknown"]
SessionState = Literal["working", "idle", "ended"]
Cause = Literal["permission", "question", "rate_limit"]
"""What a session is blocked by."""
_Entry = TypeVar("_Entry", "Place", "Waiter", "SessionReport")

COLLECTION = "agents"
BEAT_SECONDS = 15
_NO_PROJECT = "person"
"""The project id in a place of the person in charge, who belongs to none."""
_SILENT_SECONDS = 3 * BEAT_SECONDS
# The longest that hosts let a shell command run. A turn that is interrupted calls no hook.
_WORKING_SECONDS = 11 * 60
_IDLE_UNCHECKED_SECONDS = 3600
# Hooks report once a minute, so a command that came soon after the last report was still that session's.
_HOOK_LAG_SECONDS = 120
# A prompt may stand overnight, but no hook reports one that was dismissed.
BLOCKED_SECONDS = 24 * 3600
_WHY_BLOCKED: dict[Cause, str] = {
    "permission": "at a permission prompt",
    "question": "at a question to its user",
    "rate_limit": "stopped by a rate limit",
}


class UnreadCount(TypedDict):
    """`oldest` is 0 if unknown. The count holds while the inbox folder has the change stamp `stamp`."""

    size: int
    oldest: int
    stamp: int


class Place(NamedTuple):
    """A workspace in which the agent has been seen."""

    host: str
    """The machine's name."""
    workspace: str
    project: str = ""
    seen: int = 0
    warned: int = 0
    """When it was last told that another project uses its name."""
    commanded: int | None = None
    """When it last ran a command. Hooks and servers update only `seen`."""
    unread: UnreadCount | None = None
    machine: str | None = None
    """The machine's id. This and the next three are None in what 0.3.0 wrote."""
    source: str | None = None
    """What `machine.source_of` says of the workspace's path."""
    workspace_id: str | None = None
    project_id: str | None = None
    footprint: departure.Footprint | None = None
    """With the time `at` which it was taken, since 0.3.0 updates `seen` and leaves the rest."""
    emptied: int | None = None
    """When the agent last found that its `.mailbox/` had been deleted."""
    left: Value | None = None
    """For other machines: `why` the workspace is gone, `at` what time that was found, and `seen` then."""
    heir_of: str | None = None
    """The ids of projects that had this name, and had been deleted when it came here."""
    unknown: Value | None = None

    def located_at(self, identity: Identity) -> Place:
        return self._replace(
            host=machine.host_name(),
            workspace=identity.workspace,
            machine=identity.machine_id,
            source=machine.source_of(identity.workspace),
            workspace_id=identity.workspace_id,
            project_id=_NO_PROJECT if identity.is_person else identity.project_id,
        )

    @property
    def is_person(self) -> bool:
        return self.project_id == _NO_PROJECT

    def is_of(self, identity: Identity) -> bool:
        """Whether it is that workspace, wherever that has moved."""
        if self.machine:
            return self.workspace_id == identity.workspace_id
        return self.is_local and self.workspace == identity.workspace

    def is_beside(self, identity: Identity) -> bool:
        """Whether it is in the same project. Ask it of other workspaces."""
        if self.machine:
            return self.project_id == identity.project_id
        return self.is_local and self.project == paths.project_of(identity.workspace)

    def is_in_other_container(self, identity: Identity) -> bool:
        """Whether it has the same path somewhere else. Ask it of other workspaces."""
        if self.workspace != identity.workspace or self.is_local:
            return False
        # In a record of 0.3.0 it may be this very workspace, under the machine's former name.
        return bool(self.machine) or not os.path.isdir(os.path.join(self.workspace, paths.MAILBOX, "inbox"))

    @property
    def is_local(self) -> bool:
        """Whether its path means here what it means there: on this machine, and in no other container."""
        if not _is_path(self.workspace):
            return False
        if not self.machine:
            return self.host == machine.host_name()
        return self.machine == machine.stored_id() and self.source == machine.source_of(self.workspace)

    @property
    def is_removed(self) -> bool:
        """Unlike a cleaned workspace, it can never be used again."""
        return self.why_gone in (departure.REMOVED, departure.REPLACED)

    @property
    def current_footprint(self) -> departure.Footprint:
        return self.footprint if self.footprint and self.footprint.get("at") == self.seen else {}

    @property
    def has_new_mailbox(self) -> bool:
        """Whether the `.mailbox/` of the footprint has been deleted since. Only for a local place."""
        former = (self.footprint or {}).get("mailbox")
        return bool(former) and former != departure.mailbox_birth(self.workspace)

    def followed(self) -> Place:
        """At its new path, if its folder has moved and the agent has not worked there yet."""
        if not self.is_local:
            return self
        path = departure.path_now(self.workspace, self.workspace_id, self.current_footprint)
        return self._replace(workspace=path, source=machine.source_of(path))

    def has_pulled(self, receipt: Value) -> bool:
        if self.workspace_id and receipt.get("workspace_id"):
            return bool(self.workspace_id == receipt["workspace_id"])
        return (self.host, self.workspace) == (receipt.get("host"), receipt.get("workspace"))

    @property
    def noted_departure(self) -> Value | None:
        """`left`, unless the agent has been here since."""
        return next(
            (one for one in entries([self.left], why=str, at=int) if one.get("seen") == self.seen), None
        )

    @property
    def why_gone(self) -> str | None:
        """Completes "its workspace has been". None if the workspace is there, or may be."""
        if self.is_person:
            return None
        if self.is_local:
            return departure.why_gone(self.workspace, self.workspace_id, self.current_footprint)
        noted = self.noted_departure
        return noted["why"] if noted and noted["why"] in departure.CAUSES else None

    @property
    def backlog(self) -> Backlog:
        """The unread mail, as the agent last counted it."""
        for count in entries([self.unread], size=int, oldest=int):
            return Backlog(count["size"], clock.from_epoch(count["oldest"]) if count["oldest"] else None)
        return Backlog(0, None)


def _is_path(text: str) -> bool:
    """Others write the record, and the system refuses some characters with a `ValueError`."""
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


class Waiter(NamedTuple):
    """A process that waits, as of its last heartbeat `at`."""

    token: str
    what: str
    """Completes "waiting for"."""
    since: int
    at: int
    process: Mark | None = None
    detail: Value | None = None
    """For the feature that waits."""
    unknown: Value | None = None

    def fault(self) -> str | None:
        """Why it is not alive, or None if it is."""
        condition = processes.condition(self.process)
        if condition in ("ended", "suspended"):
            return "was killed" if condition == "ended" else "is suspended"
        return "has fallen silent" if clock.age(self.at) > _SILENT_SECONDS else None


class Block(TypedDict):
    """`session` is the token of the session whose commands end it: for a subagent, its parent's."""

    by: Cause
    since: int
    session: str


class SessionReport(NamedTuple):
    """What the hooks of one session or subagent last reported. `process` is its host's."""

    token: str
    state: str
    """A `SessionState`, unless a later release wrote it."""
    since: int
    at: int
    process: Mark | None = None
    block: Block | None = None
    """It stands beside `state`, which is all that 0.3.0 reads."""
    unknown: Value | None = None

    @property
    def current_block(self) -> Block | None:
        """None once it has expired, and if it is damaged or has a cause that we do not know."""
        block = self.block if entries([self.block], by=str, since=int, session=str) else None
        is_current = block and block["by"] in _WHY_BLOCKED and clock.age(block["since"]) < BLOCKED_SECONDS
        return block if is_current else None


class Presence(NamedTuple):
    places: tuple[Place, ...] = ()
    """The latest first."""
    waiters: tuple[Waiter, ...] = ()
    sessions: tuple[SessionReport, ...] = ()
    unknown: Value | None = None

    @property
    def is_person(self) -> bool:
        """Whether the name is that of a person in charge, and not an agent's."""
        return any(place.is_person for place in self.places)

    @property
    def living_places(self) -> list[Place]:
        """Where mail can still reach the agent. A session or a wait carries on after `git clean`."""
        return [
            place
            for place in self.places
            if (why := place.why_gone) is None or (why == departure.CLEANED and _sign_of_life(_signs(self)))
        ]

    @property
    def why_left(self) -> str | None:
        """An agent has left when all of its workspaces are gone."""
        if self.places and not self.living_places:
            return f"its workspace has been {self.places[0].why_gone or departure.REMOVED}"
        return None

    def keeps_name_from(self, identity: Identity, name: str) -> bool:
        """Whether that workspace must leave this record's name, its default, to another."""
        others = [place for place in self.places if not place.is_of(identity)]
        is_newcomer = len(others) == len(self.places)
        beside = [place for place in others if place.is_beside(identity)]
        doubles = [
            p for p in beside if normal_name(os.path.basename(p.workspace)) == name and not p.is_removed
        ]
        if identity.kept_name:  # It may have been taken while this workspace was not known by it.
            rivals = doubles + [p for p in others if p.is_in_other_container(identity)]
            return is_newcomer and any(place.machine for place in rivals)
        if self.is_person or any(place.is_in_other_container(identity) for place in others):
            return True
        if is_newcomer:
            return bool(beside)
        # 0.3.0 gave it this name. It gave the same one to every folder that is called so.
        return bool(doubles) and not identity.is_main_checkout


def parse(value: Value) -> Presence:
    """A damaged entry is left out."""
    places = entries(value.get("places"), host=str, workspace=str, project=str, seen=int, warned=int)
    waiters = entries(value.get("waiters"), token=str, what=str, since=int, at=int)
    sessions = entries(value.get("sessions"), token=str, state=str, since=int, at=int)
    ids = dict.fromkeys(("machine", "source", "workspace_id", "project_id", "heir_of"), str)
    of_leaving = {"footprint": dict, "emptied": int, "left": dict}
    return Presence(
        tuple(_parse_entry(Place, one, commanded=int, unread=dict, **ids, **of_leaving) for one in places),
        tuple(_parse_entry(Waiter, one, process=dict, detail=dict) for one in waiters),
        tuple(_parse_entry(SessionReport, one, process=dict, block=dict) for one in sessions),
        {key: item for key, item in value.items() if key not in ("places", "waiters", "sessions")} or None,
    )


def _parse_entry(kind: type[_Entry], stored: Value, **optional: type) -> _Entry:
    """An `optional` key whose value has another type counts as unknown."""
    odd: set[str] = {key for key, wanted in optional.items() if not entries([stored], **{key: wanted})}
    known = {key: stored[key] for key in kind._fields if key in stored and key not in {"unknown", *odd}}
    return kind(**known, unknown={key: item for key, item in stored.items() if key not in known} or None)


def to_value(presence: Presence) -> Value:
    lists = {
        "places": list(map(_entry_value, presence.places)),
        "waiters": list(map(_entry_value, presence.waiters)),
        "sessions": list(map(_entry_value, presence.sessions)),
    }
    return (presence.unknown or {}) | {key: listed for key, listed in lists.items() if listed}


def _entry_value(entry: Place | Waiter | SessionReport) -> Value:
    known = {key: item for key, item in entry._asdict().items() if key != "unknown" and item is not None}
    return (entry.unknown or {}) | known


class Liveness(NamedTuple):
    state: State
    why: str
    since: int | None
    at: int = 0
    """A command that the agent ran after this time shows that it no longer holds."""
    blocked_by: Cause | None = None
    """For `blocked`, and for an agent that is `gone` because a rate limit has ended its session."""


def of(presence: Presence) -> Liveness:
    """Any sign of life outweighs a process that has died."""
    places = presence.places
    seen = places[0].seen if places else None
    if why_left := presence.why_left:
        return Liveness("gone", why_left, seen)
    signs = _signs(presence)
    if alive := _sign_of_life(signs):
        return alive
    if presence.is_person:
        return Liveness("unknown", "the person in charge", seen)
    last = max(signs, key=lambda sign: sign.at, default=None)
    if last and all((place.commanded or 0) <= last.at for place in places):
        return last
    why = "no hook or wait reports on it" if seen else "it has not used this exchange"
    return Liveness("unknown", why, seen)


def without_the_dead(presence: Presence) -> Presence:
    """For an agent that acts, and so disproves every sign that it is gone."""
    return presence._replace(
        sessions=tuple(one for one in presence.sessions if _of_session(one).state != "gone")
    )


def without_blocks(presence: Presence, session: str, before: float) -> Presence:
    """For a session that runs a command. One that was already running, as in the background, ends none."""

    def is_over(block: Block | None) -> bool:
        return block is not None and block["session"] == session and block["since"] <= before

    sessions = (one._replace(block=None) if is_over(one.current_block) else one for one in presence.sessions)
    return presence._replace(sessions=tuple(sessions))


def _signs(presence: Presence) -> list[Liveness]:
    of_sessions = list(map(_of_session, presence.sessions))
    return [*of_sessions, *_of_waiters(presence, of_sessions)]


def _sign_of_life(signs: list[Liveness]) -> Liveness | None:
    for state in ("blocked", "waiting", "working", "idle"):
        if alive := [sign for sign in signs if sign.state == state]:
            return max(alive, key=lambda sign: sign.at)
    return None


def _of_waiters(presence: Presence, of_sessions: list[Liveness]) -> Iterator[Liveness]:
    worked_at = max((sign.at for sign in of_sessions if sign.state == "working"), default=0)
    for waiter in presence.waiters:
        if fault := waiter.fault():  # The agent's next command removes such a waiter.
            yield Liveness("gone", f"its wait {fault}", waiter.at, waiter.at + _SILENT_SECONDS)
        elif worked_at <= waiter.since + BEAT_SECONDS:  # Otherwise it waits in the background.
            yield Liveness("waiting", f"for {clip(waiter.what)}", waiter.since, waiter.at)


def _of_session(session: SessionReport) -> Liveness:
    state, since, at = session.state, session.since, session.at
    condition, silence = processes.condition(session.process), clock.age(at)
    block = session.current_block
    if block and block["by"] == "rate_limit" and "ended" in (state, condition):
        return Liveness("gone", "its session has ended at a rate limit", block["since"], at, block["by"])
    if state == "ended":
        return Liveness("gone", "its session has ended", since, at)
    if condition in ("ended", "suspended"):
        why = "its host has exited" if condition == "ended" else "its host is suspended"
        return Liveness("gone", why, at, at + _HOOK_LAG_SECONDS)
    if block:
        return Liveness("blocked", _WHY_BLOCKED[block["by"]], block["since"], at, block["by"])
    if state == "working" and silence <= _WORKING_SECONDS:
        return Liveness("working", "in a turn", since, at)
    if state == "idle" and (condition or silence <= _IDLE_UNCHECKED_SECONDS):
        return Liveness("idle", "its turn has ended", since, at)
    return Liveness("unknown", "its hooks have fallen silent", at, at)
