"""The team for the features that present it. Failures are `MailboxError`s.

States depend on processes and the clock as well as on records, so a live view must ask again every few
seconds.
"""

from __future__ import annotations

from ainbox._api import Mailbox, context_of
from ainbox._core.config.allowlist import Admission
from ainbox._core.errors import typed_errors
from ainbox._core.mail.inbox import Inbox
from ainbox._core.message.model import Message
from ainbox._plugins.status import Task, Wait

from . import deliveries, questions
from .brief import brief_of
from .deliveries import Delivery
from .model import Member, Problem, Status
from .status import team_status
from .views import as_json

__all__ = [
    "Delivery",
    "Member",
    "Problem",
    "Status",
    "Task",
    "Wait",
    "as_json",
    "brief",
    "delivery",
    "status",
    "step_in",
]


@typed_errors()
def status(mailbox: Mailbox) -> Status:
    """It changes nothing. `as_json` makes of it what `mailbox status --format json` prints."""
    return team_status(mailbox)


@typed_errors()
def delivery(mailbox: Mailbox, id: str) -> Delivery:
    """What has become of a message that this agent sent."""
    return deliveries.trace(context_of(mailbox), id)


@typed_errors()
def brief(mailbox: Mailbox, limit: int, is_admitted: Admission) -> str:
    """As `mailbox brief` prints it, for a caller that has pulled, with the words of admitted agents only.

    `limit` must leave room for the headings, which take up to 1,200 characters.
    """
    return brief_of(mailbox, Inbox(context_of(mailbox)), limit, is_admitted).text()


@typed_errors()
def step_in(mailbox: Mailbox, id: str, body: str) -> Message:
    """Answer the `Wait` of the kind `question` that has this id, in place of the agent who was asked."""
    return questions.step_in(context_of(mailbox), id, body)
