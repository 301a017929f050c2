"""`prune`: deleting old mail that has been read or sent."""

from __future__ import annotations

import os
from datetime import datetime

import click

from ainbox._api import context_of
from ainbox._cli.invocation import Invocation
from ainbox._cli.progress import showing_progress
from ainbox._core.config import kept
from ainbox._core.context import Context
from ainbox._core.mail import lookup, routing
from ainbox._core.message import storage
from ainbox._core.system import clock, files
from ainbox._core.system.text import counted

FOLDERS = ("archive", "sent")
_DELETED_AT_ONCE = 1000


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
        found = {name: _old_mail(context, name, before) for name in FOLDERS if name in folders or not folders}
    paths = [path for in_folder in found.values() for path in in_folder]
    if yes:
        kept.forget_mail(routing.own_project(context), map(os.path.basename, paths))
        for start in range(0, len(paths), _DELETED_AT_ONCE):
            files.map_in_threads(files.remove, paths[start : start + _DELETED_AT_ONCE])
    counts = ", ".join(f"{len(in_folder)} in {name}" for name, in_folder in found.items())
    what = f"{counted(len(paths), 'message')} sent before {clock.format_time(before)} ({counts})"
    invocation.show(
        f"Deleted {what}" if yes else f"Would delete {what}{'. Add --yes to do so.' * bool(paths)}",
        {"deleted": yes, "before": clock.format_time(before), "count": len(paths), "paths": paths},
    )


def _old_mail(context: Context, folder_name: str, before: datetime) -> list[str]:
    """The paths of the agent's own messages. A damaged file is nobody's, so it stays."""
    folder = getattr(context.workspace, folder_name)
    names = sorted(filter(storage.is_message_name, files.list_folder(folder)))
    paths = []
    for done, name in enumerate(names, 1):
        stored = storage.load(os.path.join(folder, name), context.report_damage, header_only=True)
        message = stored and stored.message
        if message and message.sent_at < before and lookup.owner(context, folder, message) == context.agent:
            paths.append(os.path.join(folder, name))
        context.progress(f"Looking through {folder_name}", done, len(names))
    return paths
