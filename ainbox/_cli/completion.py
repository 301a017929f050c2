"""Values for shell completion. Completing changes nothing and never fails."""

from __future__ import annotations

from functools import partial

import click

from ainbox._api import Mailbox, context_of
from ainbox._core.context import Context
from ainbox._core.errors import MailboxError
from ainbox._core.exchange import presence
from ainbox._core.message import ids
from ainbox._core.system import files


def _quiet_context() -> Context:
    return context_of(Mailbox(on_warning=lambda _: None))


def agent_names(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        names = presence.latest_places(_quiet_context())
    except (MailboxError, OSError):
        return []
    return [name for name in names if name.startswith(start) and name.isprintable()]


def unread_ids(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        names = sorted(files.list_folder(_quiet_context().workspace.inbox), reverse=True)
    except (MailboxError, OSError):
        return []
    return [
        found for found in map(ids.id_in, names) if found and found.startswith(start) and ids.is_id(found)
    ]


agent_option = partial(click.option, metavar="NAME", shell_complete=agent_names)
"""An option whose value is the name of an agent."""
