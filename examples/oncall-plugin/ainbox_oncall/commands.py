"""Imported only when `mailbox oncall` runs, so that hooks do not load click."""

from dataclasses import asdict

import click

from ainbox import Invocation, TimedOutError
from ainbox.plugin import inert_line, timeout_option, wait_until

from . import rota


def _show(invocation: Invocation, shift: rota.Shift | None) -> None:
    if shift is None:
        raise rota.no_rota()
    text = f"{shift.agent} is on call{'' if shift.accepted else ', and has not accepted yet'}"
    invocation.show(inert_line(text), asdict(shift))


@click.group(invoke_without_command=True)
@click.pass_context
def oncall(ctx: click.Context) -> None:
    """Show or change who is on call."""
    if ctx.invoked_subcommand is None:
        _show(ctx.obj, rota.current(ctx.obj.mailbox))


@oncall.command("set")
@click.argument("agents", nargs=-1, required=True)
@click.pass_obj
def set_up(invocation: Invocation, agents: tuple[str, ...]) -> None:
    """Name the agents that take turns. The first is on call."""
    _show(invocation, rota.set_up(invocation.mailbox, list(agents)))


@oncall.command("next")
@click.pass_obj
def rotate(invocation: Invocation) -> None:
    """Pass the shift on to the next agent."""
    _show(invocation, rota.rotate(invocation.mailbox))


@oncall.command()
@click.pass_obj
def accept(invocation: Invocation) -> None:
    """Accept your turn."""
    _show(invocation, rota.accept(invocation.mailbox))


@oncall.command()
@timeout_option("Give up after this long.", 100)
@click.pass_obj
def wait(invocation: Invocation, timeout: float) -> None:
    """Wait until the shift has been accepted."""
    mailbox = invocation.mailbox

    def look() -> rota.Shift | None:
        shift = rota.current(mailbox)
        return shift if shift and shift.accepted else None

    if not (shift := wait_until(mailbox, "a shift to be accepted", look, rota.CHANGES, timeout=timeout)):
        raise TimedOutError("The shift has not been accepted", "Wait again, or run `mailbox oncall next`.")
    _show(invocation, shift)
