"""Runs as one MCP tool. A tool for each command would cost every session more than all the others do."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ainbox._api import Mailbox
from ainbox._core.config import paths
from ainbox._core.errors import InvalidValueError, MailboxError
from ainbox._core.system.text import clip
from ainbox._plugins.tools import TEXT, TEXTS, Arguments, Tool

from .group import execute


def _run(mailbox: Mailbox, arguments: Arguments) -> dict[str, Any]:
    for database in _databases(arguments["args"]):
        _refuse_new_file_outside(mailbox.workspace, database)
    envelope = execute(mailbox, arguments["args"], arguments.get("body", ""))
    if not envelope["ok"]:
        failure = MailboxError(envelope["error"]["message"])
        failure.code = envelope["error"]["code"]
        raise failure
    return envelope


def _databases(words: list[str]) -> Iterator[str]:
    for word, following in pairwise([*words, ""]):
        flag, equals, value = word.partition("=")
        if flag == "--db":
            yield value if equals else following


def _refuse_new_file_outside(workspace: str, database: str) -> None:
    """The server runs outside the agent's sandbox, and must not become a way to write anywhere."""
    if not os.path.isabs(database) or "\0" in database:
        return  # The command refuses it.
    path = os.path.realpath(database)
    is_inside = path.startswith(
        tuple(os.path.join(top, "") for top in (workspace, paths.project_of(workspace)))
    )
    if not is_inside and not (os.path.isfile(path) and os.path.getsize(path)):
        raise InvalidValueError(
            f"There is no database {clip(database, 200)}, and this tool makes none outside the project",
            "Check the path, or leave --db out.",
        )


TOOLS = [
    Tool(
        "run",
        "A run command's words (try --help) and stdin.",
        {"args": TEXTS, "body": TEXT},
        _run,
        required=("args",),
        waits=True,
        destructive=True,
    )
]
