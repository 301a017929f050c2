"""`group`."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli import completion
from ainbox._cli.invocation import Invocation
from ainbox._core.system.text import inert_line

from . import groups


@click.group(invoke_without_command=True)
@click.pass_context
def group(ctx: click.Context) -> None:
    """Keep named lists of agents, to write to with --to @NAME. All agents on the exchange share them."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_groups)


@group.command()
@click.argument("name")
@click.argument("agents", nargs=-1, required=True, metavar="AGENT...", shell_complete=completion.agent_names)
@click.pass_obj
def add(invocation: Invocation, name: str, agents: tuple[str, ...]) -> None:
    """Add agents to a group, creating it if need be."""
    name = groups.checked_group(name)
    members = groups.add(context_of(invocation.mailbox), name, agents)
    invocation.show(_line(name, members), _json(name, members))


@group.command()
@click.argument("name")
@click.argument("agents", nargs=-1, metavar="[AGENT]...", shell_complete=completion.agent_names)
@click.pass_obj
def remove(invocation: Invocation, name: str, agents: tuple[str, ...]) -> None:
    """Take agents out of a group; with none named, delete the group."""
    context, name = context_of(invocation.mailbox), groups.checked_group(name)
    if agents:
        members = groups.remove(context, name, agents)
        invocation.show(_line(name, members), _json(name, members))
    else:
        groups.delete(context, name)
        invocation.show(inert_line(f"Group @{name} deleted"), _json(name, []))


@group.command("list")
@click.argument("name", required=False)
@click.pass_obj
def list_groups(invocation: Invocation, name: str | None) -> None:
    """List the groups and their members."""
    context = context_of(invocation.mailbox)
    if name is None:
        found = groups.every(context)
    else:
        name = groups.checked_group(name)
        found = {name: groups.members(context, name)}
    invocation.show(
        "\n".join(_line(*entry) for entry in found.items()) or "No groups",
        [_json(*entry) for entry in found.items()],
    )


def _line(name: str, members: list[str]) -> str:
    return inert_line(f"@{name}: {', '.join(members) or '(empty)'}")


def _json(name: str, members: list[str]) -> dict[str, object]:
    return {"name": name, "members": members}
