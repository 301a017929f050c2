"""`gate`."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli.invocation import Invocation
from ainbox._cli.options import timeout_option
from ainbox._core.errors import ConflictError
from ainbox._core.system.text import inert_line

from . import waits
from .gate import demand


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
    verdict = waits.for_gate(context, demand(context, scope, ref, require), timeout)
    lines = [f"Gate {'passed' if verdict.passed else 'shut'}: {verdict.scope}"]
    lines += [f"  {reason}" for reason in verdict.reasons()]
    invocation.show("\n".join(map(inert_line, lines)), verdict.json())
    if not verdict.passed:
        raise click.exceptions.Exit(ConflictError.exit_status)
