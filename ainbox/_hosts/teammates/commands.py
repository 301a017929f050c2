"""`teammate` and its subcommands."""

from __future__ import annotations

from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli import output
from ainbox._cli.bodies import read_body
from ainbox._cli.invocation import Invocation

from . import records, start, stop, supervisor, terminal, views

_name_option = click.option("--name", required=True, metavar="NAME", help="The teammate's name.")


def _named(invocation: Invocation, name: str) -> records.Teammate:
    return records.named(name, context_of(invocation.mailbox).identity.project_id)


@click.group(invoke_without_command=True)
@click.pass_context
def teammate(ctx: click.Context) -> None:
    """Agents that run without a terminal. They are off until the user sets `teammates`."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_teammates)


@teammate.command("start")
@_name_option
@click.option("--host", metavar="HOST", help="What runs it, such as claude or codex.")
@click.option("--body", metavar="TEXT", help="What it is to do. With -, stdin is read.")
@click.option("--body-file", metavar="FILE", help="Take the body from a file.")
@click.option("--task", metavar="ID", help="Give it this task, or start the task's reviewer.")
@click.option("--model", metavar="MODEL", help="By default, the host's own choice.")
@click.option("--here", is_flag=True, help="Work in this folder, not in a new worktree.")
@click.pass_obj
def start_teammate(invocation: Invocation, /, body: str | None, body_file: str | None, **more: Any) -> None:
    """Start one in a worktree of its own, and return. With only --name, one that has ended goes on."""
    text = None if body is None and body_file is None else read_body(body, body_file)
    started, question = start.start(invocation.mailbox, start.Request(body=text, **more))
    invocation.show(views.started(started, question), views.as_json(started) | {"question": question})


@teammate.command("list")
@click.pass_obj
def list_teammates(invocation: Invocation) -> None:
    """Show this machine's teammates, with their states and what they have spent."""
    found = records.listed()
    invocation.show(views.listing(found), list(map(views.as_json, found)))


@teammate.command()
@_name_option
@click.pass_obj
def log(invocation: Invocation, name: str) -> None:
    """Show its turns, words, refusals and failures."""
    entries = _named(invocation, name).read_log()
    invocation.show(views.log(entries), entries)


@teammate.command("stop")
@_name_option
@click.option(
    "--remove", is_flag=True, help="Also remove its worktree and branch, unless work would be lost."
)
@click.pass_obj
def stop_teammate(invocation: Invocation, name: str, remove: bool) -> None:
    """End all its processes, and free its tasks and files."""
    start.check_may_control(context_of(invocation.mailbox))
    stopped = stop.stop(_named(invocation, name), invocation._plugins, invocation.warn, remove=remove)
    invocation.show(views.stopped(stopped, is_removed=remove), views.as_json(stopped) | {"removed": remove})


@teammate.command("open")
@_name_option
@click.pass_context
def open_teammate(ctx: click.Context, name: str) -> None:
    """Continue its session in this terminal. When you leave, it goes on by itself."""
    ctx.exit(terminal.open_session(_named(ctx.obj, name), ctx.obj._plugins, output.note))


@teammate.command(hidden=True)
@click.argument("folder")
@click.pass_obj
def supervise(invocation: Invocation, folder: str) -> None:
    """What `start` runs in the background."""
    supervisor.main(folder, invocation._plugins)
