"""Teammates as text and as JSON."""

from __future__ import annotations

from typing import Any

from ainbox._core.notices import CAUTION, quoted
from ainbox._core.system import clock
from ainbox._core.system.text import counted, inert_line
from ainbox._plugins.status import TeammateStatus

from .records import Teammate

_LOG_ENTRIES = 50


def as_json(teammate: Teammate) -> dict[str, Any]:
    texts = ("name", "host", "model", "state", "why", "next_step", "folder", "branch", "session", "starter")
    return {
        **{name: getattr(teammate, name) or None for name in (*texts, "last_words")},
        **{name: getattr(teammate, name) for name in ("turns", "tokens", "cost")},
        "seconds": round(teammate.seconds),
        "since": clock.format_time(clock.from_epoch(teammate.since)),
    }


def for_status(one: Teammate) -> TeammateStatus:
    return TeammateStatus(name=one.name, host=one.host, state=one.state, tokens=one.tokens, cost=one.cost)


def listing(teammates: list[Teammate]) -> str:
    return "\n".join(map(_described, teammates)) or "No teammates."


def _described(teammate: Teammate) -> str:
    facts = filter(None, [teammate.host, counted(teammate.turns, "turn"), for_status(teammate).spent])
    lines = [f"{teammate.name}: {teammate.state} ({', '.join(facts)}) in {teammate.folder}"]
    if teammate.why and teammate.why != "it was stopped":
        lines.append(f"  {teammate.why[0].upper()}{teammate.why[1:]}. {teammate.next_step}".rstrip())
    return "\n".join(map(inert_line, lines))


def started(teammate: Teammate, question: str | None) -> str:
    if teammate.state not in ("idle", "working"):
        return _described(teammate)
    branch = f", on the branch {teammate.branch}. Name any later commit that it should see"
    lines = [
        f"Started {teammate.name} in {teammate.folder}{branch * bool(teammate.branch)}.",
        "`mailbox next` waits for its answer. " * bool(question)
        + f"`{teammate.command('stop')} --remove` ends it and cleans up.",
    ]
    return "\n".join(map(inert_line, lines))


def stopped(teammate: Teammate, *, is_removed: bool) -> str:
    if is_removed:
        return f"Stopped and removed {teammate.name}."
    return inert_line(f"Stopped {teammate.name}. Its work stays in {teammate.folder}.")


def log(entries: list[dict[str, Any]]) -> str:
    def line(entry: dict[str, Any]) -> str:
        text = quoted(entry["text"], 2000) if entry["kind"] in ("said", "refused") else entry["text"]
        return inert_line(f"{entry['at']}  {entry['kind']:8} {text}")

    return "\n".join([CAUTION, *map(line, entries[-_LOG_ENTRIES:])])
