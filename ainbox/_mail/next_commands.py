"""`next`."""

from __future__ import annotations

import click

from ainbox._api import ASK_TIMEOUT
from ainbox._cli import output, page
from ainbox._cli.invocation import Invocation
from ainbox._cli.options import timeout_option
from ainbox._core.errors import TimedOutError
from ainbox._core.items import Batch, batch_json, batch_text
from ainbox._plugins.next import ANYTHING, hand_out


@click.command("next")
@timeout_option(f"Exit 5 after this long (default: {ASK_TIMEOUT:g}); 0 only looks.", ASK_TIMEOUT)
@click.option("--take", is_flag=True, help="If nothing has come and you have no task, take a ready one.")
@click.pass_obj
def next_items(invocation: Invocation, timeout: float, take: bool) -> None:
    """Print all that needs you now, or wait for the first thing: mail, questions, votes, tasks.

    Each item is printed whole, with the command that answers it, and does not come again.
    """
    print_next(invocation, timeout, take=take)


def print_next(invocation: Invocation, timeout: float, *, take: bool = False, what: str = ANYTHING) -> Batch:
    def as_printed(batch: Batch) -> str:
        return output.json_line(batch_json(batch)) if invocation._json else batch_text(batch)

    def fits(batch: Batch) -> bool:
        return page.size(as_printed(batch)) <= page.LIMIT

    def show(batch: Batch) -> None:
        output.write(as_printed(batch), exact=True)

    batch = hand_out(invocation.mailbox, show, timeout=timeout, take=take, fits=fits, what=what)
    if not batch.items:
        show(batch)
        raise click.exceptions.Exit(TimedOutError.exit_status)
    return batch
