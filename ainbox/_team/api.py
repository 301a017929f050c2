"""The team for the features that present it.

States depend on processes and the clock as well as on records, so a live view must ask again every few
seconds.
"""

from __future__ import annotations

from ainbox._api import Mailbox, context_of
from ainbox._core.config.allowlist import Admission
from ainbox._core.errors import typed_errors
from ainbox._core.mail.inbox import Inbox
from ainbox._plugins.status import Wait

from .alerts import Alert, alerts, lasting_keys
from .brief import brief_of
from .model import Member, Problem, Status
from .questions import step_in, tell_asked
from .status import team_status as status

__all__ = [
    "Alert",
    "Member",
    "Problem",
    "Status",
    "Wait",
    "alerts",
    "brief",
    "lasting_keys",
    "status",
    "step_in",
    "tell_asked",
]


@typed_errors()
def brief(mailbox: Mailbox, limit: int, is_admitted: Admission) -> str:
    """As `mailbox brief` prints it, for a caller that has pulled, with the words of admitted agents only.

    `limit` must leave room for the headings, which take up to 1,200 characters.
    """
    return brief_of(mailbox, Inbox(context_of(mailbox)), limit, is_admitted).text()
