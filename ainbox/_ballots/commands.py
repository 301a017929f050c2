"""`create-`, `list-`, `show-`, `vote-`, `close-` and `wait-` for each kind of ballot, and `gate`."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli import completion, output
from ainbox._cli.invocation import Invocation
from ainbox._cli.options import seconds, timeout_option
from ainbox._core.errors import ConflictError, InvalidValueError
from ainbox._core.system.text import clip, inert_line

from . import actions, json_views, roles, wait, wording
from .gate import checked_request
from .model import ACCEPTED, DEFAULT_SCOPE, ELECTION, MOTION, OPEN, POLL, Ballot, Kind

_LISTS = "A list flag is repeated, or given once as a JSON array or a comma-separated value."
Handler = Callable[..., None]
_id_option = click.option("--id", "ballot_id", required=True, metavar="ID", help="The whole id.")


def _create_options(participant_help: str, at_deadline: str) -> Callable[[Handler], Handler]:
    participant = completion.agent_option("--participant", multiple=True, help=participant_help)
    description = click.option("--description", default="", metavar="TEXT", help="What voters should know.")
    deadline = click.option(
        "--deadline", metavar="WHEN", help=f"A time, or a duration such as 30m; then {at_deadline}."
    )
    return lambda handler: participant(description(deadline(click.pass_obj(handler))))


@click.command(epilog=_LISTS)
@click.option("--question", required=True, metavar="TEXT", help="One line.")
@click.option("--option", metavar="TEXT", multiple=True, help="A choice. Repeated, it may hold commas.")
@_create_options("Who is asked (default: anyone may vote).", "the poll closes")
def create_poll(invocation: Invocation, question: str, option: tuple[str, ...], **common: Any) -> None:
    """Open a poll, and tell its participants."""
    choices = _items(option, "--option", may_hold_commas=True)
    _create(invocation, POLL, question, choices=choices, **common)


@click.command(epilog=_LISTS)
@click.option("--role", required=True, metavar="TEXT", help="What is to be filled.")
@completion.agent_option("--candidate", multiple=True, help="Who stands.")
@_create_options("Who is asked (default: anyone may vote).", "the election closes")
def create_election(invocation: Invocation, role: str, candidate: tuple[str, ...], **common: Any) -> None:
    """Open an election, and tell its participants. Nobody may vote for themselves."""
    _create(invocation, ELECTION, role, choices=_items(candidate, "--candidate"), **common)


@click.command(epilog=_LISTS)
@click.option("--title", required=True, metavar="TEXT", help="What a yes agrees to.")
@click.option("--scope", metavar="SCOPE", help=f"The gate that it keeps (default: {DEFAULT_SCOPE}).")
@click.option("--ref", metavar="COMMIT", help="What is reviewed; `gate --ref` asks for it.")
@click.option("--quorum", type=int, metavar="N", help="Votes needed (default: all participants).")
@click.option("--required-yes", type=int, metavar="N", help="Yes votes needed (default: the quorum).")
@click.option("--advisory", is_flag=True, help="Neither shut nor open the gate.")
@_create_options("Who votes; at least one.", "an undecided motion is rejected")
def create_motion(invocation: Invocation, title: str, **terms: Any) -> None:
    """Open a motion, and tell its participants. Until it is accepted, the gate of its scope is shut."""
    _create(invocation, MOTION, title, **terms)


def _create(
    invocation: Invocation, kind: Kind, topic: str, *, participant: tuple[str, ...], **terms: Any
) -> None:
    participants = _items(participant, "--participant")
    context, audience_of = context_of(invocation.mailbox), invocation.mailbox._audience
    ballot = actions.create(context, kind, topic, audience_of=audience_of, participants=participants, **terms)
    definition, notified = json_views.definition_json(ballot), actions.invitations_sent(context, ballot)
    lines = [f"{kind.label} created: {ballot.id}"]
    lines += [
        f"{name.capitalize()}: {definition[name]}"
        for name in ("scope", "ref", "deadline")
        if definition.get(name)
    ]
    lines.append(f"Participants notified: {notified}")
    invocation.show("\n".join(map(inert_line, lines)), {**definition, "notifications_sent": notified})


def _show(invocation: Invocation, ballot: Ballot) -> None:
    text = wording.report(ballot, bars=output.at_terminal())
    if ballot.is_open and roles.owes_vote(context_of(invocation.mailbox), ballot):
        text += f"Vote with `{wording.vote_command(ballot)}`.\n"
    invocation.show(text, json_views.ballot_json(ballot))


def _list_command(kind: Kind) -> click.Command:
    statuses = click.Choice([actions.ANY_STATUS, OPEN, *kind.endings], case_sensitive=False)

    @click.command()
    @click.option("--status", type=statuses, default=actions.ANY_STATUS, help="Only these (default: all).")
    @completion.agent_option("--participant", help="Only where NAME may vote.")
    @completion.agent_option("--created-by", help="Only NAME's.")
    @click.pass_obj
    def run(invocation: Invocation, status: str, participant: str | None, created_by: str | None) -> None:
        found = actions.matching(context_of(invocation.mailbox), [kind], status, participant, created_by)
        invocation.show(
            "\n".join(map(wording.one_line, found)) or f"No {kind.collection} found",
            [json_views.definition_json(ballot) for ballot in found],
        )

    return run


def _show_command(kind: Kind) -> click.Command:
    @click.command()
    @_id_option
    @click.pass_obj
    def run(invocation: Invocation, ballot_id: str) -> None:
        _show(invocation, actions.show(context_of(invocation.mailbox), kind, ballot_id))

    return run


def _vote_command(kind: Kind) -> click.Command:
    field = kind.choice_field
    metavar = {"option": "TEXT", "candidate": "NAME", "vote": "yes|no"}[field]

    @click.command()
    @_id_option
    @click.option(f"--{field}", "choice", required=True, metavar=metavar, help="Your choice.")
    @click.option("--reason", default="", metavar="TEXT", help="Why; shown with the tally.")
    @click.pass_obj
    def run(invocation: Invocation, ballot_id: str, choice: str, reason: str) -> None:
        context = context_of(invocation.mailbox)
        ballot = actions.vote(context, kind, ballot_id, choice, reason)
        cast = next(vote[field] for vote in ballot.votes if vote["voter"] == context.agent)
        lines = [
            f"Vote recorded: {cast}",
            f"{kind.label} {ballot.id} is {ballot.status}. {wording.result(ballot)}",
        ]
        invocation.show("\n".join(map(inert_line, lines)), json_views.ballot_json(ballot))

    return run


def _close_command(kind: Kind) -> click.Command:
    endings = kind.endings

    @click.command()
    @_id_option
    @click.option("--reason", default="", metavar="TEXT", help="Why; recorded with your name and the time.")
    @click.pass_obj
    def run(invocation: Invocation, ballot_id: str, reason: str, status: str | None = None) -> None:
        ballot = actions.close(context_of(invocation.mailbox), kind, ballot_id, status, reason)
        text = f"{kind.label} {ballot.id} {ballot.status}. {wording.result(ballot)}"
        invocation.show(inert_line(text), json_views.ballot_json(ballot))

    if len(endings) > 1:
        statuses = click.Choice(endings, case_sensitive=False)
        run.params.insert(1, click.Option(["--status"], type=statuses, help=f"Default: {endings[0]}."))
    return run


def _wait_command(kind: Kind) -> click.Command:
    until = (
        "is decided. Exit 0 if it is accepted, and 4 after any other end"
        if kind is MOTION
        else "is closed, or every participant has voted"
    )

    @click.command(help=f"Wait until the {kind.name} {until}.")
    @_id_option
    @timeout_option("Exit 5 after this long (default: never).")
    @click.option(
        "--poll-interval-seconds",
        "poll",
        type=seconds,
        metavar="SECONDS",
        help="How often to look when no event comes.",
    )
    @click.pass_obj
    def run(invocation: Invocation, ballot_id: str, timeout: float | None, poll: float | None) -> None:
        ballot = wait.for_ballot(context_of(invocation.mailbox), kind, ballot_id, timeout, poll)
        _show(invocation, ballot)
        if kind is MOTION and ballot.status != ACCEPTED:
            raise click.exceptions.Exit(ConflictError.exit_status)

    return run


def _commands_for(kind: Kind) -> SimpleNamespace:
    """The command table names them as `poll.list`, `poll.show` and so on."""
    return SimpleNamespace(
        list=_list_command(kind),
        show=_show_command(kind),
        vote=_vote_command(kind),
        close=_close_command(kind),
        wait=_wait_command(kind),
    )


poll, election, motion = map(_commands_for, (POLL, ELECTION, MOTION))


@click.command()
@click.option("--scope", required=True, metavar="SCOPE", help="Whose motions count.")
@click.option("--ref", metavar="COMMIT", help="Also require a motion accepted for this very ref.")
@click.option(
    "--require", multiple=True, metavar="NAME", help="Also require this agent's own yes. Repeatable."
)
@timeout_option("Wait this long for a decision (default: 0).", 0)
@click.pass_obj
def gate(
    invocation: Invocation, scope: str, ref: str | None, require: tuple[str, ...], timeout: float
) -> None:
    """Exit 0 if no blocking motion of the scope is open, and the latest, if there is any, was accepted.

    Otherwise exit 4, and say what is missing and from whom. A damaged record shuts the gate.
    """
    context = context_of(invocation.mailbox)
    verdict = wait.for_gate(context, checked_request(context, scope, ref, require), timeout)
    lines = [f"Gate {'passed' if verdict.passed else 'shut'}: {verdict.scope}"]
    lines += [f"  {reason}" for reason in verdict.reasons()]
    invocation.show("\n".join(map(inert_line, lines)), verdict.json())
    if not verdict.passed:
        raise click.exceptions.Exit(ConflictError.exit_status)


def _items(values: Sequence[str], flag: str, *, may_hold_commas: bool = False) -> list[str]:
    """Of a list flag, which is repeated, or given once as a JSON array or a comma-separated value."""
    if may_hold_commas and len(values) > 1:
        return list(values)
    return [item for value in values for item in _split(value.strip(), flag)]


def _split(value: str, flag: str) -> list[str]:
    if not (value.startswith("[") and (value.endswith("]") or value[1:].lstrip().startswith('"'))):
        # An unset shell variable must not turn into "no participants", which means anyone.
        return [part for part in value.split(",") if part.strip()] or [""]
    try:
        listed = json.loads(value)
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
        raise InvalidValueError(
            f"{flag} {clip(value)!r} is not a JSON array of strings", f"Mend it, or repeat {flag} for each."
        )
    return listed
