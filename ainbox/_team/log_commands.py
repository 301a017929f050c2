"""`log`."""

from __future__ import annotations

import re
from textwrap import indent

import click

from ainbox._api import context_of
from ainbox._cli import output
from ainbox._cli.invocation import Invocation
from ainbox._core.system import clock
from ainbox._core.system.text import clip, inert_line
from ainbox._core.wait import Watcher
from ainbox._plugins.log import LogEntry

from .log import MAIL, Log

_LATEST = 50
_MOST_NAMED = 3
_SHOWN_LENGTH = 200
_PREVIEW_LENGTH = 60


@click.command()
@click.option(
    "--since", metavar="WHEN", help=f"A time (ISO 8601), or this long ago (2h). Default: the last {_LATEST}."
)
@click.option("--agent", metavar="NAME", help="Only what this agent did or was sent.")
@click.option("--follow", is_flag=True, help="Go on until interrupted. JSON is then one object to a line.")
@click.option("--full", is_flag=True, help="With the whole text of each.")
@click.pass_obj
def log(invocation: Invocation, since: str | None, agent: str | None, follow: bool, full: bool) -> None:
    """Show the project's mail, tasks, votes and reservations, oldest first. Looking changes nothing."""
    start = clock.moment_past(since, "value of --since") if since else None
    agent = agent and context_of(invocation.mailbox).agent_named(agent)
    source = Log(invocation.mailbox, agent)
    entries = source.past(start, None if start else _LATEST)
    if agent and not entries and agent not in source.agents:
        invocation.warn(f"No agent named {agent!r} is known in this project. `mailbox who` lists all agents.")
    if not follow:
        text = "\n".join(_text(entry, full) for entry in entries)
        invocation.show(text or "Nothing to show for this project", [_json(one, full) for one in entries])
        if not start and len(entries) == _LATEST:
            output.note(f"These are the last {_LATEST}. `--since 1d` goes back a day.")
        return
    with Watcher(context_of(invocation.mailbox)) as watcher:
        while True:
            for entry in entries:
                invocation.show(_text(entry, full), _json(entry, full))
            watcher.follow(source.triggers)
            watcher.pause()
            entries = []
            with context_of(invocation.mailbox).warn_on_error("The log is behind"):
                entries = source.news()


def _text(entry: LogEntry, full: bool) -> str:
    what = f"{entry.agent} {entry.text}".strip()
    if entry.kind == MAIL:
        rest = 0 if full else len(entry.to[_MOST_NAMED:])
        to = f"{', '.join(entry.to[:_MOST_NAMED])} and {rest} more" if rest else ", ".join(entry.to)
        what = f"{entry.agent} -> {to}: {entry.text}"
    if not full and (start := " ".join(_beyond_the_subject(entry)[:_SHOWN_LENGTH].split())):
        what += f" | {clip(start, _PREVIEW_LENGTH)}"
    line = f"{clock.format_time(clock.deadline(entry.at, 'time'))}  {entry.kind:<7}  "
    line += what + f"  [{entry.id}]" * bool(entry.id) if full else clip(what, _SHOWN_LENGTH)
    # The bar keeps a body from passing for lines of the log.
    body = "\n".join(entry.body.rstrip().splitlines()) if full else ""
    return inert_line(line) + ("\n" + indent(body, "    | ", lambda _: True) if body else "")


def _beyond_the_subject(entry: LogEntry) -> str:
    """`tell` makes a subject of the first line."""
    first, _, rest = entry.body.lstrip().partition("\n")
    subject = re.sub(r"^(\((urgent|question)\) )*", "", entry.text)
    return rest if subject == clip(" ".join(first.split())) else entry.body


def _json(entry: LogEntry, full: bool) -> dict[str, object]:
    return {
        "at": clock.format_time(clock.deadline(entry.at, "time")),
        "kind": entry.kind,
        "from": entry.agent or None,
        "to": list(entry.to),
        "id": entry.id or None,
        "text": entry.text or None,
        **({"body": entry.body or None} if full else {}),
    }
