"""The names of the run commands, and the shell line that runs one."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ainbox._plugins.hookspecs import Command

COMMANDS = {
    name: Command(name, summary, f"{__package__}.{target}", section=section)
    for section, rows in {
        "Team": (
            ("run-create", "Start a run, as its lead.", "commands:create"),
            ("register", "Join a run.", "commands:register"),
            ("run-close", "End a run.", "commands:close"),
        ),
        "Tasks": (
            ("assign", "Give a task, and get the teammate's startup packet.", "commands:assign"),
            ("packet", "Print a startup packet again.", "commands:packet"),
            ("accept", "Claim, send the receipt and ack, in one step.", "commands:accept"),
            ("tasks", "List tasks, with owner, state and last activity.", "commands:list_tasks"),
            ("checkpoint", "Save or read the notes for a successor.", "commands:checkpoint"),
            ("handoff", "Move a task to a successor.", "commands:handoff"),
        ),
        "Messages": (
            ("send", "Write to a member.", "commands:send"),
            ("reply", "Answer a message in its thread.", "commands:reply"),
            ("inbox", "List available messages.", "commands:inbox"),
            ("wait", "Wait until a message is available.", "commands:wait"),
            ("claim", "Take a message under a lease.", "commands:claim"),
            ("renew", "Extend a lease.", "commands:renew"),
            ("ack", "Confirm a claimed message.", "commands:ack"),
            ("status", "Show a message, or count incoming ones.", "commands:status"),
            ("history", "Show a conversation.", "commands:show_history"),
        ),
    }.items()
    for name, summary, target in rows
}


def command_line(
    database: str, run: str, agent: str, words: Sequence[str], program: Sequence[str] = ("mailbox",)
) -> str:
    """The command's name comes first, which is what hosts' permission rules match."""
    return shlex.join([*program, *words, "--db", database, "--run", run, "--as", agent])
