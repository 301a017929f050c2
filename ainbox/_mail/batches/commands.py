"""`prune`."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli.invocation import Invocation
from ainbox._cli.progress import showing_progress
from ainbox._core.system import clock
from ainbox._core.system.text import counted

from .prune import FOLDERS, delete, old_mail


@click.command()
@click.option(
    "--older-than",
    required=True,
    metavar="WHEN",
    help="Sent before a time (ISO 8601), or this long ago (30d).",
)
@click.option(
    "--folder",
    "folders",
    multiple=True,
    type=click.Choice(FOLDERS, case_sensitive=False),
    help="Only here. Repeatable.",
)
@click.option("--yes", is_flag=True, help="Delete. Without it, nothing changes.")
@click.pass_obj
def prune(invocation: Invocation, older_than: str, folders: tuple[str, ...], yes: bool) -> None:
    """Delete your old mail from archive/ and sent/, for good. Unread mail and drafts are never touched."""
    context = context_of(invocation.mailbox)
    before = clock.moment_past(older_than, "value of --older-than")
    with showing_progress(context):
        found = {name: old_mail(context, name, before) for name in FOLDERS if name in folders or not folders}
    paths = [path for in_folder in found.values() for path in in_folder]
    if yes:
        delete(paths)
    counts = ", ".join(f"{len(in_folder)} in {name}" for name, in_folder in found.items())
    what = f"{counted(len(paths), 'message')} sent before {clock.format_time(before)} ({counts})"
    invocation.show(
        f"Deleted {what}" if yes else f"Would delete {what}{'. Add --yes to do so.' * bool(paths)}",
        {"deleted": yes, "before": clock.format_time(before), "count": len(paths), "paths": paths},
    )
