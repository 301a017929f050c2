"""`watch`."""

from __future__ import annotations

import json
import os
import subprocess
import time
from contextlib import closing
from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli.invocation import Invocation
from ainbox._core.config import host_sessions
from ainbox._core.exchange.presence import Heartbeat
from ainbox._core.message import format
from ainbox._core.message.model import full_json, summary_json
from ainbox._core.notices import Notice
from ainbox._core.system import clock
from ainbox._core.system.text import clip, inert_line
from ainbox._core.wait import Watcher

from .alert_feed import AlertFeed
from .event_feed import EventFeed, MailEvent, preview

_EVENTS = ("received", "sent", "read", "notice")
_IN_VARIABLES = ("id", "from", "to", "subject", "correlation_id")
_SHOWN_LENGTH = 200
_VARIABLE_LENGTH = 2000
_STDERR = 2


@click.command()
@click.option(
    "--event",
    "wanted",
    type=click.Choice(_EVENTS, case_sensitive=False),
    multiple=True,
    help="Only this kind. Repeatable.",
)
@click.option("--exec", "command", metavar="CMD", help="Run this shell command for each event, in turn.")
@click.pass_obj
def watch(invocation: Invocation, wanted: tuple[str, ...], command: str | None) -> None:
    """Print a line for what awaits you now, then for each event, until interrupted. Mail stays unread.

    Outside an agent's session, what needs the person in charge comes too, as a notice of the kind `alert`.

    CMD gets the message on stdin, and the variables MAILBOX_EVENT, MAILBOX_EVENT_ID, MAILBOX_EVENT_FROM,
    MAILBOX_EVENT_TO, MAILBOX_EVENT_SUBJECT and MAILBOX_EVENT_CORRELATION_ID. What it prints goes to stderr.
    """
    since = time.time_ns()
    mailbox = invocation.mailbox
    heartbeat = Heartbeat(context_of(mailbox), "events")
    # Alerts are for the person, and a model would pay for each.
    is_for_person = not host_sessions.is_inside_one() and (not wanted or "notice" in wanted)
    alerts = AlertFeed(mailbox)

    def report(event: MailEvent | Notice) -> bool:
        data = _data(event, mailbox.agent)
        if not wanted or data["event"] in wanted:
            invocation.show(_line(data), data)
            if command:
                heartbeat.close()
                _run(invocation, command, event, data)
        return True

    with (
        Watcher(context_of(mailbox)) as watcher,
        closing(EventFeed(mailbox, watcher, since)) as feed,
        closing(heartbeat),
    ):
        while True:
            feed.pull()
            feed.report(report)
            heartbeat.beat()
            for alert in alerts.news() if is_for_person else ():
                report(alert)
            watcher.pause()


def _data(event: MailEvent | Notice, agent: str) -> dict[str, Any]:
    if isinstance(event, MailEvent):
        return {"event": event.step, **summary_json(event.message), "preview": preview(event.message)}
    return {
        "event": "notice",
        "id": event.key,
        "from": event.sender,
        "to": agent,
        "subject": event.summary,
        "kind": event.kind,
        "at": clock.format_time(event.at),
        "command": event.command,
        "preview": event.preview,
    }


def _line(data: dict[str, Any]) -> str:
    shown = {key: clip(value or "", _SHOWN_LENGTH) for key, value in data.items() if key != "encrypted"}
    if data["event"] == "notice":
        sender = f" from {shown['from']}" if shown["from"] else ""
        return inert_line(f"notice    {shown['kind']}{sender}: {shown['subject']}  [{data['command']}]")
    thread = f"  [{shown['correlation_id']}]" if shown["correlation_id"] else ""
    protection = ",".join(filter(None, [data.get("signature"), data.get("encrypted") and "encrypted"]))
    route = f"{protection}  {shown['from']} -> {shown['to']}".lstrip()
    return inert_line(f"{shown['event']:8}  {shown['id']}  {route}: {shown['subject']}{thread}")


def _run(invocation: Invocation, command: str, event: MailEvent | Notice, data: dict[str, Any]) -> None:
    variables = {
        f"MAILBOX_EVENT_{key.upper()}": inert_line(clip(data.get(key) or "", _VARIABLE_LENGTH))
        for key in _IN_VARIABLES
    }
    variables |= {"MAILBOX_EVENT": data["event"], "MAILBOX_AGENT_ID": invocation.mailbox.agent}
    environment = {**os.environ, **{name: _encodable(value) for name, value in variables.items()}}
    given = _input(invocation, event, data).encode(errors="replace")
    status = subprocess.run(command, shell=True, input=given, env=environment, stdout=_STDERR).returncode
    if status:
        invocation.warn(f"The command exited with {status} for {data['event']} {data['id']}.")


def _encodable(value: str) -> str:
    """A legacy locale cannot spell every subject, so variables are UTF-8 like all other output."""
    return os.fsdecode(value.encode(errors="replace"))


def _input(invocation: Invocation, event: MailEvent | Notice, data: dict[str, Any]) -> str:
    """What `read` would print."""
    if isinstance(event, Notice):
        text = "".join(f"{part}\n" for part in (event.summary, event.preview) if part)
    else:
        text, data = format.render(event.message), {**data, **full_json(event.message)}
    return json.dumps(data) + "\n" if invocation._json else text
