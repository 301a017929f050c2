"""`wait` and `ask`."""

from __future__ import annotations

from functools import partial

import click

from ainbox._api import ASK_TIMEOUT, context_of
from ainbox._cli import completion, output
from ainbox._cli.bodies import body_options, read_mail_body
from ainbox._cli.invocation import Invocation
from ainbox._cli.options import timeout_option
from ainbox._core.errors import UsageError
from ainbox._core.mail import sync
from ainbox._core.mail.ask import find_question
from ainbox._core.mail.threads import reply_subject
from ainbox._core.message.model import Message, summary_json

from . import views
from .next_commands import print_next
from .send_commands import encrypt_option, send_key_option, strict_option


@click.command()
@timeout_option("Exit 5 after this long (default: never).")
@completion.agent_option("--from", "sender", help="Only from this agent.")
@click.option("--correlation-id", metavar="THREAD", help="Only in this thread.")
@click.pass_obj
def wait(
    invocation: Invocation, timeout: float | None, sender: str | None, correlation_id: str | None
) -> None:
    """Wait until matching unread mail is there, and list the oldest. It stays unread."""
    with views.pointing_to_next(invocation):
        invocation.mailbox.wait(
            timeout=timeout,
            sender=sender,
            correlation_id=correlation_id,
            handle=lambda message: invocation.show(views.one_line(message), summary_json(message)),
        )


@click.command()
@completion.agent_option("--to", multiple=True, help="Whom to ask.")
@click.option("--subject", metavar="TEXT", help="One line.")
@body_options
@timeout_option(f"Exit 5 after this long (default: {ASK_TIMEOUT:g}).", ASK_TIMEOUT)
@click.option("--id", "question_id", metavar="ID", help="Go on waiting for the answer to this question.")
@click.option("--correlation-id", metavar="THREAD", help="Ask in this thread.")
@click.option("--next", "then_next", is_flag=True, help="Go on as `next`: return with whatever comes first.")
@send_key_option
@strict_option
@encrypt_option
@click.pass_obj
def ask(
    invocation: Invocation,
    to: tuple[str, ...],
    subject: str | None,
    body: str | None,
    body_file: str | None,
    timeout: float,
    question_id: str | None,
    correlation_id: str | None,
    then_next: bool,
    send_key: str | None,
    strict: bool,
    encrypt: bool,
) -> None:
    """Send a question, wait for the reply to that very message, print it and archive it.

    After a timeout the question stays open, and --id resumes the wait.
    """
    mailbox = invocation.mailbox
    if question_id is None:
        if not to or subject is None:
            raise UsageError("`ask` needs --to and --subject, or --id", "See `mailbox ask --help`.")
        text = read_mail_body(body, body_file)
        question = mailbox._put_question(
            to, subject, text, timeout, correlation_id, send_key, strict, encrypt
        )
        if not then_next:
            # A host may end the command before its timeout, and then only this line says how to go on.
            _name(question)
        _deliver(invocation, question)
        question_id = question.id
    elif to or any(value is not None for value in (subject, body, body_file, correlation_id, send_key)):
        raise UsageError("`ask --id` resumes a wait and sends nothing", "Give only --id and --timeout.")
    if then_next:
        _go_on_as_next(invocation, find_question(context_of(mailbox), question_id), timeout)
    else:
        with views.pointing_to_next(invocation):
            mailbox.answer(question_id, timeout=timeout, handle=partial(views.show_message, invocation))


def _go_on_as_next(invocation: Invocation, question: Message, timeout: float) -> None:
    """Any later `next` brings the answer, so the question's id can wait, and is no use with the answer."""
    is_answered = False
    try:
        batch = print_next(invocation, timeout, what=f"an answer from {question.to}")
        is_answered = any(item.subject == reply_subject(question) for item in batch.items)
    finally:
        if not is_answered:
            _name(question)


def _name(question: Message) -> None:
    output.note(f"Asked as {question.id}.")


def _deliver(invocation: Invocation, question: Message) -> None:
    """It reports on stderr, since stdout is for the answer."""
    context = context_of(invocation.mailbox)
    with context.ignoring_errors():  # The wait tries again, and reports a failure.
        sync.push(context)
    if not invocation._json:
        output.note(*views.deliveries(context.workspace, [question]))
