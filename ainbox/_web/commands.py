"""`web`."""

from __future__ import annotations

import os

import click

from ainbox._api import context_of, person_mailbox
from ainbox._cli.invocation import Invocation
from ainbox._core.config.settings import AGENT_ID
from ainbox._core.exchange import presence
from ainbox._core.system.extras import needing
from ainbox._core.system.text import inert_line


@click.command()
@click.option("--port", type=int, default=0, metavar="N", help="On 127.0.0.1 (default: any that is free).")
@click.pass_obj
def web(invocation: Invocation, port: int) -> None:
    """Serve a live page of the team to this machine, until Ctrl-C. It needs the extra `web`.

    On it you reply, vote and release as the person in charge, or as the name after --as. Whoever
    has the address that is printed can do the same.
    """
    with needing("web", "The dashboard"):
        from .server import serve

    mailbox = invocation.mailbox
    if invocation._agent is None and not os.environ.get(str(AGENT_ID.variable), "").strip():
        mailbox = person_mailbox(mailbox)
    agent, context = mailbox.agent, context_of(mailbox)

    def announce(url: str) -> None:
        if context.is_person:
            presence.announce(context)
        text = f"{url}\nYou act as {inert_line(agent)} there. Keep the address to yourself; Ctrl-C stops it."
        invocation.show(text, {"url": url, "agent_id": agent})

    serve(mailbox, port, announce)
