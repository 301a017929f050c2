"""`list-`, `show-`, `vote-`, `close-` and `wait-`, made for each kind of ballot."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli import completion, output
from ainbox._cli.invocation import Invocation
from ainbox._cli.options import seconds, timeout_option
from ainbox._core.errors import ConflictError
from ainbox._core.system.text import inert_line

from . import actions, reports, waits, wording
from .kinds import ACCEPTED, ELECTION, MOTION, OPEN, POLL, Kind
from .model import Ballot

_id_option = click.option("--id", "ballot_id", required=True, metavar="ID", help="The whole id.")


def _show(invocation: Invocation, ballot: Ballot) -> None:
    text = wording.report(ballot, bars=output.at_terminal())
    if ballot.is_open and invocation.mailbox.agent in ballot.remaining_voters:
        text += f"Vote with `{wording.vote_command(ballot)}`.\n"
    invocation.show(text, reports.ballot_json(ballot))


class _Commands:
    """Each property builds one command, so only the one that runs is built."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind

    @property
    def list(self) -> click.Command:
        statuses = click.Choice([actions.ANY_STATUS, OPEN, *self._kind.endings], case_sensitive=False)

        @click.command()
        @click.option(
            "--status", type=statuses, default=actions.ANY_STATUS, help="Only these (default: all)."
        )
        @click.option(
            "--participant",
            metavar="NAME",
            shell_complete=completion.agent_names,
            help="Only where NAME may vote.",
        )
        @click.option(
            "--created-by", metavar="NAME", shell_complete=completion.agent_names, help="Only NAME's."
        )
        @click.pass_obj
        def run(invocation: Invocation, status: str, participant: str | None, created_by: str | None) -> None:
            found = actions.matching(
                context_of(invocation.mailbox), [self._kind], status, participant, created_by
            )
            invocation.show(
                "\n".join(map(wording.one_line, found)) or f"No {self._kind.collection} found",
                [reports.definition_json(ballot) for ballot in found],
            )

        return run

    @property
    def show(self) -> click.Command:
        @click.command()
        @_id_option
        @click.pass_obj
        def run(invocation: Invocation, ballot_id: str) -> None:
            _show(invocation, actions.show(context_of(invocation.mailbox), self._kind, ballot_id))

        return run

    @property
    def vote(self) -> click.Command:
        kind, field = self._kind, self._kind.choice_field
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
            invocation.show("\n".join(map(inert_line, lines)), reports.ballot_json(ballot))

        return run

    @property
    def close(self) -> click.Command:
        endings = self._kind.endings

        @click.command()
        @_id_option
        @click.option(
            "--reason", default="", metavar="TEXT", help="Why; recorded with your name and the time."
        )
        @click.pass_obj
        def run(invocation: Invocation, ballot_id: str, reason: str, status: str | None = None) -> None:
            ballot = actions.close(context_of(invocation.mailbox), self._kind, ballot_id, status, reason)
            text = f"{self._kind.label} {ballot.id} {ballot.status}. {wording.result(ballot)}"
            invocation.show(inert_line(text), reports.ballot_json(ballot))

        if len(endings) > 1:
            statuses = click.Choice(endings, case_sensitive=False)
            run.params.insert(1, click.Option(["--status"], type=statuses, help=f"Default: {endings[0]}."))
        return run

    @property
    def wait(self) -> click.Command:
        kind = self._kind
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
            ballot = waits.for_ballot(context_of(invocation.mailbox), kind, ballot_id, timeout, poll)
            _show(invocation, ballot)
            if kind is MOTION and ballot.status != ACCEPTED:
                raise click.exceptions.Exit(ConflictError.exit_status)

        return run


poll, election, motion = _Commands(POLL), _Commands(ELECTION), _Commands(MOTION)
