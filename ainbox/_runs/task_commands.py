"""`assign`, `packet`, `accept`, `tasks` and `handoff`."""

from __future__ import annotations

import click

from ainbox._cli.bodies import body_options
from ainbox._core.errors import InvalidValueError

from . import assigning, bodies, handoffs, scope, tasks
from .call import Call, Data, enveloped
from .packets import packet_for
from .values import name_option, send_key_option, text_option

_ref_option = text_option(
    "--ref", "TEXT", "Something to read; may be repeated.", required=False, multiple=True
)
_allow_option = text_option(
    "--allow", "PATH", "Something that may be changed; may be repeated.", required=False, multiple=True
)


@click.command()
@name_option("--to", "The teammate; it is registered if need be.")
@send_key_option
@_ref_option
@_allow_option
@body_options
@enveloped
def assign(
    call: Call,
    to: str,
    send_key: str,
    ref: list[str],
    allow: list[str],
    body: str | None,
    body_file: str | None,
) -> Data:
    """Give a task, as the lead. Start the teammate with the text in `data.packet.prompt`."""
    text = bodies.read_filled(call, body, body_file, "task")
    with call.member() as member:
        task = assigning.assign(member, send_key, to, text, scope.of(ref, allow))
        call.remember(member, to)
        return {"message": task, "packet": packet_for(member, task.id)}


@click.command()
@text_option("--id", "ID", "The task.")
@enveloped
def packet(call: Call, id: str) -> Data:
    with call.member() as member:
        return {"packet": packet_for(member, id)}


@click.command()
@text_option("--id", "ID", "A task, or any other message for you.")
@text_option("--lease-token", "TOKEN", "Only if you have claimed it already.", required=False)
@enveloped
def accept(call: Call, id: str, lease_token: str | None) -> Data:
    """Claim, send the receipt and ack, in one step that is safe to repeat. Only a task gets a receipt."""
    taker = assigning.Taker(call.host_session, call.workspace) if call.host_session else None
    with call.member() as member:
        message, receipt, is_repeat = assigning.accept(member, id, lease_token, taker)
    if is_repeat and receipt:
        when = assigning.accepted_ago(message)
        call.invocation.warn(
            f"{member.agent!r} first accepted this task {when}. If that was not you, ask the lead."
        )
    return {"message": message, "receipt": receipt}


@click.command("tasks")
@click.option("--open", "only_open", is_flag=True, help="Leave out those that are done or reassigned.")
@enveloped
def list_tasks(call: Call, only_open: bool) -> Data:
    """List tasks, with owner and state: assigned, accepted, blocked, done or reassigned.

    `quiet_seconds` is how long the owner of an open task has done nothing in this run.
    """
    with call.member() as member, member.reading():
        listed = [task for task in tasks.listed(member) if task.is_open or not only_open]
        now = member.db.now
    return {"tasks": [{**task._asdict(), "quiet_seconds": task.quiet_seconds(now)} for task in listed]}


@click.command()
@text_option("--task", "ID", "The task, by its original id or a later one.")
@name_option("--to", "The successor; it is registered if need be.")
@send_key_option
@_ref_option
@_allow_option
@click.option("--body", metavar="TEXT", help="A note for the successor; - reads stdin.")
@click.option("--body-file", metavar="FILE", help="Take the note from a file.")
@enveloped
def handoff(
    call: Call,
    task: str,
    to: str,
    send_key: str,
    ref: list[str],
    allow: list[str],
    body: str | None,
    body_file: str | None,
) -> Data:
    """Move a task to a successor, as the lead. Start it with the text in `data.packet.prompt`.

    The old owner is told to stop, and its results and checkpoints for the task are refused from now on.
    """
    has_note = call.body or body is not None or body_file is not None
    note = bodies.read(call, body, body_file) if has_note else ""
    if len(note) > handoffs.LONGEST_PART:
        raise InvalidValueError("The note is longer than 65,536 characters", "Name a file with --ref.")
    with call.member() as member:
        assignment, stop = handoffs.hand_off(member, send_key, task, to, note, scope.of(ref, allow))
        call.remember(member, to)
        return {"message": assignment, "stop_message": stop, "packet": packet_for(member, assignment.id)}
