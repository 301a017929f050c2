"""What a workspace leaves behind when it takes another name or another exchange."""

from __future__ import annotations

import shlex

from ainbox._core import presence
from ainbox._core.context import Session


def identity(session: Session) -> tuple[str, str] | None:
    """Settings are read when first needed, so ask before they change. None if they need mending."""
    with session.aside():
        return session.agent, session.settings.shared_root.value
    return None


def leave_exchange(former: Session) -> None:
    """Mail in the exchange that the agent is leaving would otherwise wait there for ever."""
    from ainbox._core.mail.sync import pull

    with former.carrying_on("Mail may still wait in the former exchange"):
        pull(former)
    presence.leave(former)


def leave_name(former: Session) -> None:
    """Nothing is pulled, since the name may be given up because another workspace has it too."""
    from ainbox._core.mail.inbox import Inbox

    with former.aside():
        if unread := len(Inbox(former).names()):
            reading = f"mailbox read --all --as {shlex.quote(former.agent)}"
            former.warn(f"{unread} unread here for the former name. `{reading}` shows that.")
    presence.leave(former)
