"""The run commands: for the team, its tasks, their checkpoints, and messages."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli.bodies import body_options
from ainbox._core.errors import InvalidValueError

from . import assignments, checkpoint_text, checkpoints, leases, messages, tasks, team
from .call import Call, Data, enveloped, read_body, read_nonempty_body
from .messages import Intent
from .options import name_option, send_key_option, text_option
from .packets import packet_for
from .send import send_message
from .wait import first_available

_client_option = text_option("--client", "NAME", "The program that this agent runs in.", required=False)
_ref_option = text_option(
    "--ref", "TEXT", "Something to read; may be repeated.", required=False, multiple=True
)
_allow_option = text_option(
    "--allow", "PATH", "Something that may be changed; may be repeated.", required=False, multiple=True
)
_TASK = "The task, by its original id or a later one."
_type_option = click.option("--type", type=click.Choice(messages.TYPES), required=True, help="What it is.")
_token_option = text_option("--lease-token", "TOKEN", "From `claim`.")
_seconds_option = click.option(
    "--lease-seconds",
    type=click.IntRange(1, leases.LONGEST_SECONDS),
    default=120,
    metavar="N",
    help="From now. Default: 120.",
)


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
    text = read_nonempty_body(call, body, body_file, "task")
    with call.member() as member:
        task = assignments.assign(member, send_key, to, text, assignments.scope_of(ref, allow))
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
    acceptor = assignments.Acceptor(call.host_session, call.workspace) if call.host_session else None
    with call.member() as member:
        message, receipt, is_repeat = assignments.accept(member, id, lease_token, acceptor)
    if is_repeat and receipt:
        when = assignments.accepted_ago(message)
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
@text_option("--task", "ID", _TASK)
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
    note = read_body(call, body, body_file) if has_note else ""
    if len(note) > assignments.LONGEST_PART:
        raise InvalidValueError("The note is longer than 65,536 characters", "Name a file with --ref.")
    with call.member() as member:
        assignment, stop = assignments.hand_off(
            member, send_key, task, to, note, assignments.scope_of(ref, allow)
        )
        call.remember(member, to)
        return {"message": assignment, "stop_message": stop, "packet": packet_for(member, assignment.id)}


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
    written = read_nonempty_body(call, body, body_file, "checkpoint")
    notes = checkpoint_text.complete(written, checkpoint_text.git_state(call.workspace))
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


@click.command()
@name_option("--to", "A member of the run.")
@_type_option
@send_key_option
@text_option("--thread", "ID", "Write in this thread, not a new one.", required=False)
@body_options
@enveloped
def send(
    call: Call, to: str, type: str, send_key: str, thread: str | None, body: str | None, body_file: str | None
) -> Data:
    intent = Intent(to, type, read_body(call, body, body_file, exact=True), thread=thread)
    return _send(call, send_key, intent)


@click.command()
@name_option("--to", "The sender of that message.")
@text_option("--reply-to", "ID", "A message that you got.")
@_type_option
@send_key_option
@body_options
@enveloped
def reply(
    call: Call, to: str, reply_to: str, type: str, send_key: str, body: str | None, body_file: str | None
) -> Data:
    """Answer a message in its thread. Questions and the result reply to your task."""
    intent = Intent(to, type, read_body(call, body, body_file, exact=True), reply_to=reply_to)
    return _send(call, send_key, intent)


def _send(call: Call, key: str, intent: Intent) -> Data:
    with call.member() as member:
        message = send_message(member, key, intent)
        call.remember(member, intent.recipient)
    return {"message": message}


@click.command()
@click.option("--limit", type=click.IntRange(1, 100), default=20, metavar="N", help="Default: 20.")
@enveloped
def inbox(call: Call, limit: int) -> Data:
    """List available messages: a handoff first, then the oldest. Nothing is reserved."""
    with call.member() as member, member.reading():
        available = leases.available(member, limit)
    if not available:
        call.point_to_next()
    return {"messages": available}


@click.command()
@click.option("--timeout", type=click.IntRange(1, 30), required=True, metavar="SECONDS", help="Then exit 5.")
@enveloped
def wait(call: Call, timeout: int) -> Data:
    """Wait until a message is available, and print it. Nothing is reserved."""
    with call.member() as member:
        return {"message": first_available(context_of(call.invocation.mailbox), member, timeout)}


@click.command()
@text_option("--id", "ID", "This message, not the first available.", required=False)
@_seconds_option
@enveloped
def claim(call: Call, id: str | None, lease_seconds: int) -> Data:
    """Take a message under a lease. Unless it is acked in time, it becomes available again."""
    with call.member() as member:
        claimed = leases.claim(member, id, lease_seconds)
    if not claimed:
        call.point_to_next()
    return {"message": claimed}


@click.command()
@text_option("--id", "ID", "The claimed message.")
@_token_option
@_seconds_option
@enveloped
def renew(call: Call, id: str, lease_token: str, lease_seconds: int) -> Data:
    """Extend a lease that has not run out. The token stays the same."""
    with call.member() as member:
        return {"message": leases.renew(member, id, lease_token, lease_seconds)}


@click.command()
@text_option("--id", "ID", "The claimed message.")
@_token_option
@enveloped
def ack(call: Call, id: str, lease_token: str) -> Data:
    """Confirm a claimed message. That means accepted, not finished."""
    with call.member() as member:
        return {"message": leases.ack(member, id, lease_token)}


@click.command()
@text_option("--id", "ID", "A message that you sent or got.", required=False)
@enveloped
def status(call: Call, id: str | None) -> Data:
    with call.member() as member, member.reading():
        return {"counts": leases.counts(member)} if id is None else {"message": messages.own(member, id)}


@click.command("history")
@text_option("--thread", "ID", "Only this thread.", required=False)
@click.option(
    "--limit", type=click.IntRange(min=1), default=100, metavar="N", help="The latest N. Default: 100."
)
@enveloped
def show_history(call: Call, thread: str | None, limit: int) -> Data:
    """Show messages in the order sent, acked ones too.

    The lead sees all. A teammate sees its own, and the threads of its tasks.
    """
    with call.member() as member, member.reading():
        return messages.history(member, thread, limit)._asdict()
