"""`send`, `reply` and `retract`."""

from __future__ import annotations

import click

from ainbox._api import context_of, person_mailbox
from ainbox._cli import completion, output
from ainbox._cli.bodies import body_options, read_body, read_file, read_mail_body, warn_if_empty
from ainbox._cli.invocation import Invocation
from ainbox._cli.progress import showing_progress
from ainbox._core.config import host_sessions
from ainbox._core.errors import InvalidValueError, UsageError
from ainbox._core.mail import sync
from ainbox._core.mail.compose import subject_from
from ainbox._core.mail.send import is_queued, place_of
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.model import Message, is_expired, is_urgent, summary_json
from ainbox._core.message.names import PERSON
from ainbox._core.system.text import counted, inert_line

from . import drafts, views
from .batch import queue_batch

_QUEUED = "Queued; `mailbox sync` delivers it (--now saves that call)."

expires_at_option = click.option(
    "--expires-at", metavar="WHEN", help="Give it up unread after a time (ISO 8601) or a duration (30m)."
)
send_key_option = click.option(
    "--send-key", metavar="KEY", help="Make a retry safe: the same key and input send only once."
)
strict_option = click.option("--strict", is_flag=True, help="Refuse a name that no agent has used yet.")
encrypt_option = click.option(
    "--encrypt", is_flag=True, help="Seal subject and body for the recipient's key."
)


@click.command()
@completion.agent_option(
    "--to",
    multiple=True,
    help="A name, @project, @all, @user or @GROUP. Repeat it, or separate them with commas.",
)
@click.option("--subject", metavar="TEXT", help="One line.")
@body_options
@click.option("--now", is_flag=True, help="Deliver at once, without a `sync`.")
@click.option("--urgent", is_flag=True, help="Deliver at once, to be shown before other mail.")
@click.option("--correlation-id", metavar="THREAD", help="Any name that ties messages into a thread.")
@expires_at_option
@send_key_option
@click.option("--draft", metavar="FILE", help="Send a markdown file with a header; options override it.")
@click.option(
    "--batch",
    metavar="FILE",
    help="Send one message per JSON line (- is stdin), all or none; options are defaults.",
)
@strict_option
@encrypt_option
@click.pass_obj
def send(
    invocation: Invocation,
    to: tuple[str, ...],
    subject: str | None,
    body: str | None,
    body_file: str | None,
    now: bool,
    urgent: bool,
    correlation_id: str | None,
    expires_at: str | None,
    send_key: str | None,
    draft: str | None,
    batch: str | None,
    strict: bool,
    encrypt: bool,
) -> None:
    """Write to one or more agents; each gets a message of its own.

    It waits in the outbox for the next `sync`, unless you give --now or set auto_sync. Pass code
    through stdin or --body-file, where the shell cannot change it.
    """
    mailbox = invocation.mailbox
    if batch is not None:
        if draft is not None or body_file is not None or body == "-":
            raise UsageError(
                "--batch takes no --draft, --body-file or --body -", "Put each body in its line."
            )
        defaults = {"to": to or None, "subject": subject, "body": body, "correlation_id": correlation_id}
        defaults |= {"expires_at": expires_at, "send_key": send_key}
        switches = {"strict": strict, "encrypt": encrypt, "urgent": urgent}
        _send_batch(invocation, read_file(batch), {**defaults, **switches}, now=now)
        return
    drafted = None
    if draft is not None:
        drafted = drafts.read(context_of(mailbox), draft)
        to = to or tuple(drafted.to)
        subject = drafted.subject if subject is None else subject
        correlation_id = correlation_id or drafted.correlation_id
        expires_at = expires_at or drafted.expires_at
        encrypt = encrypt or drafted.encrypt
        urgent = urgent or drafted.urgent
    if not to or subject is None:
        missing = "subject" if to else "to"
        if drafted:
            raise InvalidValueError(f"{draft} has no `{missing}:` line", f"Add one, or give --{missing}.")
        raise UsageError(f"Missing option '--{missing}'", "See `mailbox send --help`.")
    if drafted and body is None and body_file is None:
        warn_if_empty(text := drafted.body)
    else:
        text = read_mail_body(body, body_file)
    messages = mailbox.send(
        to,
        subject,
        text,
        correlation_id=correlation_id,
        expires_at=expires_at,
        in_reply_to=drafted.in_reply_to if drafted else None,
        fields=drafted.fields if drafted else None,
        send_key=send_key,
        strict=strict,
        now=now,
        encrypt=encrypt,
        urgent=urgent,
    )
    tried_to_push = now or urgent or context_of(mailbox).settings.auto_sync
    if _show_created(invocation, messages) and not tried_to_push and not invocation._json:
        output.note(_QUEUED)


