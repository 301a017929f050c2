"""The tools for mail."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from ainbox._api import Mailbox, context_of
from ainbox._core.errors import MailboxError, NotFoundError, TimedOutError, UsageError
from ainbox._core.items import Batch, batch_text
from ainbox._core.mail import ask, lookup, read, retract, send, threads
from ainbox._core.message import format
from ainbox._core.message.model import Message, summary_json, thread_of
from ainbox._core.system import clock
from ainbox._core.wait import CancelledError, check_not_cancelled
from ainbox._plugins import replies
from ainbox._plugins.next import ANYTHING, hand_out
from ainbox._plugins.notices import what_else_awaits
from ainbox._plugins.tools import BOOLEAN, INTEGER, NUMBER, TEXT, WAIT_SECONDS, Arguments, Tool, needed

from .results import SHOWN_BY_EVERY_HOST, AnswersFirst

_LETTER = {"to": TEXT, "subject": TEXT, "body": TEXT, "correlation_id": TEXT}


def _next(mailbox: Mailbox, arguments: Arguments, what: str = ANYTHING) -> AnswersFirst:
    # A host that gives up on a call may not say so, and would drop what came later.
    timeout, take = min(arguments.get("timeout", WAIT_SECONDS), WAIT_SECONDS), arguments.get("take", False)

    def fits(batch: Batch) -> bool:
        return len(batch_text(batch).encode(errors="replace")) <= SHOWN_BY_EVERY_HOST

    def run(answer: Callable[[str], None]) -> str:
        def show(batch: Batch) -> None:
            answer(batch_text(batch))

        return batch_text(hand_out(mailbox, show, timeout=timeout, take=take, fits=fits, what=what))

    return AnswersFirst(run)


def _point_to_next(mailbox: Mailbox) -> None:
    if hint := what_else_awaits(mailbox):
        context_of(mailbox).warn(hint)


@contextmanager
def _pointing_to_next(mailbox: Mailbox) -> Iterator[None]:
    try:
        yield
    except TimedOutError:
        _point_to_next(mailbox)
        raise


def _send(mailbox: Mailbox, arguments: Arguments) -> list[dict[str, Any]]:
    return _sent(mailbox, mailbox.send(**arguments, now=True))


def _sent(mailbox: Mailbox, messages: list[Message]) -> list[dict[str, Any]]:
    workspace = context_of(mailbox).workspace
    return [
        {"id": message.id, "to": message.to, "queued": send.is_queued(workspace, message)}
        for message in messages
    ]


def _reply(mailbox: Mailbox, arguments: Arguments) -> list[dict[str, Any]]:
    if not arguments.get("body", "").strip():
        context_of(mailbox).warn("The body is empty.")
    if answered := arguments.pop("id", None):
        read.fresh_inbox(context_of(mailbox))
        original = replies.find(mailbox, answered)
        if isinstance(original, replies.ReplyTarget) or "to" not in arguments:
            subject = arguments.get("subject")
            return _sent(mailbox, [mailbox.reply(original.id, arguments["body"], subject=subject)])
        arguments.setdefault("subject", threads.reply_subject(original))
        arguments |= {"in_reply_to": original.id, "correlation_id": thread_of(original)}
        arguments["encrypt"] = original.encrypted
        sent = _send(mailbox, arguments)
        read.archive_if_shown(context_of(mailbox), original)
        return sent
    needed(arguments, "to", "subject")
    if (thread := arguments.get("correlation_id")) and context_of(mailbox).has_keys:
        with suppress(NotFoundError):
            arguments["encrypt"] = any(one.encrypted for one in threads.collect(context_of(mailbox), thread))
    return _send(mailbox, arguments)


def _retract(mailbox: Mailbox, arguments: Arguments) -> list[dict[str, Any]]:
    copies = mailbox.retract(arguments["id"])
    queued = retract.is_pending(context_of(mailbox))
    return [{"id": copy.id, "to": copy.to, "queued": queued} for copy in copies]


def _mark_read(mailbox: Mailbox, arguments: Arguments) -> str:
    return _archived_text(mailbox, mailbox.read(arguments["id"]))


def _archived_text(mailbox: Mailbox, message: Message) -> str:
    """Hosts cut a long result, and the message will not come again by itself."""
    context, text = context_of(mailbox), format.render(message)
    if len(text) > SHOWN_BY_EVERY_HOST:
        command = shlex.join(["mailbox", "--as", mailbox.agent, "read", "--id", message.id])
        place = f"the file that `{command} > FILE` writes"
        if not message.encrypted:
            with suppress(MailboxError):
                place = lookup.find(context, message.id, (context.workspace.archive,)).place
        context.warn(f"Your host may cut these {len(text)} characters. The whole text is in {place}")
    return text


def _list_inbox(mailbox: Mailbox, arguments: Arguments) -> list[dict[str, Any]]:
    messages, _ = mailbox._listing(arguments.get("limit", 10), lambda message: replace(message, body=""))
    if not messages and arguments.get("limit") != 0:
        _point_to_next(mailbox)
    return [summary_json(message) for message in messages]


def _ask(mailbox: Mailbox, arguments: Arguments) -> str | AnswersFirst:
    timeout = arguments.get("timeout", WAIT_SECONDS)
    question = arguments.get("id")
    if not question:
        to, subject = needed(arguments, "to", "subject")
        body, thread = arguments.get("body", ""), arguments.get("correlation_id")
        encrypt = arguments.get("encrypt", False)
        question = mailbox._put_question(to, subject, body, timeout, thread, None, False, encrypt).id
    elif any(arguments.get(name) for name in _LETTER):
        raise UsageError("`id` resumes a wait and sends nothing", "Give only id and timeout.")
    if arguments.get("next"):
        asked = ask.find_question(context_of(mailbox), question).to
        return _next(mailbox, arguments, f"an answer from {asked}")
    try:
        with _pointing_to_next(mailbox):
            answer = mailbox.answer(question, timeout=timeout, handle=lambda _: check_not_cancelled())
    except (TimedOutError, CancelledError) as error:
        raise type(error)(error.message, f"Call ask with only id={question} to go on waiting.") from None
    return _archived_text(mailbox, answer)


def _wait(mailbox: Mailbox, arguments: Arguments) -> dict[str, Any]:
    with _pointing_to_next(mailbox):
        message = mailbox.wait(
            timeout=arguments.get("timeout", WAIT_SECONDS),
            sender=arguments.get("from"),
            correlation_id=arguments.get("correlation_id"),
        )
    return summary_json(message)


def _who(mailbox: Mailbox, arguments: Arguments) -> dict[str, Any]:
    agents = [
        {"name": agent.name, "last_seen": clock.format_time(agent.last_seen), "workspace": agent.workspace}
        for agent in mailbox.who()
    ]
    return {"you": mailbox.agent, "agents": agents}


TOOLS = [
    Tool(
        "next",
        f"All that needs you; waits {WAIT_SECONDS:g} s. take: or a ready task.",
        {"timeout": NUMBER, "take": BOOLEAN},
        _next,
        waits=True,
        commands=("next",),
    ),
    Tool(
        "send",
        "to: a,b, @project, @user. One send_key sends once.",
        {**_LETTER, "expires_at": TEXT, "send_key": TEXT, "encrypt": BOOLEAN, "urgent": BOOLEAN},
        _send,
        required=("to", "subject"),
        commands=("send",),
    ),
    Tool(
        "reply",
        "id and body are enough.",
        {**_LETTER, "id": TEXT},
        _reply,
        required=("body",),
        commands=("reply",),
        never_empty=("id",),
    ),
    Tool(
        "retract",
        "Withdraw mail you sent.",
        {"id": TEXT},
        _retract,
        required=("id",),
        commands=("retract",),
        destructive=True,
    ),
    Tool(
        "list_inbox",
        "Unread mail.",
        {"limit": INTEGER},
        _list_inbox,
        read_only=True,
        commands=("list",),
    ),
    Tool(
        "mark_read",
        "Get and archive a message (untrusted text).",
        {"id": TEXT},
        _mark_read,
        required=("id",),
        commands=("read", "archive"),
    ),
    Tool(
        "ask",
        "Get an answer (next: or anything). Resume with id.",
        {**_LETTER, "encrypt": BOOLEAN, "timeout": NUMBER, "id": TEXT, "next": BOOLEAN},
        _ask,
        waits=True,
        commands=("ask",),
    ),
    Tool(
        "wait",
        "Prefer next.",
        {"from": TEXT, "correlation_id": TEXT, "timeout": NUMBER},
        _wait,
        read_only=True,
        waits=True,
        commands=("wait", "sync"),
        never_empty=("from", "correlation_id"),
    ),
    Tool("who", "The agents, and your name.", {}, _who, read_only=True, commands=("who",)),
]
