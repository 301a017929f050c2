"""What a workspace leaves behind when it takes another name or another exchange."""

from __future__ import annotations

import shlex

from ainbox._core.context import Context
from ainbox._core.exchange import presence
from ainbox._core.mail.inbox import Inbox
from ainbox._core.mail.sync import pull


def identity(context: Context) -> tuple[str, str] | None:
    """The name and the exchange, or None if a setting is bad. Call it before the settings change."""
    with context.ignoring_errors():
        return context.agent, context.settings.shared_root.value
    return None


def leave_exchange(former: Context) -> None:
    """Pull the waiting mail first, or it would stay in the former exchange for ever."""
    with former.warn_on_error("Mail may still wait in the former exchange"):
        pull(former)
    presence.leave(former)


def leave_name(former: Context) -> None:
    """It pulls nothing: another workspace may use the same name, and the waiting mail may be its own."""
    with former.ignoring_errors():
        if unread := len(Inbox(former).names()):
            reading = f"mailbox read --all --as {shlex.quote(former.agent)}"
            former.warn(f"{unread} unread here for the former name. `{reading}` shows that.")
    presence.leave(former)
