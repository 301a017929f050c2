"""Registers the ballot commands, notices and checks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._core.context import Context
from ainbox._core.exchange.interface import Exchange
from ainbox._core.message.model import Message
from ainbox._core.notices import Notice, Triggers
from ainbox._plugins.hookspecs import Command, Derived, commands_in, hookimpl

from . import COMPLETE, MARKERS, UNAVAILABLE

if TYPE_CHECKING:
    from ainbox._plugins.checks import Finding
    from ainbox._plugins.log import LogEntry
    from ainbox._plugins.replies import ReplyTarget
    from ainbox._plugins.status import BriefLine, Wait
    from ainbox._plugins.tools import Tool

_KINDS = (
    ("poll", "a poll", "Ask agents to choose among options."),
    ("election", "an election", "Ask agents to choose who takes a role."),
    ("motion", "a motion", "Ask agents for a yes or no that a gate can wait for."),
)


def _has_ballots(exchange: Exchange) -> bool:
    """Or what is left of one. The first look settles it, unless the indexes have been lost."""
    collections, mirror = [f"{kind}s" for kind, _, _ in _KINDS], exchange.mirror
    return bool(
        exchange.get(MARKERS, COMPLETE)
        or any(map(exchange.keys, [MARKERS, *collections]))
        or (mirror and any(map(mirror.keys, collections)))
    )


@hookimpl
def ainbox_commands() -> list[Command]:
    rows: list[tuple[str, str, str]] = []
    for kind, one, purpose in _KINDS:
        rows += [
            (f"create-{kind}", purpose, f"commands:create_{kind}"),
            (f"list-{kind}s", f"List {kind}s, newest first.", f"commands:{kind}.list"),
            (f"show-{kind}", f"Show {one} and its tally.", f"commands:{kind}.show"),
            (f"vote-{kind}", f"Cast or change your vote in {one}.", f"commands:{kind}.vote"),
            (f"close-{kind}", f"End {one} now, for good.", f"commands:{kind}.close"),
            (f"wait-{kind}", f"Wait for the result of {one}.", f"commands:{kind}.wait"),
        ]
    rows.append(("gate", "Exit 0 only if a scope's motions let work go on.", "commands:gate"))
    return commands_in(__package__, "Ballots", *rows)


@hookimpl
def ainbox_notices(mailbox: Mailbox) -> list[Notice]:
    context = context_of(mailbox)
    with context.warn_on_error(UNAVAILABLE):
        if _has_ballots(context.exchange):  # A team that has none is spared loading the feature.
            from .notices import notices

            return notices(context)
    return []


@hookimpl
def ainbox_notice_triggers(mailbox: Mailbox) -> list[Triggers]:
    from .notices import triggers

    return [triggers(context_of(mailbox))]


@hookimpl
def ainbox_is_redundant(context: Context, message: Message) -> bool:
    from .notices import is_redundant

    return is_redundant(context, message)


@hookimpl
def ainbox_retell(context: Context, message: Message, notice: Notice) -> list[Notice]:
    from .notices import retold_outcome

    return [retold_outcome(context, message, notice)]


@hookimpl
def ainbox_reply_targets(mailbox: Mailbox, prefix: str) -> list[ReplyTarget]:
    from .notices import reply_targets

    return reply_targets(context_of(mailbox), prefix)


@hookimpl
def ainbox_remake(context: Context, to: str) -> list[Message]:
    from . import listing, mail, model

    return mail.outcomes_for(context, to, listing.everything(context, list(model.KINDS.values())).ballots)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> list[Finding]:
    from .checks import findings

    return list(findings(context_of(mailbox)))


@hookimpl
def ainbox_vouch(context: Context, message: Message) -> bool:
    from .mail import is_genuine_outcome

    return is_genuine_outcome(context, message)


@hookimpl
def ainbox_derived() -> list[Derived]:
    from .index import COLLECTIONS
    from .move import rebuilding_indexes

    return [Derived(COLLECTIONS, rebuilding_indexes)]


@hookimpl
def ainbox_project_moves(source: Mailbox, target: Mailbox, agents: set[str]) -> None:
    from .move import copy_of_project

    copy_of_project(context_of(source), context_of(target), agents)


@hookimpl
def ainbox_tools() -> list[Tool]:
    from .tools import TOOLS

    return TOOLS


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterator[Wait]:
    from .status import waits

    return waits(context_of(mailbox))


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterator[BriefLine]:
    from .status import brief_lines

    return brief_lines(context_of(mailbox))


@hookimpl
def ainbox_log(mailbox: Mailbox) -> Iterator[LogEntry | Triggers]:
    from .log import entries

    return entries(context_of(mailbox))
