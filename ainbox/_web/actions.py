"""What the person can do, always under their own name. Each returns a sentence on what was done."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ainbox._api import Mailbox, context_of
from ainbox._ballots import api as ballots
from ainbox._core.errors import InvalidValueError, MailboxError, NotFoundError
from ainbox._core.exchange import questions
from ainbox._core.mail import threads
from ainbox._core.mail.compose import Letter, compose
from ainbox._core.mail.send import is_queued
from ainbox._core.mail.team_mail import Copy, TeamMail
from ainbox._core.message.model import Message, author_of, file_name, thread_of
from ainbox._core.notices import with_name
from ainbox._reservations import api as reservations
from ainbox._runs import api as run_api
from ainbox._team import api as team

from . import conversations, runs
from .ballots import is_invitation, named
from .fields import Fields

EVERYONE = "@thread"
NO_QUESTION = "-"
Action = Callable[[TeamMail, Mailbox, Fields], str]


def reply(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    """Answer the `question` that is named. A request without that field answers the agent's latest one."""
    body, to = fields.body, fields["to"]
    copies = _thread_as_shown(mail, fields)
    messages = [copy.message for copy in copies]
    others = conversations.others_in(messages, mailbox.agent)
    if not others or to not in (*others, EVERYONE):
        raise InvalidValueError("That agent is not in this thread", "Choose one who is.")
    asked = {question.id: question for question in questions.unanswered(context_of(mailbox).exchange)}
    answered = _replied_to(messages, to, fields["question"], asked)
    recipients = others if to == EVERYONE else [to]
    is_sealed = any(message.encrypted for message in messages)
    letter = compose(
        recipients,
        threads.reply_subject(answered or messages[0]),
        body,
        correlation_id=fields["thread"],
        in_reply_to=answered.id if answered else None,
        audience_of=mailbox._audience,
        encrypt=is_sealed,
    )
    meant = [answered] if answered and to != EVERYONE else messages
    sent = send(mailbox, letter.aimed_at(threads.addresses_in(context_of(mailbox), meant)), fields)
    if answered and answered.id in asked:
        team.tell_asked(context_of(mailbox), asked[answered.id], body, replace(answered, encrypted=is_sealed))
    _mark_read(mailbox, copies)
    to = ", ".join(recipients)
    return queued_note(mailbox, sent, to) or f"Sent to {to}."


def send(mailbox: Mailbox, letter: Letter, fields: Fields) -> list[Message]:
    mailbox._check_recipients(letter, strict=False)
    return mailbox._queue(letter, fields.send_key, now=True)


def queued_note(mailbox: Mailbox, messages: Sequence[Message], to: str) -> str:
    """Empty if all have left. Showing the page pushes nothing, so the person must know."""
    context = context_of(mailbox)
    if not any(is_queued(context.workspace, message) for message in messages):
        return ""
    return f"Queued for {to}; `{with_name('mailbox sync', context.given_name)}` delivers it."


def _replied_to(
    messages: Sequence[Message], to: str, question: str, asked: Collection[str]
) -> Message | None:
    theirs = [message for message in reversed(messages) if author_of(message) == to]
    letters = [message for message in theirs if message.id not in asked]
    if to == EVERYONE:
        # A message that replies to nothing would pass for the answer to a question that began the thread.
        is_ambiguous = thread_of(messages[0]) in asked
        return next((one for one in reversed(messages) if is_ambiguous and one.id not in asked), None)
    if question == NO_QUESTION:
        return next(iter(letters), None)
    found = [one for one in theirs if one.id in asked and question in ("", one.id)]
    if question and not found:
        raise NotFoundError("That question is no longer open", "Choose again what to reply to.")
    return next(iter(found or letters), None)


def answer(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    """Answer an open question, even one that was put to another agent."""
    body, unanswered = fields.body, questions.unanswered(context_of(mailbox).exchange)
    question = next((one for one in unanswered if one.id == fields["id"]), None)
    if question is None:
        raise NotFoundError("That question is no longer open", "You can still reply in its thread.")
    mail.refresh()
    copy = mail.message(question.thread, question.id)
    sent = team.step_in(context_of(mailbox), question.id, body, copy.message if copy else None)
    _mark_read(mailbox, [copy] if copy else [])
    return queued_note(mailbox, [sent], question.asker) or f"Answered {question.asker}."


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
    current = ballots.show(mailbox, kind, fields["id"])
    fields.check_shown(f"That {kind}", {**current[kind], "status": "open"})  # `vote` says if it has ended.
    for earlier in current["votes"].get("responses", ()):
        if (earlier["voter"], earlier["vote"]) == (mailbox.agent, fields["choice"]):
            reason = reason or earlier["reason"]
    terms = ballots.vote(mailbox, kind, fields["id"], fields["choice"], reason=reason)[kind]
    mail.refresh()
    copies = mail.thread(f"{kind}:{terms['id']}", conversations.LONGEST_THREAD)
    _mark_read(mailbox, [copy for copy in copies if is_invitation(copy.message, kind, terms)])
    return f"You voted “{fields['choice']}” on {named(kind, terms)}. The {kind} is {terms['status']}."


def release(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    meant = (fields["repository"], fields["holder"], fields["pattern"])
    for one in reservations.reservations(mailbox):
        if (one.repository, one.holder, one.pattern) == meant:
            fields.check_shown("That reservation", one.since, one.reason, one.shared)
    freed = reservations.release(mailbox, *meant)
    return f"Released {freed.pattern}" + (
        "." if freed.holder == mailbox.agent else f", and told {freed.holder}."
    )


def _thread_as_shown(mail: TeamMail, fields: Fields) -> list[Copy]:
    """The thread up to the message `last`, since what came later has not been seen."""
    mail.refresh()
    copies = mail.thread(fields["thread"], conversations.LONGEST_THREAD, until=fields["last"])
    if not (last := next((copy.message for copy in copies if copy.message.id == fields["last"]), None)):
        raise NotFoundError("That thread has changed", "Look at it again.")
    return [copy for copy in copies if file_name(copy.message) <= file_name(last)]


def _mark_read(mailbox: Mailbox, copies: Sequence[Copy]) -> None:
    for copy in copies:
        if copy.is_for_me:
            with context_of(mailbox).warn_on_error(f"{copy.message.id} is still unread"):
                mailbox.archive(copy.message.id)


ACTIONS: dict[str, Action] = {
    action.__name__: action for action in (reply, answer, answer_in_run, mark_read, vote, release)
}
