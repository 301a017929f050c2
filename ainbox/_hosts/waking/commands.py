"""`waker`."""

from __future__ import annotations

import click

from . import entry


@click.command()
@click.argument("host")
@click.argument("event")
def waker(host: str, event: str) -> None:
    """Wait beside an idle session, whose host's JSON is on stdin, and wake it when something new awaits it.

    The plugins run it, as in `mailbox waker claude Stop`. It exits at once unless you have run
    `mailbox config -g --set wake true`. It consumes no mail, and exits 0 whatever happens.
    """
    entry.main(host, event)
