"""Sending, receiving and reading back the messages of a run."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli.bodies import body_options

from . import bodies, history, leases, messages, sending
from .call import Call, Data, enveloped
from .messages import Intent
from .values import name_option, send_key_option, text_option
from .wait import first_available

_type_option = click.option("--type", type=click.Choice(messages.TYPES), required=True, help="What it is.")
_token_option = text_option("--lease-token", "TOKEN", "From `claim`.")
_seconds_option = click.option(
    "--lease-seconds",
    type=click.IntRange(1, leases.LONGEST_SECONDS),
    default=120,
    metavar="N",
    help="From now. Default: 120.",
)


@click.command()
@name_option("--to", "A member of the run.")
@_type_option
@send_key_option
@text_option("--thread", "ID", "Write in this thread, not a new one.", required=False)
@body_options
@enveloped
def send(
    call: Call, to: str, type: str, send_key: str, thread: str | None, body: str | None, body_file: str | None
) -> Data:
    intent = Intent(to, type, bodies.read(call, body, body_file, exact=True), thread=thread)
    return _send(call, send_key, intent)


@click.command()
@name_option("--to", "The sender of that message.")
@text_option("--reply-to", "ID", "A message that you got.")
@_type_option
@send_key_option
@body_options
@enveloped
def reply(
    call: Call, to: str, reply_to: str, type: str, send_key: str, body: str | None, body_file: str | None
) -> Data:
    """Answer a message in its thread. Questions and the result reply to your task."""
    intent = Intent(to, type, bodies.read(call, body, body_file, exact=True), reply_to=reply_to)
    return _send(call, send_key, intent)


def _send(call: Call, key: str, intent: Intent) -> Data:
    with call.member() as member:
        message = sending.send(member, key, intent)
        call.remember(member, intent.recipient)
    return {"message": message}


@click.command()
@click.option("--limit", type=click.IntRange(1, 100), default=20, metavar="N", help="Default: 20.")
@enveloped
def inbox(call: Call, limit: int) -> Data:
    """List available messages: a handoff first, then the oldest. Nothing is reserved."""
    with call.member() as member, member.reading():
        return {"messages": leases.available(member, limit)}


@click.command()
@click.option("--timeout", type=click.IntRange(1, 30), required=True, metavar="SECONDS", help="Then exit 5.")
@enveloped
def wait(call: Call, timeout: int) -> Data:
    """Wait until a message is available, and print it. Nothing is reserved."""
    with call.member() as member:
        return {"message": first_available(context_of(call.invocation.mailbox), member, timeout)}


@click.command()
@text_option("--id", "ID", "This message, not the first available.", required=False)
@_seconds_option
@enveloped
def claim(call: Call, id: str | None, lease_seconds: int) -> Data:
    """Take a message under a lease. Unless it is acked in time, it becomes available again."""
    with call.member() as member:
        return {"message": leases.claim(member, id, lease_seconds)}


@click.command()
@text_option("--id", "ID", "The claimed message.")
@_token_option
@_seconds_option
@enveloped
def renew(call: Call, id: str, lease_token: str, lease_seconds: int) -> Data:
    """Extend a lease that has not run out. The token stays the same."""
    with call.member() as member:
        return {"message": leases.renew(member, id, lease_token, lease_seconds)}


@click.command()
@text_option("--id", "ID", "The claimed message.")
@_token_option
@enveloped
def ack(call: Call, id: str, lease_token: str) -> Data:
    """Confirm a claimed message. That means accepted, not finished."""
    with call.member() as member:
        return {"message": leases.ack(member, id, lease_token)}


@click.command()
@text_option("--id", "ID", "A message that you sent or got.", required=False)
@enveloped
def status(call: Call, id: str | None) -> Data:
    with call.member() as member, member.reading():
        return {"counts": leases.counts(member)} if id is None else {"message": messages.own(member, id)}


@click.command("history")
@text_option("--thread", "ID", "Only this thread.", required=False)
@click.option(
    "--limit", type=click.IntRange(min=1), default=100, metavar="N", help="The latest N. Default: 100."
)
@enveloped
def show_history(call: Call, thread: str | None, limit: int) -> Data:
    """Show messages in the order sent, acked ones too.

    The lead sees all. A teammate sees its own, and the threads of its tasks.
    """
    with call.member() as member:
        return history.latest(member, thread, limit)._asdict()
