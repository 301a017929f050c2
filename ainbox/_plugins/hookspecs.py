"""Every hook: first the public ones, which docs/plugins.md teaches, and then the internal ones."""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import pluggy

if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from datetime import datetime

    from ainbox._api import Mailbox
    from ainbox._core.config.setting_type import Setting
    from ainbox._core.context import Context
    from ainbox._core.exchange.interface import Exchange, ExchangeRequest
    from ainbox._core.exchange.sweeps import Sweep
    from ainbox._core.mail.protection import Protection
    from ainbox._core.message.model import Message
    from ainbox._core.notices import Notice, Triggers
    from ainbox._core.public_values import Event
    from ainbox._hosts.adapters.host import Host
    from ainbox._plugins.checks import Finding, Removal
    from ainbox._plugins.log import LogEntry
    from ainbox._plugins.search import Source
    from ainbox._plugins.status import BriefLine, Hold, Task, Wait

    from .replies import ReplyTarget
    from .tools import Tool

PROJECT = "ainbox"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@dataclass(eq=False)
class Command:
    """A subcommand of `mailbox`, described so that listing it imports nothing.

    `target` is `package.module:attribute` of a click command. `section` is its heading in the help.
    """

    name: str
    summary: str
    target: str
    _: KW_ONLY
    section: str = "Plugins"


def commands_in(package: str, section: str, *rows: tuple[str, str, str]) -> list[Command]:
    """Each row is a name, a summary, and `module:attribute` within `package`."""
    return [Command(name, summary, f"{package}.{target}", section=section) for name, summary, target in rows]


class CommandSet(NamedTuple):
    """Commands with a grammar and an output of their own, whose names may be those of ordinary ones.

    A line is theirs if it is no ordinary command, and has one of `options` or names one of `names`.
    `title` names the older tool that they are kept for, and `usage` is how such a line starts.
    `group` and `report` are `package.module:attribute` of a click group,
    and of a function that prints a `MailboxError` and returns the exit status.
    """

    title: str
    usage: str
    options: tuple[str, ...]
    names: tuple[str, ...]
    group: str
    report: str


class Derived(NamedTuple):
    """Collections whose records follow from others.

    `rebuilding` takes the source and the target of a move. The other records are copied in its block.
    """

    collections: tuple[str, ...]
    rebuilding: Callable[[Context, Context], AbstractContextManager[None]]


@hookspec
def ainbox_commands() -> Iterable[Command]:
    """Offer commands. Called to find a command, to list them in the help, and for completion."""


@hookspec
def ainbox_settings() -> Iterable[Setting[Any]]:
    """Offer settings. Called by `config` and `doctor`; reading a setting does not call it."""


@hookspec
def ainbox_event(event: Event) -> None:
    """Observe mail. Called in the process that took the step, once that step is safely on disk."""


@hookspec
def ainbox_notices(mailbox: Mailbox) -> Iterable[Notice]:
    """List what awaits this agent, and consume nothing. The caller has synced."""


@hookspec
def ainbox_notice_triggers(mailbox: Mailbox) -> Iterable[Triggers]:
    """Say what must change before `ainbox_notices` or `ainbox_offers` can answer otherwise."""


@hookspec
def ainbox_offers(mailbox: Mailbox) -> Iterable[Notice]:
    """List the work that `next --take` may take, the best first, and take nothing: `handling` does that."""


@hookspec
def ainbox_reply_targets(mailbox: Mailbox, prefix: str) -> Iterable[ReplyTarget]:
    """List what this agent may answer with `reply`, of those things whose id starts with `prefix`."""


@hookspec
def ainbox_brief(mailbox: Mailbox) -> Iterable[BriefLine]:
    """List what this agent must not forget, the most pressing of each topic first."""


@hookspec
def ainbox_status(mailbox: Mailbox) -> Iterable[Wait | Task]:
    """List every agent's waits and unfinished tasks, for `status`, and change nothing."""


@hookspec
def ainbox_log(mailbox: Mailbox, since: datetime | None) -> Iterable[LogEntry | Triggers]:
    """List what has happened in this project, and what must change before there is more. Change nothing."""


