"""Reservations for MCP clients."""

from __future__ import annotations

from ainbox._api import Mailbox, context_of
from ainbox._plugins.tools import BOOLEAN, TEXT, TEXTS, Arguments, Tool, needed, one_of

from . import actions, repositories, store, wording


def _run(mailbox: Mailbox, arguments: Arguments) -> str:
    context, action = context_of(mailbox), arguments["action"]
    tree = repositories.tree_of(mailbox.workspace)
    if action == "reserve":
        terms = {key: arguments[key] for key in ("ttl", "reason", "shared") if key in arguments}
        (paths,) = needed(arguments, "paths")
        return wording.reserved(actions.reserve(context, paths, tree.top, **terms))
    if action == "release":
        force = arguments.get("force", False)
        released = actions.release(context, arguments.get("paths", []), tree.top, force=force)
        return wording.released(context.agent, released)
    return wording.listing(store.held_in(context, tree.key))


TOOL = Tool(
    "reservations",
    "Keep other agents off files. paths: globs from the repo top.",
    {
        "action": one_of("reserve", "release", "list"),
        "paths": TEXTS,
        "reason": TEXT,
        "ttl": TEXT,
        "shared": BOOLEAN,
        "force": BOOLEAN,
    },
    _run,
    required=("action",),
    commands=("reserve", "release"),
    destructive=True,
    never_empty=("paths",),
)
