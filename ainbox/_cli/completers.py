"""Values for shell completion. Completing changes nothing and never fails."""

from __future__ import annotations

import click

from .._api import Mailbox, session_of
from .._core import files, ids
from .._core.errors import MailboxError
from .._core.session import Session


def _quiet_session() -> Session:
    return session_of(Mailbox(on_warning=lambda _: None))


def agent_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from .._core import roster

    try:
        names = [agent.name for agent in roster.known_agents(_quiet_session())]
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
