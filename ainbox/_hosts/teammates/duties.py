"""What is worth a teammate's turn, what it owes to others, and telling them that it has not delivered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.config import allowlist
from ainbox._core.errors import MailboxError, NotFoundError
from ainbox._core.exchange import presence, questions
from ainbox._core.mail import lookup, no_answer, send, sync
from ainbox._core.mail.compose import compose
from ainbox._core.message.model import AUTOMATIC_SENDERS, SEALED_SUBJECT, Message
from ainbox._core.notices import Notice, author_of, quoted
from ainbox._core.shown import mail_key
from ainbox._core.system.text import clip
from ainbox._plugins.status import Task, TeammateStatus, Wait

from .records import Teammate

_WORDS_LENGTH = 1500
_REPORT = "AInbox reports for"


class Duty(NamedTuple):
    key: str
    """The same for as long as the same thing is owed. For a question, that of its notice."""
    waiter: str
    what: str
    """Completes "has not"."""
    id: str
    question: Message | None = None
    is_ready_task: bool = False


def worth_a_turn(mailbox: Mailbox, teammate: Teammate, notices: Iterable[Notice]) -> set[str]:
    """The keys of those notices. The others wait for a turn that has another cause."""
    is_admitted = allowlist.admission(context_of(mailbox).warn_once)

    def is_worth_it(notice: Notice) -> bool:
        author = author_of(notice)
        is_order_to_stop = (notice.kind, notice.rank) == ("task", "urgent")
        is_others_outcome = notice.sender in AUTOMATIC_SENDERS and notice.rank == "normal" and author
        is_heard = author == teammate.starter or is_admitted(author)
        return is_heard and not (is_order_to_stop or is_others_outcome or notice.kind == "gate")

    return {notice.key for notice in notices if is_worth_it(notice)}


def owed(mailbox: Mailbox) -> list[Duty]:
    return [*_questions(mailbox), *_tasks(mailbox)]


def of_other_features(mailbox: Mailbox) -> Iterator[Duty]:
    """Votes, files and whatever else `status` shows. That goes by names, so a namesake's would count too."""
    if len(presence.of(context_of(mailbox), mailbox.agent).living_places) == 1:
        for wait in mailbox._plugins.ask("ainbox_status", (Wait, Task, TeammateStatus), mailbox=mailbox):
            if isinstance(wait, Wait) and wait.on == mailbox.agent:
                yield Duty(f"{wait.kind}:{wait.id}", wait.waiter, f"given you {wait.what}", wait.id)


def is_report(notice: Notice) -> bool:
    """Or it may be one, being sealed."""
    return notice.preview.startswith(_REPORT) or notice.summary == SEALED_SUBJECT


def _questions(mailbox: Mailbox) -> Iterator[Duty]:
    context = context_of(mailbox)
    folders = (context.workspace.inbox, context.workspace.archive)
    for question in questions.unanswered(context.exchange):
        if question.to == mailbox.agent:
            with suppress(NotFoundError):  # It is a namesake's, or has yet to be pulled.
                message = lookup.find(context, question.id, folders, whole=True).message
                yield Duty(
                    mail_key(message.id), question.asker, f"answered {message.id}", message.id, message
                )


def _tasks(mailbox: Mailbox) -> Iterator[Duty]:
    """Its reviews and active tasks, and while no task is active, the next one that is meant for it."""
    try:
        tasks = mailbox.tasks.list()
    except MailboxError:  # As under `require_signed`.
        return
    own = [task for task in tasks if task.owner == mailbox.agent]
    for task in tasks:
        round_key = f"{task.state}:{task.id}:{task.result.number if task.result else 0}"
        title = f"the task {quoted(task.title, 100)} ({task.id})"
        if task.state == "review" and task.reviewer == mailbox.agent:
            for waiter in dict.fromkeys(filter(None, (task.creator, task.owner))):
                yield Duty(round_key, waiter, f"reviewed {title}", task.id)
        elif task.state == "active" and task in own:
            yield Duty(round_key, task.creator, f"finished {title}", task.id)
    ready = [task for task in own if task.state == "ready"]
    if ready and all(task.state != "active" for task in own):
        held = mailbox.reservations.list() if any(task.files for task in ready) else []
        patterns = [one.pattern for one in held if one.holder != mailbox.agent]
        for task in sorted(ready, key=lambda task: task.priority):
            if not any(mailbox.reservations.overlap(a, b) for a in task.files for b in patterns):
                what = f"taken the task {quoted(task.title, 100)} ({task.id})"
                yield Duty(f"ready:{task.id}", task.creator, what, task.id, is_ready_task=True)
                return


def tell_waiters(mailbox: Mailbox, teammate: Teammate, duties: Iterable[Duty]) -> None:
    context = context_of(mailbox)
    cause = f"{teammate.why or 'its turn has ended'}. {teammate.next_step}".strip()
    words = quoted(teammate.last_words, _WORDS_LENGTH) if teammate.last_words else "none"
    for duty in duties:
        if duty.waiter == teammate.name:
            continue
        letter = compose(
            duty.waiter,
            clip(f"{teammate.name} has not {duty.what}", 200),
            f"{_REPORT} {teammate.name}: {cause}\nIts last words: {words}",
            correlation_id=no_answer.thread_for(duty.id),
            encrypt=bool(duty.question and duty.question.encrypted),
        )
        if duty.question:
            letter = letter.aimed_at({duty.waiter: [duty.question._route.origin]})
        with context.warn_on_error(f"{duty.waiter} was not told"):
            send.queue(context, letter)
    sync.push_if_possible(context)
