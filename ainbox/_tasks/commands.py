"""`task` and its subcommands."""

from __future__ import annotations

import os
from typing import Any

import click

from ainbox import Invocation
from ainbox.plugin import read_body, read_text

from . import actions, listing, wording
from .actions import Found
from .drafts import Draft
from .json_views import task_json

_id_option = click.option(
    "--id", required=True, metavar="ID", help="The task's key, its id, or the start of that."
)
_body_option = click.option("--body", metavar="TEXT", help="The body. With -, stdin is read.")
_body_file_option = click.option("--body-file", metavar="FILE", help="Take the body from a file.")


def _json(found: Found) -> dict[str, Any]:
    return task_json(found.store, found.entry)


def _optional_body(body: str | None, body_file: str | None) -> str:
    return "" if body is None and body_file is None else read_body(body, body_file)


@click.group(invoke_without_command=True)
@click.pass_context
def task(ctx: click.Context) -> None:
    """The project's shared plan. A worker's loop is `mailbox next --take`, the work, and `task done`."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_tasks)


@task.command()
@click.option("--title", required=True, metavar="TEXT", help="What is to be done, in one line.")
@_body_option
@_body_file_option
@click.option("--key", metavar="KEY", help="A name that serves as its id. A repeat with it adds nothing.")
@click.option("--to", metavar="NAME", help="Only this agent may take it.")
@click.option("--after", multiple=True, metavar="ID", help="It waits until that task is done. Repeatable.")
@click.option("--files", multiple=True, metavar="PATTERN", help="Reserved for its owner. Repeatable.")
@click.option("--review", metavar="NAME", help="This agent must approve the result.")
@click.option("--priority", type=int, default=0, metavar="N", help="The lowest is taken first (default 0).")
@click.pass_obj
def add(invocation: Invocation, /, body: str | None, body_file: str | None, **fields: Any) -> None:
    """Add a task."""
    fields["after"] = [name for names in fields["after"] for name in names.split(",")]
    draft = Draft(body=_optional_body(body, body_file), **fields)
    (found,) = actions.add(invocation.mailbox, [draft], os.getcwd())
    invocation.show(wording.outcome(found), _json(found))


@task.command()
@click.argument("file")
@click.pass_obj
def plan(invocation: Invocation, file: str) -> None:
    """Add a YAML list of tasks, all or none. With -, stdin is read. A repeat adds only what is new.

    \b
    - {key: schema, title: Design the schema, files: [db/]}
    - {key: api, title: Build the API, after: [schema], to: bob, review: lead}

    The other fields are body and priority. Patterns start at the top of the repository.
    """
    from .plan_file import drafts_in  # YAML is slow to import.

    found = actions.add(invocation.mailbox, drafts_in(read_text(file)))
    invocation.show(wording.outcomes(found), list(map(_json, found)))


@task.command("list")
@click.option("--all", "everything", is_flag=True, help="Also all that are done or cancelled.")
@click.option("--graph", is_flag=True, help="Print a Mermaid flowchart.")
@click.pass_obj
def list_tasks(invocation: Invocation, everything: bool, graph: bool) -> None:
    """Show what is done, what is in the way, and what can start."""
    store = actions.opened(invocation.mailbox)
    current = store.read()
    entries = listing.selected(store, current, everything=everything)
    text = (
        listing.graph(current, entries)
        if graph
        else listing.text(store, current, entries, everything=everything)
    )
    invocation.show(text, [task_json(store, entry) for entry in entries])


@task.command()
@_id_option
@click.pass_obj
def show(invocation: Invocation, id: str) -> None:
    """Show one task in full."""
    found = actions.find(invocation.mailbox, id)
    invocation.show(wording.shown(found), _json(found))


@task.command()
@click.option("--id", metavar="ID", help="This task. Exits 4 if it is another's, or not ready.")
@click.pass_obj
def take(invocation: Invocation, id: str | None) -> None:
    """Take the first ready task with its files, and print it. Exits 1 if there is none."""
    with actions.taking(invocation.mailbox, id) as found:
        earlier = [task_json(found.store, one) for one in map(found.plan.get, found.entry.after) if one]
        results = [{name: one[name] for name in ("id", "key", "title", "result")} for one in earlier]
        invocation.show(wording.taken(found), _json(found) | {"after_results": results})


def _reporting(verb: str, summary: str) -> None:
    @task.command(verb, help=summary if verb == "approve" else f"{summary}\n\nWithout a body, stdin is read.")
    @_id_option
    @_body_option
    @_body_file_option
    @click.pass_obj
    def command(invocation: Invocation, id: str, body: str | None, body_file: str | None) -> None:
        text = _optional_body(body, body_file) if verb == "approve" else read_body(body, body_file)
        found = actions.report(invocation.mailbox, verb, id, text, os.getcwd())
        invocation.show(wording.after_step(verb, found), _json(found))


_reporting("note", "Save a checkpoint of your task, with the git state.")
_reporting("done", "End your task with its result. Commit first: the commit is noted.")
_reporting("fail", "Give your task up, and say why.")
_reporting("approve", "Accept the result that you are to review.")
_reporting("reject", "Send the result back to its owner, and say why.")


@task.command()
@click.option("--id", metavar="ID", help="This task. A failed one is reopened.")
@click.option("--from", "former", metavar="NAME", help="All of this agent's tasks.")
@click.option("--to", metavar="NAME", help="The new owner. Without it, anyone may take them.")
@click.pass_obj
def handoff(invocation: Invocation, id: str | None, former: str | None, to: str | None) -> None:
    """Give tasks to another agent, with their files and checkpoints."""
    found = actions.hand_off(invocation.mailbox, id, former, to)
    tasks = list(map(_json, found))
    invocation.show(wording.outcomes(found), {**tasks[0], "others": tasks[1:]} if tasks else None)


@task.command()
@_id_option
@click.pass_obj
def cancel(invocation: Invocation, id: str) -> None:
    """End a task for good. Its owner is told to stop."""
    found = actions.cancel(invocation.mailbox, id)
    invocation.show(wording.outcome(found), _json(found))
