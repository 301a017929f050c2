"""What blocks a session: a prompt that awaits its user, or a rate limit.

No host reports that a prompt has been answered, so a block lasts until the next sign of work. Those of a
session and of its subagents share a file, since they share a terminal.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from ainbox._core.exchange import liveness
from ainbox._core.exchange.liveness import Block
from ainbox._core.exchange.records import entries
from ainbox._core.system import caches, clock, locks, state_files
from ainbox._hosts import sessions
from ainbox._hosts.adapters.host import Call, Host

from . import wording
from .stamps import Stamp

Entry = dict[str, Any]
"""`asker` is a subagent's id or the session's. It is shown on the report `shown_on` of `agent`."""
Publish = Callable[[str, str, Block | None], None]
"""Takes an agent, the id of its session or subagent, and what blocks that now."""

_PARALLEL_SECONDS = 5
"""Tools that start within this time of a prompt are taken to run beside it."""
_GIVING_UP_SECONDS = 60
"""A session that ends within this time of a rate limit has been ended by it."""


def is_blocked(host: str, session: str) -> bool:
    return any(clock.age(one["since"]) < liveness.BLOCKED_SECONDS for one in _load(_path(host, session)))


def update(host: Host, call: Call, stamp: Stamp, publish: Publish) -> None:
    """Records what this hook says of blocks. While there is one, no hook takes the shortcut."""
    path = _path(host.name, call.session)
    stamp.watch([path])
    if not (call.blocked_by or _load(path)):
        return
    with locks.locked(f"{path}.lock"):
        before = _load(path)
        if call.blocked_by:
            after = _with_new(host, call, before)
        else:
            after = [left for one in before if (left := _after_event(call, one))]
        changed = [one for one in (*before, *after) if (one in before) != (one in after)]
        for agent, shown_on in {(one["agent"], one["shown_on"]) for one in changed}:
            standing = [one for one in after if (one["agent"], one["shown_on"]) == (agent, shown_on)]
            publish(agent, shown_on, _block(standing[0], call.session) if standing else None)
        state_files.save(path, {"blocks": after})
    if after:
        stamp.expire_in(0)


def _with_new(host: Host, call: Call, before: list[Entry]) -> list[Entry]:
    is_limit = call.blocked_by == "rate_limit"
    asker = call.session if is_limit else call.subagent or call.session
    # A subagent without a name shows as its parent.
    shown_on = asker if _name_of(host, asker) else call.session
    agent = _name_of(host, shown_on)
    # With nobody to ask, a host refuses the tool at once, but still fires the event.
    if not agent or (not is_limit and host.is_headless(call)):
        return before
    now = int(time.time())
    new: Entry = {"by": call.blocked_by, "since": now, "at": now, "tools": [call.tool] if call.tool else []}
    for one in before:
        if (one["asker"], one["by"]) == (asker, call.blocked_by) and (is_limit or _is_beside(call, one)):
            new |= {"since": one["since"], "tools": one["tools"] + new["tools"]}
    others = [one for one in before if one["asker"] != asker]
    return [*others, new | {"asker": asker, "agent": agent, "shown_on": shown_on}]


def _after_event(call: Call, block: Entry) -> Entry | None:
    """What is left of a block."""
    if call.moment == "end":
        is_cause = block["by"] == "rate_limit" and clock.age(block["at"]) < _GIVING_UP_SECONDS
        return block if is_cause else None
    if call.moment in ("blocked", "subagent_start"):
        return block
    if not block["tools"]:  # Then the host has not said whether a subagent asks, either.
        return None
    if block["asker"] != (call.subagent or call.session):
        # A subagent in the background may ask while its parent goes on.
        is_users = call.moment == "interrupt" or (call.moment == "prompt" and wording.is_from_user(call))
        return None if is_users and not call.subagent else block
    if call.moment != "after_tool":
        return None
    tools = list(block["tools"])
    if call.tool in tools:
        tools.remove(call.tool)
        return block | {"tools": tools} if tools else None
    return block if _is_beside(call, block) else None


def _is_beside(call: Call, block: Entry) -> bool:
    return bool(time.time() - call.tool_seconds < block["at"] + _PARALLEL_SECONDS)


def _block(entry: Entry, session: str) -> Block:
    return Block(by=entry["by"], since=entry["since"], session=caches.short_name(session))


def _name_of(host: Host, session: str) -> object:
    """As its last hook found it. A passer-by has none."""
    return state_files.load(f"{sessions.state_prefix(host.name, session)}.json").get("agent")


def _path(host: str, session: str) -> str:
    return f"{sessions.state_prefix(host, session)}.blocks"


def _load(path: str) -> list[Entry]:
    texts = dict.fromkeys(("by", "asker", "agent", "shown_on"), str)
    return entries(state_files.load(path).get("blocks"), since=int, at=int, tools=list, **texts)
