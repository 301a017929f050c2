"""Waiting for mail: any that matches, or the answer to one question."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from ainbox._core.context import Context
from ainbox._core.errors import MailboxError, TimedOutError
from ainbox._core.exchange import liveness, presence, questions
from ainbox._core.message.model import Message, file_name, thread_of
from ainbox._core.notices import Triggers
from ainbox._core.system import caches
from ainbox._core.wait import Found, check_timeout, wait_until

from . import lookup, no_answer, read, send, sync, threads
from .compose import Letter
from .inbox import Inbox, Presenter
from .workspace import Workspace

_JUST_ASKED_SECONDS = 5


def _wait(
    context: Context, what: str, look: Callable[[Inbox], Found | None], timeout: float | None
) -> Found | None:
    def sync_and_look() -> Found | None:
        sync.push_if_possible(context)
        with context.deferring():
            return look(read.fresh_inbox(context))

    @cache
    def triggers() -> Triggers:
        with suppress(OSError):
            context.workspace.create()
        # The inbox is watched too, since a hook or another command may do the pulling.
        return Triggers(mail=True, paths=(context.workspace.inbox,))

    return wait_until(context, what, sync_and_look, triggers, timeout)


def first_unread(
    context: Context, sender: str | None, thread: str | None, timeout: float | None, present: Presenter
) -> Message:
    presence.announce(context)
    wanted = read.Selection(sender, thread, before=None)
    passed_over: set[str] = set()

    is_first_look = True

    def look(inbox: Inbox) -> Message | None:
        nonlocal is_first_look
        for name in inbox.names(thread):
            if name not in passed_over and (stored := inbox.load(name)):
                if wanted.matches(stored.message):
                    present(stored.message)
                    return stored.message
                passed_over.add(name)
        if is_first_look:
            context.check_not_shut_out()
            is_first_look = False
        return None

    if message := _wait(context, "mail", look, timeout):
        return message
    raise TimedOutError(f"No matching mail for {context.agent} within {timeout:g} s", "Wait again, or go on.")


def put_question(context: Context, letter: Letter, send_key: str | None, timeout: float | None) -> Message:
    """Unlike other mail, a question is of no use queued, so none is stored if it cannot leave."""
    check_timeout(timeout)
    context.exchange.check_writable()
    (question,) = send.queue(context, letter._replace(fields={"reply_expected": "true"}), send_key)
    return question


def find_question(context: Context, wanted: str) -> Message:
    return lookup.find(context, wanted, (context.workspace.outbox, context.workspace.sent)).message


def answer_to(context: Context, question: Message, timeout: float | None, present: Presenter) -> Message:
    resume = f"`mailbox ask --id {question.id}` resumes the wait."
    presence.announce(context)
    try:
        sync.push(context)
    except MailboxError as error:
        if send.is_queued(context.workspace, question):
            raise type(error)(error.message, f"{error.hint} The question is queued; {resume}") from None
    first_answer = _answer_finder(context, question)

    def look(inbox: Inbox) -> Message | None:
        if found := first_answer(inbox):
            return found
        try:
            presence.check_not_left(context, question.to, f"Ask another agent, or if it comes back, {resume}")
            no_answer.check(context, question, f"If it goes on, {resume}")
        except MailboxError:
            if found := first_answer(read.fresh_inbox(context)):  # It may have answered as it left.
                return found
            raise
        return None

    answer = _wait(context, "an answer", look, timeout)
    if answer is None:
        fault = f"No answer from {question.to} within {timeout:g} s"
        with context.ignoring_errors():
            if (recipient := liveness.of(presence.of(context, question.to))).state == "blocked":
                fault += f". It is {recipient.why}"
        timed_out = TimedOutError(fault, resume)
        timed_out.message_id = question.id
        raise timed_out
    return read.read_by_id(context, Inbox(context), answer.id, present)


def _answer_finder(context: Context, question: Message) -> Callable[[Inbox], Message | None]:
    """The archive counts too, whenever it has changed: the answer may have been read by then."""
    workspace = context.workspace
    searched_stamp = _stamp_before(question, workspace)

    def answers_in(folder: str) -> list[Message]:
        in_thread = threads.members(context, thread_of(question), (folder,))
        return [message for message in in_thread if questions.answers(message, question.id, question.to)]

    def first_answer(_: Inbox) -> Message | None:
        nonlocal searched_stamp
        answers = answers_in(workspace.inbox)
        if (stamp := caches.change_stamp(workspace.archive)) != searched_stamp:
            searched_stamp = stamp if caches.is_settled(stamp) else None
            answers += answers_in(workspace.archive)
        return min(answers, key=file_name, default=None)

    return first_answer


def _stamp_before(question: Message, workspace: Workspace) -> int | None:
    """The archive's, if it has not changed since the question was written, and so cannot hold the answer."""
    stamp = caches.change_stamp(workspace.archive)
    with suppress(OSError):
        written = os.stat(send.place_of(workspace, question) or "").st_mtime_ns
        # The header is too coarse to go by alone, and a copied or edited file is too new.
        is_older = stamp < written and stamp / 1e9 < question.sent_at.timestamp() + 1
        # Over a longer time, the clock may have been set back.
        if is_older and 0 <= time.time() - written / 1e9 < _JUST_ASKED_SECONDS:
            return stamp
    return None
