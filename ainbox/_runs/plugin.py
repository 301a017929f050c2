"""Registers the run commands and notices. Imports inside loops load SQLite only if there are runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._core.notices import Notice, Triggers
from ainbox._plugins.hookspecs import CommandSet, hookimpl

from . import layout, registry
from .command_lines import COMMANDS

if TYPE_CHECKING:
    from ainbox._plugins.replies import ReplyTarget
    from ainbox._plugins.search import Source
    from ainbox._plugins.status import BriefLine, Task, Wait
    from ainbox._plugins.tools import Tool


@hookimpl
def ainbox_command_sets() -> list[CommandSet]:
    return [
        CommandSet(
            title="agent-mailbox",
            usage="--run RUN",
            options=("--run", "--db"),
            names=tuple(COMMANDS),
            group=f"{__package__}.group:group",
            report=f"{__package__}.envelope:report",
        )
    ]


@hookimpl
def ainbox_notices(mailbox: Mailbox) -> Iterator[Notice]:
    for database, names in registry.watched(context_of(mailbox)).items():
        from .notices import notices_in

        yield from notices_in(context_of(mailbox), database, names)


@hookimpl
def ainbox_notice_triggers(mailbox: Mailbox) -> Iterator[Triggers]:
    yield Triggers(paths=tuple(registry.folders(context_of(mailbox))))
    for database, names in registry.watched(context_of(mailbox)).items():
        from .notices import next_change

        yield Triggers(paths=layout.watch_paths(database), due=next_change(database, mailbox.agent, names))


@hookimpl
def ainbox_reply_targets(mailbox: Mailbox, prefix: str) -> Iterator[ReplyTarget]:
    for database, names in registry.watched(context_of(mailbox)).items():
        from .replies import targets_in

        yield from targets_in(context_of(mailbox), database, names, prefix)


@hookimpl
def ainbox_search_sources(mailbox: Mailbox) -> list[Source]:
    from .api import RunMessages, runs

    return [RunMessages(run, mailbox.agent) for run in runs(mailbox)]


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .tools import TOOLS

    return TOOLS


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterator[Wait | Task]:
    for database in registry.databases(mailbox.workspace, None):
        from .status import waits_and_tasks

        yield from waits_and_tasks(context_of(mailbox), database)


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterator[BriefLine]:
    for database, names in registry.watched(context_of(mailbox)).items():
        from .status import brief_lines

        yield from brief_lines(context_of(mailbox), database, names)
