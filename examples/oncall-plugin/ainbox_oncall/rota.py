"""The rota is one shared record. Each turn is a shift, which its agent has to accept."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from typing import Any

from ainbox import ConflictError, InvalidValueError, Mailbox, NotFoundError, StorageError
from ainbox.plugin import Record, Records, Triggers, announce, clip, is_name, send_once

COLLECTION, KEY = "oncall", "rota"
CHANGES = Triggers(collections=(COLLECTION,))


@dataclass(frozen=True, kw_only=True)
class Shift:
    agents: list[str]
    """The first is on call, and the others follow in this order."""
    given_by: str
    since: str
    accepted: bool = False

    @property
    def agent(self) -> str:
        return self.agents[0]

    @property
    def start(self) -> datetime:
        return datetime.fromisoformat(self.since).astimezone(timezone.utc)


def current(mailbox: Mailbox) -> Shift | None:
    record = Records(mailbox, COLLECTION).get(KEY)
    return _shift_in(record) if record else None


def set_up(mailbox: Mailbox, agents: list[str]) -> Shift:
    """It also replaces a damaged rota."""
    if wrong := [name for name in agents if not is_name(name)]:
        raise InvalidValueError(f"{clip(wrong[0])!r} is no agent's name", "`mailbox who` lists them.")
    announce(mailbox)
    return Shift(**Records(mailbox, COLLECTION).update(KEY, lambda _: asdict(_new_shift(mailbox, agents))))


def rotate(mailbox: Mailbox) -> Shift:
    return _change(mailbox, lambda shift: _new_shift(mailbox, [*shift.agents[1:], shift.agent]))


def accept(mailbox: Mailbox) -> Shift:
    """Safe to repeat after a crash: whoever gave the shift gets one message."""

    def accepted(shift: Shift) -> Shift:
        if shift.agent != mailbox.agent:
            raise ConflictError(f"It is the turn of {shift.agent!r}", "`mailbox oncall next` passes it on.")
        return replace(shift, accepted=True)

    shift = _change(mailbox, accepted)
    if shift.given_by != mailbox.agent:
        subject = f"{shift.agent} is on call"
        send_once(mailbox, shift.given_by, subject, key=f"oncall {shift.since}", at=shift.start)
    return shift


def _new_shift(mailbox: Mailbox, agents: list[str]) -> Shift:
    return Shift(agents=agents, given_by=mailbox.agent, since=datetime.now(timezone.utc).isoformat())


def _change(mailbox: Mailbox, change: Callable[[Shift], Shift]) -> Shift:
    def changed(record: Record | None) -> dict[str, Any]:
        if record is None:
            raise no_rota()
        return asdict(change(_shift_in(record)))

    announce(mailbox)
    return Shift(**Records(mailbox, COLLECTION).update(KEY, changed))


def no_rota() -> NotFoundError:
    return NotFoundError("There is no rota", "Start one with `mailbox oncall set AGENT...`.")


def _shift_in(record: Record) -> Shift:
    """Any agent can write a record, so check what is in it."""
    try:
        shift = Shift(**(record.value or {}))
        if shift.start and all(map(is_name, [shift.agent, shift.given_by, *shift.agents])):
            return shift
    except (TypeError, ValueError, LookupError):
        pass
    raise StorageError(f"The rota, {record.place}, is damaged", "Replace it with `mailbox oncall set`.")
