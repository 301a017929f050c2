"""`name`, `hook` and `waker`."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli.invocation import Invocation
from ainbox._core.config import host_sessions
from ainbox._core.errors import InvalidValueError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.message.names import DEAD_LETTERS, checked_name
from ainbox._core.system.text import inert_line

from . import sessions
from .hooks.main import main as run_hook
from .waking.waker import main as run_waker


@click.command()
@click.argument("new_name", metavar="[NAME]", required=False)
@click.option(
    "--force", is_flag=True, help="Take it even if another session in this folder seems to have it."
)
@click.pass_obj
def name(invocation: Invocation, new_name: str | None, force: bool) -> None:
    """Give this host session a name of its own in this workspace, or without NAME, show its name.

    An agent runs it in its shell. The name comes after --as and MAILBOX_AGENT_ID, and before the config
    files. A subagent uses --as instead.
    """
    if new_name is not None:
        new_name = _bind(invocation, new_name, force=force)
    context = context_of(invocation.mailbox)
    agent = context.settings.agent
    if new_name is not None:
        presence.announce(context)
        if agent.value != new_name:
            invocation.warn(f"{agent.source} comes before that, so the name is still {agent.value!r}.")
    invocation.show(inert_line(f"Agent ID: {agent.value}"), {"agent_id": agent.value, "source": agent.source})


def _bind(invocation: Invocation, typed: str, *, force: bool) -> str:
    new_name = checked_name(typed)
    if new_name == DEAD_LETTERS:
        raise InvalidValueError(f"{DEAD_LETTERS!r} is where expired mail goes", "Choose another name.")
    session_id = host_sessions.current()
    if session_id is None:
        raise UsageError(
            "This is not the shell of an agent's host, so there is no session to name",
            "Use --as NAME, or `mailbox config --set agent_id NAME`.",
        )
    former = context_of(invocation._mailbox_in(invocation.mailbox.workspace))
    with former.ignoring_errors():
        _ = former.agent  # It must be read before the new name is bound.
    sessions.take_name(former.workspace, session_id, new_name, force=force)
    sessions.leave_default_name(former, session_id)
    return new_name


@click.command()
@click.argument("host")
@click.argument("event")
def hook(host: str, event: str) -> None:
    """Answer a hook of an agent's host, whose JSON is on stdin: sync, and announce what is new.

    The plugins run it, as in `mailbox hook claude PostToolUse`. It consumes no mail, and exits 0 whatever
    happens.
    """
    run_hook(host, event)


@click.command()
@click.argument("host")
@click.argument("event")
def waker(host: str, event: str) -> None:
    """Wait beside an idle session, whose host's JSON is on stdin, and wake it when something new awaits it.

    The plugins run it, as in `mailbox waker claude Stop`. It exits at once unless you have run
    `mailbox config -g --set wake true`. It consumes no mail, and exits 0 whatever happens.
    """
    run_waker(host, event)
