"""How an asker learns that no answer is coming from a teammate.

The report has a thread of its own, since in the question's thread it would count as the answer.
"""

from __future__ import annotations

from ainbox._core.context import Context
from ainbox._core.errors import MailboxError
from ainbox._core.exchange import liveness, presence
from ainbox._core.message.model import Message
from ainbox._core.notices import CAUTION, quoted
from ainbox._core.system import caches

from . import read, threads
from .inbox import Inbox

SUPERVISOR = "teammate"
"""The session under which a teammate's supervisor reports its presence."""
_REPORT_LENGTH = 2500


class NoAnswerError(MailboxError):
    code = "no_answer"


def thread_for(id: str) -> str:
    return f"no-answer:{id}"


def check(context: Context, question: Message, hint: str) -> None:
    """Raises if there is a report, which is then read, or if no supervisor is left to send one."""
    record = presence.of(context, question.to)
    if all(one.token != caches.short_name(SUPERVISOR) for one in record.sessions):
        return
    if is_gone := liveness.of(record).state == "gone":
        read.fresh_inbox(context)  # It may have reported as it ended.
    for report in threads.members(context, thread_for(question.id), (context.workspace.inbox,)):
        if report.sender == question.to:
            read.read_by_id(context, Inbox(context), report.id, lambda message: None)
            text = quoted(report.body.replace('"', "'"), _REPORT_LENGTH)
            raise NoAnswerError(f"No answer from {question.to}: {text}", f"{CAUTION} {hint}")
    if is_gone:
        raise NoAnswerError(
            f"The teammate {question.to} is not running", f"`mailbox teammate list` says why. {hint}"
        )
