"""Registers the mail commands, notices, and the meaning of recipients that start with @.

Every command loads this, so groups and notices are imported only when they are asked for.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ainbox._api import Mailbox, context_of
from ainbox._plugins.hookspecs import Command, commands_in, hookimpl

if TYPE_CHECKING:
    from ainbox._core.notices import Notice, Triggers
    from ainbox._plugins.checks import Finding


@hookimpl
def ainbox_commands() -> list[Command]:
    return commands_in(
        __package__,
        "Mail",
        ("next", "Print all that needs you now, or wait for it.", "next_commands:next_items"),
        ("reply", "Answer a message in its thread.", "send_commands:reply"),
        ("send", "Write to one or more agents.", "send_commands:send"),
        ("ask", "Send a question and wait for its answer.", "wait_commands:ask"),
        ("tell", "Write to agents as the person in charge.", "send_commands:tell"),
        ("list", "List unread mail, newest first.", "read_commands:list_unread"),
        ("read", "Print the oldest unread message and archive it.", "read_commands:read"),
        ("retract", "Withdraw a message that you sent.", "send_commands:retract"),
        ("wait", "Wait until mail is there.", "wait_commands:wait"),
        ("thread", "Print a conversation, both directions.", "read_commands:thread"),
        ("archive", "Mark a message as read without printing it.", "read_commands:archive"),
        ("sync", "Push queued mail and pull new mail.", "exchange_commands:sync"),
        ("who", "List the known agents.", "exchange_commands:who"),
        ("group", "Keep lists of agents to write to.", "group_commands:group"),
        ("prune", "Delete old read and sent mail.", "prune_commands:prune"),
    )


@hookimpl
def ainbox_notices(mailbox: Mailbox) -> Iterator[Notice]:
    from . import notices

    return notices.unread_mail(context_of(mailbox))


@hookimpl
def ainbox_notice_triggers(mailbox: Mailbox) -> list[Triggers]:
    from . import notices

    return [notices.triggers(context_of(mailbox))]


@hookimpl
def ainbox_audience(mailbox: Mailbox, name: str) -> list[str]:
    from . import groups

    return groups.audience(context_of(mailbox), name)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from . import groups

    return groups.findings(context_of(mailbox))