def _send_batch(invocation: Invocation, text: str, defaults: dict[str, object], *, now: bool) -> None:
    mailbox = invocation.mailbox
    context = context_of(mailbox)
    now = context.settings.auto_sync or now
    with showing_progress(context):
        messages = queue_batch(mailbox, text, defaults)
        if now := now or any(map(is_urgent, messages)):
            sync.push_if_possible(context)
    summary = f"Batch complete: {counted(len(messages), 'message')}"
    if _show_created(invocation, messages, summary) and not now and not invocation._json:
        output.note(_QUEUED)


@click.command()
@completion.agent_option("--to", multiple=True, required=True, help="A name, @project, @all or @GROUP.")
@click.option("--subject", metavar="TEXT", help="One line (default: the start of the body).")
@body_options
@click.option("--urgent", is_flag=True, help="To be shown before other mail.")
@encrypt_option
@click.pass_obj
def tell(
    invocation: Invocation,
    to: tuple[str, ...],
    subject: str | None,
    body: str | None,
    body_file: str | None,
    urgent: bool,
    encrypt: bool,
) -> None:
    """Write as the person in charge, from any folder, and deliver at once. No agent can run this.

    Agents are shown that it comes from you. `mailbox next --as @user` prints their answers.
    """
    if host_sessions.is_inside_one():
        raise InvalidValueError(
            "`tell` is for the person in charge, and this is an agent's session",
            "An agent uses `mailbox send`. The person runs `tell` in a terminal outside the agent's host.",
        )
    mailbox = person_mailbox(invocation.mailbox)
    if invocation._agent not in (None, PERSON, mailbox.agent):
        invocation.warn(f"--as has no effect here: `tell` always writes as {mailbox.agent}.")
    text = read_body(body, body_file)
    if not (text + (subject or "")).strip():
        raise InvalidValueError("There is nothing to tell", "Give --body TEXT.")
    subject = subject or subject_from(text)
    messages = mailbox.send(to, subject, text, now=True, urgent=urgent, encrypt=encrypt)
    workspace = context_of(mailbox).workspace
    invocation.show("\n".join(views.deliveries(workspace, messages)), _created_json(workspace, messages))
    if any(is_queued(workspace, message) for message in messages) and not invocation._json:
        output.note(f"Queued; `mailbox sync --as {PERSON}` delivers it.")


@click.command()
@click.option(
    "--id",
    "message_id",
    metavar="ID",
    required=True,
    shell_complete=completion.unread_ids,
    help="The message to answer.",
)
@click.option("--all", "to_all", is_flag=True, help="To every other agent in the thread.")
@body_options
@click.option("--subject", metavar="TEXT", help="Instead of `Re:` and the original's.")
@expires_at_option
@send_key_option
@encrypt_option
@click.pass_obj
def reply(
    invocation: Invocation,
    message_id: str,
    to_all: bool,
    body: str | None,
    body_file: str | None,
    subject: str | None,
    expires_at: str | None,
    send_key: str | None,
    encrypt: bool,
) -> None:
    """Answer a message in its thread, and deliver the answer at once."""
    text = read_mail_body(body, body_file, is_reply=True)
    reply_with = invocation.mailbox.reply_all if to_all else invocation.mailbox.reply
    made = reply_with(
        message_id, text, subject=subject, expires_at=expires_at, send_key=send_key, encrypt=encrypt
    )
    _show_created(invocation, [made] if isinstance(made, Message) else made)


@click.command()
@click.option("--id", "message_id", metavar="ID", required=True, help="A message that you sent.")
@click.pass_obj
def retract(invocation: Invocation, message_id: str) -> None:
    """Withdraw your message from all its recipients.

    Unread, it is never shown. A recipient who has seen it is told.
    """
    from ainbox._core.mail.retract import is_pending

    copies = invocation.mailbox.retract(message_id)
    queued = is_pending(context_of(invocation.mailbox))
    names = views.listed(list(dict.fromkeys(copy.to for copy in copies)))
    text = f"Queued the retraction from {names}." if queued else f"Retracted from {names}."
    invocation.show(inert_line(text), [{**summary_json(copy), "queued": queued} for copy in copies])


def _created_json(workspace: Workspace, messages: list[Message]) -> list[dict[str, object]]:
    return [
        {**summary_json(one), "path": place_of(workspace, one), "queued": is_queued(workspace, one)}
        for one in messages
    ]


def _show_created(invocation: Invocation, messages: list[Message], summary: str = "") -> bool:
    """Returns whether any of them is still in the outbox."""
    workspace = context_of(invocation.mailbox).workspace
    if any(map(is_expired, messages)):
        invocation.warn("The expiry has already passed, so the message goes to `dlq`. Give a later one.")
    results = _created_json(workspace, messages)
    created = (inert_line(f"Message created: {result['path'] or result['id']}") for result in results)
    lines = [summary] if summary else list(created)
    invocation.show("\n".join([*lines, *views.deliveries(workspace, messages)]), results)
    return any(result["queued"] for result in results)
