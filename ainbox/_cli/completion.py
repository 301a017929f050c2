"""Values for shell completion. Completing changes nothing and never fails."""

from __future__ import annotations

import click

from ainbox._api import Mailbox, session_of
from ainbox._core.context import Session
from ainbox._core.errors import MailboxError
from ainbox._core.message import ids
from ainbox._core.system import files


def _quiet_session() -> Session:
    return session_of(Mailbox(on_warning=lambda _: None))


def agent_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from ainbox._core import presence

    try:
        names = [agent.name for agent in presence.known_agents(_quiet_session())]
    except (MailboxError, OSError):
        return []
    return [name for name in names if name.startswith(start) and name.isprintable()]


def unread_ids(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        names = sorted(files.list_folder(_quiet_session().workspace.inbox), reverse=True)
    except (MailboxError, OSError):
        return []
    return [
        found for found in map(ids.id_in, names) if found and found.startswith(start) and ids.is_id(found)
    ]
