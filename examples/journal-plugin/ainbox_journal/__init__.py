"""Keeps a journal of what happens to a workspace's mail. It loads for every event, so it imports little."""

import json
import os

from ainbox import Command, Event, hookimpl


def journal_path(workspace: str) -> str:
    return os.path.join(workspace, ".mailbox", "journal.jsonl")


@hookimpl
def ainbox_event(event: Event) -> None:
    entry = {"kind": event.kind, "id": event.message.id, "agent": event.agent}
    with open(journal_path(event.workspace), "a", encoding="utf-8") as journal:
        journal.write(json.dumps(entry) + "\n")


@hookimpl
def ainbox_commands() -> list[Command]:
    return [Command("journal", "Show what has happened to your mail.", "ainbox_journal.commands:journal")]
