"""Registers the run commands and notices. An agent without runs never gets as far as importing SQLite."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._plugins.hookspecs import Command, CommandSet, hookimpl

if TYPE_CHECKING:
    from ainbox._core.notices import Notice, Triggers
    from ainbox._plugins.search import Source
    from ainbox._plugins.status import BriefLine, Task, Wait
    from ainbox._plugins.tools import Tool

COMMANDS = {
    name: Command(name, summary, f"{__package__}.{target}", section=section)
    for section, rows in {
        "Team": (
            ("run-create", "Start a run, as its lead.", "team_commands:create"),
            ("register", "Join a run.", "team_commands:register"),
            ("run-close", "End a run.", "team_commands:close"),
        ),
        "Tasks": (
            ("assign", "Give a task, and get the teammate's startup packet.", "task_commands:assign"),
            ("packet", "Print a startup packet again.", "task_commands:packet"),
            ("accept", "Claim, send the receipt and ack, in one step.", "task_commands:accept"),
            ("tasks", "List tasks, with owner, state and last activity.", "task_commands:list_tasks"),
            ("checkpoint", "Save or read the notes for a successor.", "checkpoint_commands:checkpoint"),
            ("handoff", "Move a task to a successor.", "task_commands:handoff"),
        ),
        "Messages": (
            ("send", "Write to a member.", "message_commands:send"),
            ("reply", "Answer a message in its thread.", "message_commands:reply"),
            ("inbox", "List available messages.", "message_commands:inbox"),
            ("wait", "Wait until a message is available.", "message_commands:wait"),
            ("claim", "Take a message under a lease.", "message_commands:claim"),
            ("renew", "Extend a lease.", "message_commands:renew"),
            ("ack", "Confirm a claimed message.", "message_commands:ack"),
            ("status", "Show a message, or count incoming ones.", "message_commands:status"),
            ("history", "Show a conversation.", "message_commands:show_history"),
        ),
    }.items()
    for name, summary, target in rows
}


@hookimpl
def ainbox_command_sets() -> list[CommandSet]:
    return [
        CommandSet(
            title="Runs, for a lead and its teammates",
            usage="--run RUN",
            options=("--run", "--db"),
            names=tuple(COMMANDS),
            group=f"{__package__}.group:group",
            report=f"{__package__}.envelope:report",
        )
    ]


@hookimpl
def ainbox_notices(mailbox: Mailbox) -> Iterator[Notice]:
    from . import known

    for database, names in known.watched(context_of(mailbox)).items():
        from .notices import awaiting

        yield from awaiting(context_of(mailbox), database, names)


@hookimpl
def ainbox_notice_triggers(mailbox: Mailbox) -> Iterator[Triggers]:
    from ainbox._core.notices import Triggers

    from . import known, layout

    yield Triggers(paths=tuple(known.folders(context_of(mailbox))))
    for database, names in known.watched(context_of(mailbox)).items():
        from .notices import next_change

        yield Triggers(paths=layout.watch_paths(database), due=next_change(database, mailbox.agent, names))


@hookimpl
def ainbox_search_sources(mailbox: Mailbox) -> Iterator[Source]:
    from . import api

    for run in api.runs(mailbox):
        from .search_source import RunMessages

        yield RunMessages(run, mailbox.agent)


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .tools import TOOLS

    return TOOLS


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterator[Wait | Task]:
    from . import known

    for database in known.databases(mailbox.workspace, None):
        from .status import waits_and_tasks

        yield from waits_and_tasks(context_of(mailbox), database)


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterator[BriefLine]:
    from . import known

    for database, names in known.watched(context_of(mailbox)).items():
        from .status import brief_lines

        yield from brief_lines(context_of(mailbox), database, names)
