"""`create-poll`, `create-election` and `create-motion`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli import completion
from ainbox._cli.invocation import Invocation
from ainbox._core.system.text import inert_line

from . import actions, list_flags, reports
from .kinds import DEFAULT_SCOPE, ELECTION, MOTION, POLL, Kind

_LISTS = "A list flag is repeated, or given once as a JSON array or a comma-separated value."
Handler = Callable[..., None]


def _common_options(participant_help: str, at_deadline: str) -> Callable[[Handler], Handler]:
    def decorate(handler: Handler) -> Handler:
        handler = click.option(
            "--deadline", metavar="WHEN", help=f"A time, or a duration such as 30m; then {at_deadline}."
        )(click.pass_obj(handler))
        handler = click.option("--description", default="", metavar="TEXT", help="What voters should know.")(
            handler
        )
        return click.option(
            "--participant",
            metavar="NAME",
            multiple=True,
            shell_complete=completion.agent_names,
            help=participant_help,
        )(handler)

    return decorate


@click.command(epilog=_LISTS)
@click.option("--question", required=True, metavar="TEXT", help="One line.")
@click.option("--option", metavar="TEXT", multiple=True, help="A choice. Repeated, it may hold commas.")
@_common_options("Who is asked (default: anyone may vote).", "the poll closes")
def create_poll(invocation: Invocation, question: str, option: tuple[str, ...], **common: Any) -> None:
    """Open a poll, and tell its participants."""
    choices = list_flags.items(option, "--option", may_hold_commas=True)
    _create(invocation, POLL, question, choices=choices, **common)


@click.command(epilog=_LISTS)
@click.option("--role", required=True, metavar="TEXT", help="What is to be filled.")
@click.option(
    "--candidate", metavar="NAME", multiple=True, shell_complete=completion.agent_names, help="Who stands."
)
@_common_options("Who is asked (default: anyone may vote).", "the election closes")
def create_election(invocation: Invocation, role: str, candidate: tuple[str, ...], **common: Any) -> None:
    """Open an election, and tell its participants. Nobody may vote for themselves."""
    _create(invocation, ELECTION, role, choices=list_flags.items(candidate, "--candidate"), **common)


@click.command(epilog=_LISTS)
@click.option("--title", required=True, metavar="TEXT", help="What a yes agrees to.")
@click.option("--scope", metavar="SCOPE", help=f"The gate that it keeps (default: {DEFAULT_SCOPE}).")
@click.option("--ref", metavar="COMMIT", help="What is reviewed; `gate --ref` asks for it.")
@click.option("--quorum", type=int, metavar="N", help="Votes needed (default: all participants).")
@click.option("--required-yes", type=int, metavar="N", help="Yes votes needed (default: the quorum).")
@click.option("--advisory", is_flag=True, help="Neither shut nor open the gate.")
@_common_options("Who votes; at least one.", "an undecided motion is rejected")
def create_motion(invocation: Invocation, title: str, **terms: Any) -> None:
    """Open a motion, and tell its participants. Until it is accepted, the gate of its scope is shut."""
    _create(invocation, MOTION, title, **terms)


def _create(
    invocation: Invocation, kind: Kind, topic: str, *, participant: tuple[str, ...], **terms: Any
) -> None:
    participants = list_flags.items(participant, "--participant")
    context, audience_of = context_of(invocation.mailbox), invocation.mailbox._audience
    ballot = actions.create(context, kind, topic, audience_of=audience_of, participants=participants, **terms)
    definition, notified = reports.definition_json(ballot), actions.notified(context, ballot)
    lines = [f"{kind.label} created: {ballot.id}"]
    lines += [
        f"{name.capitalize()}: {definition[name]}"
        for name in ("scope", "ref", "deadline")
        if definition.get(name)
    ]
    lines.append(f"Participants notified: {notified}")
    invocation.show("\n".join(map(inert_line, lines)), {**definition, "notifications_sent": notified})
