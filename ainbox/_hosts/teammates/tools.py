"""Teammates for MCP clients. The server runs outside any sandbox, so a host must ask before each call."""

from __future__ import annotations

from ainbox._api import Mailbox, context_of
from ainbox._plugins.tools import BOOLEAN, TEXT, Arguments, Tool, needed, one_of

from . import records, start, stop, views


def _run(mailbox: Mailbox, arguments: Arguments) -> str:
    context, action = context_of(mailbox), arguments.pop("action")
    if action == "list":
        return views.listing(records.listed())
    (name,) = needed(arguments, "name")
    if action == "start":
        return views.started(*start.start(mailbox, start.Request(**arguments)))
    teammate = records.named(name, context.identity.project_id)
    if action == "log":
        return views.log(teammate.read_log())
    start.check_may_control(context)
    return views.stopped(stop.stop(teammate, mailbox._plugins, context.warn, remove=False), is_removed=False)


TOOL = Tool(
    "teammate",
    "Run another agent. Costs money.",
    {
        "action": one_of("start", "list", "log", "stop"),
        **dict.fromkeys(("name", "host", "body", "task", "model"), TEXT),
        "here": BOOLEAN,
    },
    _run,
    required=("action",),
    commands=("teammate",),
    destructive=True,
)
