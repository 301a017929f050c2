"""`web`."""

from __future__ import annotations

import click

from ainbox._cli.invocation import Invocation
from ainbox._core.system.extras import needing
from ainbox._core.system.text import inert_line


@click.command()
@click.option("--port", type=int, default=0, metavar="N", help="On 127.0.0.1 (default: any that is free).")
@click.pass_obj
def web(invocation: Invocation, port: int) -> None:
    """Serve a live page of the team to this machine, until Ctrl-C. It needs the extra `web`.

    On it you reply, vote and release under your own name; choose that with --as. Whoever has the
    address that is printed can do the same.
    """
    with needing("web", "The dashboard"):
        from .server import serve

    agent = invocation.mailbox.agent

    def announce(url: str) -> None:
        text = f"{url}\nYou act as {inert_line(agent)} there. Keep the address to yourself; Ctrl-C stops it."
        invocation.show(text, {"url": url, "agent_id": agent})

    serve(invocation.mailbox, port, announce)
