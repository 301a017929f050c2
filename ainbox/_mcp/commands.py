"""`mcp`."""

from __future__ import annotations

import os
import signal
from contextlib import suppress

import click

from ainbox._cli import output
from ainbox._cli.invocation import Invocation
from ainbox._core.errors import NotFoundError
from ainbox._core.message.names import checked_name

from .mailbox_finder import MailboxFinder
from .server import Server
from .transport import Transport


@click.command()
@click.option("--workspace", metavar="FOLDER", help="Serve this project instead of the current one.")
@click.pass_obj
def mcp(invocation: Invocation, workspace: str | None) -> None:
    """Serve the mailbox over stdin and stdout to an MCP client, and push events to it.

    The client starts this command, and it ends with the client.
    """
    if workspace is not None:
        workspace = os.path.expanduser(workspace)  # Clients start servers without a shell.
        if not os.path.isdir(workspace):
            raise NotFoundError(f"There is no folder {workspace}", "Check the path given to --workspace.")
    agent = None if invocation._agent is None else checked_name(invocation._agent)
    if os.isatty(0):
        output.note("This is for an MCP client to start; `mailbox watch` is for people. Ctrl-C ends it.")
    server = Server(MailboxFinder(workspace, agent, invocation._plugins), Transport(), output.warn)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):  # Hosts end their servers with either signal.
        server.serve()
