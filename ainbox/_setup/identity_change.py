"""What a workspace leaves behind when it takes another name."""

from __future__ import annotations

import shlex

from ainbox._core.context import Context
from ainbox._core.exchange import presence
from ainbox._core.mail.inbox import Inbox


def name_of(context: Context) -> str | None:
    """None if a setting is bad. Call it before the settings change, which also pins the exchange."""
    with context.ignoring_errors():
        _ = context.settings.shared_root
        return context.agent
    return None


def leave_name(former: Context) -> None:
    """It pulls nothing: another workspace may use the same name, and the waiting mail may be its own."""
    with former.ignoring_errors():
        if unread := len(Inbox(former).names()):
            reading = f"mailbox read --all --as {shlex.quote(former.agent)}"
            former.warn(f"{unread} unread here for the former name. `{reading}` shows that.")
    presence.leave(former)
