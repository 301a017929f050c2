"""`run-create`, `register` and `run-close`."""

from __future__ import annotations

import click

from . import tasks, team
from .call import Call, Data, enveloped
from .values import name_option, text_option

_client_option = text_option("--client", "NAME", "The program that this agent runs in.", required=False)


@click.command("run-create")
@text_option("--label", "TEXT", "What the run is for.")
@_client_option
@enveloped
def create(call: Call, label: str, client: str | None) -> Data:
    """Start a run, as its lead. This is the only command that creates the database."""
    with call.member(create=True) as member:
        run, membership = team.create(member, label, client)
    return {"run": run, "membership": membership}


@click.command()
@click.option("--role", type=click.Choice(["lead", "teammate"]), required=True, help="It cannot change.")
@name_option("--lead", "The run's lead; a teammate must name it.", required=False)
@_client_option
@enveloped
def register(call: Call, role: str, lead: str | None, client: str | None) -> Data:
    """Join a run. `assign` and `handoff` do this for their recipient."""
    team.check_role(role, lead)
    with call.member() as member:
        return {"membership": team.register(member, role, lead, client)}


@click.command("run-close")
@enveloped
def close(call: Call) -> Data:
    """End a run, as its lead, and list the tasks that were left open.

    Nothing more can be sent, and its notices end. What was sent can still be claimed and read.
    """
    with call.member() as member:
        closed_at = team.close(member)
        with member.reading():
            unfinished = [task for task in tasks.listed(member) if task.is_open]
            return {"run": team.find_run(member), "closed_at": closed_at, "open_tasks": unfinished}
