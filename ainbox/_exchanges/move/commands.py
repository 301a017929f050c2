"""`exchange move`."""

from __future__ import annotations

import os

import click

from ainbox._api import Mailbox, context_of
from ainbox._cli.invocation import Invocation
from ainbox._cli.progress import showing_progress
from ainbox._core.config.settings import SHARED_ROOT, is_url
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, NotFoundError, typed_errors
from ainbox._core.system.extras import shell_line
from ainbox._core.system.text import clip, counted, inert_line
from ainbox._plugins.hookspecs import Derived

from . import transfer

_KEPT_SHOWN = 5


@click.group(no_args_is_help=False)
def exchange() -> None:
    """Look after the exchange: the folder or NATS server that agents share."""


@exchange.command()
@click.argument("url")
@click.option("--from", "former", metavar="URL", help="Move from this exchange, not the one in use.")
@click.pass_obj
def move(invocation: Invocation, url: str, former: str | None) -> None:
    """Carry everyone's waiting mail, and all records, to the exchange at URL. A folder will do for a URL.

    It changes no setting, and is safe to repeat: a repeat carries what has come or changed since.
    """
    in_use = context_of(invocation.mailbox)
    source = in_use if former is None else _context_at(invocation, former)
    destination = _context_at(invocation, url)
    target = destination.exchange
    derived = list(invocation.mailbox._plugins.ask("ainbox_derived", (Derived,)))
    with typed_errors(), showing_progress(source):
        if former and not is_url(former) and not os.path.isdir(source.exchange.location):
            raise NotFoundError(f"There is no exchange at {source.exchange.location}", "Check the path.")
        target.check_writable()
        transfer.check_distinct(source.exchange, target)
        # Records go first, since mail may speak of them.
        tally = transfer.copy_records(source, destination, derived)
        moved = transfer.move_mail(source, target)
    if tally.kept:
        names = [f"{collection}/{clip(key)}" for collection, key in tally.kept[:_KEPT_SHOWN]]
        more = f" and {len(tally.kept) - len(names)} more" if len(tally.kept) > len(names) else ""
        invocation.warn(f"Both exchanges have changed {', '.join(names)}{more}; the target's version stays.")
    lines = [f"Moved {counted(moved, 'message')} and {counted(tally.carried, 'record')} to {target.location}"]
    if former is None:
        setting = ["mailbox", "config", "--global", "--set", "shared_mailbox_path", target.location]
        is_variable = in_use.settings.shared_root.source == "MAILBOX_SHARED"
        if in_use.settings.is_root_from_project:
            setting.remove("--global")
        lines.append(f"To use it: {'set MAILBOX_SHARED to it' if is_variable else shell_line(setting)}")
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {
            "from": source.exchange.location,
            "to": target.location,
            "messages": moved,
            "records": tally.carried,
            "kept": [{"collection": collection, "key": key} for collection, key in tally.kept],
            "skipped": [{"path": path, "cause": cause} for path, cause in source.damaged.items()],
        },
    )


def _context_at(invocation: Invocation, location: str) -> Context:
    if not (location := SHARED_ROOT._parse(location.strip(), "the command line")):
        raise InvalidValueError("The exchange's URL is empty", "Give nats://HOST:PORT/TEAM, or a folder.")
    if not is_url(location) and ":" in os.path.splitdrive(location)[1].partition("/")[0]:
        raise InvalidValueError(
            "That is neither a URL nor clearly a folder",
            "Write nats://HOST:PORT/TEAM, or start a folder with ./",
        )
    shared = location if is_url(location) else os.path.abspath(os.path.expanduser(location))
    workspace = invocation.mailbox.workspace
    return context_of(
        Mailbox(workspace, shared=shared, on_warning=invocation.warn, _plugins=invocation._plugins)
    )
