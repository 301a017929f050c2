"""Imported only when `mailbox journal` runs."""

import json
from pathlib import Path

import click

from ainbox import Invocation

from . import journal_path


@click.command()
@click.pass_obj
def journal(invocation: Invocation) -> None:
    """Show what has happened to your mail, oldest first."""
    mailbox = invocation.mailbox
    path = Path(journal_path(mailbox.workspace))
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    entries = [entry for entry in map(json.loads, lines) if entry["agent"] == mailbox.agent]
    text = "\n".join(f"{entry['id']} {entry['kind']}" for entry in entries)
    invocation.show(text or "Nothing yet", entries)
