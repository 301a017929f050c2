"""Reservations for MCP clients."""

from __future__ import annotations

from typing import Any

from ainbox import Mailbox, UsageError
from ainbox.plugin import Tool

from . import actions, repositories, store, wording


def _run(mailbox: Mailbox, arguments: dict[str, Any]) -> str:
    action = arguments["action"]
    tree = repositories.tree_of(mailbox.workspace)
    if action == "reserve":
        terms = {key: arguments[key] for key in ("ttl", "reason", "shared") if key in arguments}
        if "paths" not in arguments:
            raise UsageError("Missing `paths`", "Call it again with that.")
        return wording.reserved(actions.reserve(mailbox, arguments["paths"], tree.top, **terms))
    if action == "release":
        force = arguments.get("force", False)
        released = actions.release(mailbox, arguments.get("paths", []), tree.top, force=force)
        return wording.released(mailbox.agent, released)
    return wording.listing(store.held_here(mailbox))


TOOL = Tool(
    "reservations",
    "Keep agents off files (globs from the repo top).",
    {
        "action": {"type": "string", "enum": ["reserve", "release", "list"]},
        "paths": {"type": "array", "items": {"type": "string"}},
        "reason": {"type": "string"},
        "ttl": {"type": "string"},
        "shared": {"type": "boolean"},
        "force": {"type": "boolean"},
    },
    _run,
    required=("action",),
    commands=("reserve", "release"),
    destructive=True,
    never_empty=("paths",),
)
