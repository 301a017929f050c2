"""The status and a delivery, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import is_dataclass
from datetime import datetime

from ainbox._core.notices import quoted
from ainbox._core.system import clock
from ainbox._core.system.text import inert_line

from .deliveries import Delivery
from .model import Member, Problem, Status
from .problems import MOST_ABSENT, some_of

_JSON_KEYS = {"problems": "findings"}
_WIDEST_NAME = 32
_DELIVERY_STATES = {
    "queued": "queued; `mailbox sync` delivers it",
    "waiting": "waiting in the exchange",
    "delivered": "delivered, and not known to be read",
    "read": "read",
    "expired": "expired unread; its text goes to the mail of `dlq`",
    "retracted": "retracted",
    "unknown": "unknown; it has left the exchange with no receipt, either pulled or expired",
}


def as_json(value: object) -> object:
    if isinstance(value, datetime):
        return clock.format_time(value)
    if isinstance(value, tuple):
        return list(map(as_json, value))
    if is_dataclass(value):
        return {
            _JSON_KEYS.get(key, key): as_json(item)
            for key, item in vars(value).items()
            if key != "outlasts_giver" and not (isinstance(value, Problem) and key in ("waits", "task"))
        }
    return value


def status_text(status: Status, viewer: str) -> str:
    if not status.agents and not status.problems:
        return "No agents are known yet"
    left = [member.name for member in status.agents if member.has_left and not member.tasks]
    folded = left if len(left) > MOST_ABSENT else []
    lines = list(_table(tuple(member for member in status.agents if member.name not in folded), viewer))
    if folded:
        lines.append(f"Gone with their workspaces: {some_of(folded)}")
    if status.waits:
        lines += ["", "Waits:"]
        blocked = {one.name: f"; {one.name} is {one.why}" for one in status.agents if one.state == "blocked"}
        lines += [
            f"  {w.waiter} on {w.on}, {clock.elapsed(w.since)}: {w.what}{blocked.get(w.on, '')}"
            for w in status.waits
        ]
    if status.problems:
        lines += ["", "Needs you:"]
        for problem in status.problems:
            lines += [f"  {problem.summary}.", *([f"    $ {problem.command}"] if problem.command else [])]
    return "\n".join(map(inert_line, lines))


def delivery_text(delivery: Delivery) -> str:
    lost = f"lost; it vanished unread from the workspace that pulled it. `mailbox resend --id {delivery.id}`"
    state = f"{lost} sends it again" if delivery.lost else _DELIVERY_STATES[delivery.state]
    steps = (
        ("queued", delivery.queued_at, ""),
        ("pushed", delivery.pushed_at, ""),
        ("delivered", delivery.delivered_at, f" to {delivery.workspace}"),
        ("read", delivery.read_at, ""),
        ("expired", delivery.expired_at, ""),
    )
    lines = [f"  {step:9}  {clock.format_time(at)}{more}" for step, at, more in steps if at]
    return "\n".join(map(inert_line, [f"{delivery.id} to {delivery.to}: {state}", *lines]))


def _table(members: tuple[Member, ...], viewer: str) -> Iterator[str]:
    labels = [f"{member.name} (you)" if member.name == viewer else member.name for member in members]
    width = min(max(map(len, ["AGENT", *labels])), _WIDEST_NAME)
    yield f"{'AGENT':{width}}  STATE     FOR  UNREAD"
    for label, member in zip(labels, members, strict=True):
        since = clock.elapsed(member.since) if member.since else "-"
        yield f"{label:{width}}  {member.state:7}  {since:>4}  {member.unread:6}  {member.why}"
        if mate := member.teammate:
            yield f"  teammate in {mate.host} ({mate.state}){': ' * bool(mate.spent)}{mate.spent}"
        for task in member.tasks:
            quiet = f", last active {clock.ago(task.active_at)}" if task.active_at else ""
            yield f"  task from {task.given_by} ({task.state}{quiet}): {quoted(task.summary, 100)}"
