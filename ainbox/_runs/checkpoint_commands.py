"""`checkpoint save`, `show` and `list`."""

from __future__ import annotations

import click

from ainbox._cli.bodies import body_options

from . import bodies, checkpoint_text, checkpoints, git_state
from .call import Call, Data, enveloped
from .values import text_option

_TASK = "The task, by its original id or a later one."


@click.group(no_args_is_help=False)
def checkpoint() -> None:
    pass


@checkpoint.command()
@text_option("--task", "ID", _TASK)
@body_options
@enveloped
def save(call: Call, task: str, body: str | None, body_file: str | None) -> Data:
    """Store the next checkpoint of your task, and tell the lead.

    Write markdown with the headings Decisions, Progress, Next action, Artifacts, Code state, Tests,
    Dead ends and Blockers. The git state of your workspace is added.
    """
    written = bodies.read_filled(call, body, body_file, "checkpoint")
    notes = checkpoint_text.complete(written, git_state.describe(call.workspace))
    with call.member() as member:
        return {"checkpoint": checkpoints.save(member, task, notes.text), "missing_sections": notes.missing}


@checkpoint.command()
@text_option("--task", "ID", _TASK)
@click.option("--version", type=click.IntRange(1, 2**31 - 1), metavar="N", help="Default: the latest.")
@enveloped
def show(call: Call, task: str, version: int | None) -> Data:
    """Print a checkpoint."""
    with call.member() as member:
        found, text = checkpoints.show(member, task, version)
    return {"checkpoint": {**found._asdict(), "body": text}}


@checkpoint.command("list")
@text_option("--task", "ID", "Only those of this task.", required=False)
@enveloped
def list_checkpoints(call: Call, task: str | None) -> Data:
    """List checkpoints, oldest first."""
    with call.member() as member:
        return {"checkpoints": checkpoints.listed(member, task)}
