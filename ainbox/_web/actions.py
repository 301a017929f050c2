"""What the person can do, always under their own name. Each returns a sentence on what was done."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ainbox._api import Mailbox, context_of
from ainbox._ballots import api as ballots
from ainbox._core.errors import InvalidValueError, MailboxError, NotFoundError
from ainbox._core.exchange import questions
from ainbox._core.mail import threads
from ainbox._core.message.model import Message, author_of, thread_of
from ainbox._reservations import api as reservations
from ainbox._runs import api as run_api
from ainbox._team import api as team

from . import conversations, runs
from .ballots import is_invitation
from .fields import Fields as Fields
from .team_mail import Copy, TeamMail

EVERYONE = "@thread"
Action = Callable[[TeamMail, Mailbox, Fields], str]


def reply(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    """Reply to the agent's open question, or else to its latest message that the page showed."""
    body, to = fields.body, fields["to"]
    copies = _thread_as_shown(mail, fields)
    messages = [copy.message for copy in copies]
    others = conversations.others_in(messages, mailbox.agent)
    if not others or to not in (*others, EVERYONE):
        raise InvalidValueError("That agent is not in this thread", "Choose one who is.")
    asked = {question.id for question in questions.unanswered(context_of(mailbox).exchange)}
    theirs = [message for message in messages if author_of(message) == to]
    answered = max(reversed(theirs), key=lambda message: message.id in asked, default=None)
    recipients = others if to == EVERYONE else [to]
    is_sealed = any(message.encrypted for message in messages)
    _send(mailbox, recipients, answered or messages[0], body, is_answer=bool(answered), encrypt=is_sealed)
    _mark_read(mailbox, copies)
    return f"Sent to {', '.join(recipients)}."


def answer(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    """Answer an open question, even one that was put to another agent."""
    body, unanswered = fields.body, questions.unanswered(context_of(mailbox).exchange)
    question = next((one for one in unanswered if one.id == fields["id"]), None)
    if question is None:
        raise NotFoundError("That question is no longer open", "You can still reply in its thread.")
    mail.refresh()
    if copy := mail.message(question.thread, question.id):
        _send(mailbox, [question.asker], copy.message, body, is_answer=True, encrypt=copy.message.encrypted)
        _mark_read(mailbox, [copy])
    else:
        team.step_in(context_of(mailbox), question.id, body)
    return f"Answered {question.asker}."


def answer_in_run(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    body = fields.body
    for run in run_api.runs(mailbox):
        for question in run_api.open_questions(run) if runs.key_of(run) == fields["run"] else ():
            if (question.id, question.recipient_id) == (fields["id"], mailbox.agent):
                where = [f"--db={run.database}", f"--run={run.id}"]
                route = [f"--to={question.sender_id}", f"--reply-to={question.id}", "--type=answer"]
                words = [*where, "reply", *route, f"--send-key=web-{question.id}"]
                if error := run_api.execute(mailbox, words, body).get("error"):
                    raise MailboxError(error["message"])
                return f"Answered {question.sender_id}."
    raise NotFoundError("That question is no longer open", "The run's messages show what became of it.")


def mark_read(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    _mark_read(mailbox, _thread_as_shown(mail, fields))
    return "Marked as read."


def vote(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    kind, reason = fields["kind"], fields["reason"].strip()
    terms = ballots.vote(mailbox, kind, fields["id"], fields["choice"], reason=reason)[kind]
    mail.refresh()
    copies = mail.thread(f"{kind}:{terms['id']}", conversations.LONGEST_THREAD)
    _mark_read(mailbox, [copy for copy in copies if is_invitation(copy.message, kind, terms)])
    return f"You voted “{fields['choice']}”. The {kind} is {terms['status']}."


def release(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    freed = reservations.release(mailbox, fields["repository"], fields["holder"], fields["pattern"])
    return f"Released {freed.pattern}" + (
        "." if freed.holder == mailbox.agent else f", and told {freed.holder}."
    )


def _thread_as_shown(mail: TeamMail, fields: Fields) -> list[Copy]:
    """The thread up to the message `last`, since what came later has not been seen."""
    mail.refresh()
    copies = mail.thread(fields["thread"], conversations.LONGEST_THREAD)
    shown = [copy.message.id for copy in copies]
    if fields["last"] not in shown:
        raise NotFoundError("That thread has changed", "Look at it again.")
    return copies[: shown.index(fields["last"]) + 1]


def _send(
    mailbox: Mailbox, to: Sequence[str], original: Message, body: str, *, is_answer: bool, encrypt: bool
) -> None:
    mailbox.send(
        to,
        threads.reply_subject(original),
        body,
        correlation_id=thread_of(original),
        in_reply_to=original.id if is_answer else None,
        encrypt=encrypt,
        now=True,
    )


def _mark_read(mailbox: Mailbox, copies: Sequence[Copy]) -> None:
    for copy in copies:
        if copy.is_for_me:
            with context_of(mailbox).warn_on_error(f"{copy.message.id} is still unread"):
                mailbox.archive(copy.message.id)


ACTIONS: dict[str, Action] = {
    action.__name__: action for action in (reply, answer, answer_in_run, mark_read, vote, release)
}