@hookspec
def ainbox_holds(mailbox: Mailbox) -> Iterable[Hold]:
    """List the files of this repository that work in progress holds. They count as reservations."""


@hookspec
def ainbox_search_sources(mailbox: Mailbox) -> Iterable[Source]:
    """Offer what this agent may search. Called for every query, so load nothing yet."""


@hookspec
def ainbox_project_moves(source: Mailbox, target: Mailbox, agents: set[str]) -> None:
    """These agents are changing teams. Take along what their project has stored. It may be called again."""


@hookspec
def ainbox_tools() -> Iterable[Tool]:
    """Offer tools to the clients of `mailbox mcp`."""


@hookspec
def ainbox_audience(mailbox: Mailbox, name: str) -> list[str] | None:
    """The agents that the recipient `@name` stands for, or None for a name that is not yours."""


@hookspec
def ainbox_reminder(mailbox: Mailbox) -> datetime | None:
    """The agent is active, and a time given to `remind_at` has passed. Return when to be called next."""


@hookspec
def ainbox_checks(mailbox: Mailbox) -> Iterable[Finding]:
    """Check for `mailbox doctor`, and change nothing. A `MailboxError` that is raised counts as a fault."""


@hookspec
def ainbox_uninstall() -> Iterable[Removal]:
    """List what `mailbox uninstall` should take back, and remove nothing yet: it may be a dry run."""


# The hooks from here on are internal, and may change in any release.


@hookspec
def ainbox_command_sets() -> Iterable[CommandSet]:
    """Offer sets of commands. Called for the help, and for a line that is no ordinary one."""


@hookspec
def ainbox_hosts() -> Iterable[Host]:
    """Offer agent hosts, for `mailbox hook`, `init -g`, `doctor` and `uninstall`."""


@hookspec
def ainbox_user_setup(mailbox: Mailbox, dry_run: bool, allow: bool | None) -> Iterable[Finding]:
    """Do a part of `mailbox init -g`, and report a line each. A `fault` fails the command.

    `allow` is None unless the user gave --allow or --no-allow.
    """


@hookspec
def ainbox_project_removals(folder: str) -> Iterable[Removal]:
    """List what `mailbox uninstall --project` should take back from this folder."""


@hookspec
def ainbox_agent_moved(context: Context) -> None:
    """The agent's project has changed teams. Publish in the new exchange what others need of it."""


@hookspec
def ainbox_open_exchange(request: ExchangeRequest) -> Exchange | None:
    """Open the exchange at `request.location`, or return None if it is of another kind."""


@hookspec
def ainbox_protection(context: Context) -> Protection:
    """Seal, sign and verify for this agent. Called only when it is first needed."""


@hookspec
def ainbox_vouch(context: Context, message: Message) -> bool | None:
    """True lets unsigned mail past `require_signed`: this plugin would make the very same.

    A lock may be held, so change nothing.
    """


@hookspec
def ainbox_is_redundant(context: Context, message: Message) -> bool | None:
    """True for mail that tells this agent nothing new, as when a notice of this plugin says the same."""


@hookspec
def ainbox_retell(context: Context, message: Message, notice: Notice) -> Iterable[Notice]:
    """How `next` prints this plugin's automatic mail, whose stored words are fixed for older releases."""


@hookspec
def ainbox_remake(context: Context, to: str) -> Iterable[Message]:
    """Make again all mail that this plugin has sent to `to` in AInbox's own name, for `resend --lost`."""


@hookspec
def ainbox_activity(context: Context) -> None:
    """An agent acts, waits or changes its state. Called only if `notify` is set. Wait for nothing."""


@hookspec
def ainbox_sweep(context: Context, sweep: Sweep) -> None:
    """Clear old state. Called once a day on each machine, by whichever command or hook comes first."""


@hookspec
def ainbox_forget(context: Context, agent: str) -> None:
    """Clear what was kept for an agent whose workspaces have long been gone. Its receipts are still there."""


@hookspec
def ainbox_derived() -> Iterable[Derived]:
    """List what `exchange move` must build again instead of copying it."""
