"""Ballots as MCP tools."""

from __future__ import annotations

from typing import Any

from ainbox._api import Mailbox
from ainbox._core.errors import UsageError
from ainbox._plugins.tools import BOOLEAN, INTEGER, TEXT, TEXTS, Arguments, Tool, needed, one_of

from . import api
from .model import DEFAULT_SCOPE

_KIND = one_of(*api.KIND_NAMES)


def _look(mailbox: Mailbox, arguments: Arguments) -> Any:
    if arguments.get("id"):
        if arguments.get("require"):
            raise UsageError("`require` is for a gate, and `id` shows a ballot", "Leave one of them out.")
        return api.show(mailbox, *needed(arguments, "kind", "id"))
    if any(arguments.get(name) for name in ("scope", "ref", "require")):
        scope, require = arguments.get("scope", DEFAULT_SCOPE), arguments.get("require", ())
        return api.gate(mailbox, scope, ref=arguments.get("ref"), require=require)
    return api.list_ballots(mailbox, arguments.get("kind"), status="open")


def _commands(*verbs: str) -> list[str]:
    return [verb.format(kind) for verb in verbs for kind in api.KIND_NAMES]


TOOLS = [
    Tool(
        "ballots",
        "List, show (kind, id), or check a gate (scope).",
        {"kind": _KIND, "id": TEXT, "scope": TEXT, "ref": TEXT, "require": TEXTS},
        _look,
        read_only=True,
        commands=("gate", *_commands("list-{}s", "show-{}", "wait-{}")),
        never_empty=("id", "scope", "ref"),
    ),
    Tool(
        "vote",
        "Option, candidate or yes/no.",
        {"kind": _KIND, "id": TEXT, "choice": TEXT, "reason": TEXT},
        lambda mailbox, arguments: api.vote(mailbox, **arguments),
        required=("kind", "id", "choice"),
        commands=_commands("vote-{}"),
        destructive=True,
    ),
    Tool(
        "create_ballot",
        "Start a vote.",
        {
            "kind": _KIND,
            "topic": TEXT,
            "choices": TEXTS,
            "participants": TEXTS,
            "description": TEXT,
            "deadline": TEXT,
            "scope": TEXT,
            "ref": TEXT,
            "quorum": INTEGER,
            "required_yes": INTEGER,
            "advisory": BOOLEAN,
        },
        lambda mailbox, arguments: api.create(mailbox, **arguments),
        required=("kind", "topic"),
        commands=_commands("create-{}"),
        never_empty=("participants", "ref"),
    ),
    Tool(
        "close_ballot",
        "End it for good.",
        {"kind": _KIND, "id": TEXT, "status": TEXT, "reason": TEXT},
        lambda mailbox, arguments: api.close(mailbox, **arguments),
        required=("kind", "id"),
        commands=_commands("close-{}"),
        destructive=True,
        never_empty=("status",),
    ),
]
