"""The public way to build a feature. docs/plugins.md teaches it, and lists the hooks.

The functions take the `Mailbox` that a hook, a tool or a command was given, and raise `MailboxError`.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from ainbox._api import Mailbox, context_of
from ainbox._core import notices, shown, wait
from ainbox._core.config.git_config import origin_of
from ainbox._core.config.paths import find_workspace, project_of, work_tree_top
from ainbox._core.config.setting_type import Setting
from ainbox._core.config.settings import is_url
from ainbox._core.errors import InvalidValueError, UnreachableError, typed_errors
from ainbox._core.exchange import liveness, presence, records, reminders
from ainbox._core.exchange.interface import Record
from ainbox._core.mail import send, sync
from ainbox._core.mail.compose import compose
from ainbox._core.message.model import Message
from ainbox._core.message.names import is_name, means_person
from ainbox._core.notices import Notice, Triggers, quoted
from ainbox._core.system import caches, clock
from ainbox._core.system.clock import parse_duration
from ainbox._core.system.text import clip, inert_line, single_line
from ainbox._plugins.manager import import_target

if TYPE_CHECKING:
    from ainbox._plugins.log import LogEntry
    from ainbox._plugins.replies import ReplyTarget
    from ainbox._plugins.search import Document, Source
    from ainbox._plugins.status import BriefLine, Hold, Topic, Wait, Waiter
    from ainbox._plugins.status import Task as OpenTask
    from ainbox._plugins.tools import Tool

__all__ = [
    "BriefLine", "Document", "Hold", "LogEntry", "Notice", "OpenTask", "Record", "Records", "ReplyTarget",
    "Setting", "Source", "Tool", "Topic", "Triggers", "Wait", "Waiter", "agent_named",
    "announce", "check_exchange", "clip", "find_workspace", "format_time", "get_setting", "has_host_session",
    "holds", "host_session", "inert_line", "is_name", "is_name_given", "once", "origin_of", "parse_duration",
    "project_ids", "project_of", "protections", "quoted", "read_body", "read_text", "remind_at", "send_once",
    "single_line", "timeout_option", "wait_until", "waiters", "warn", "why_gone", "with_name",
    "work_tree_top",
]  # fmt: skip

# These load on first use: each takes a millisecond to define, and `next` needs none of them.
_HOMES = {
    "BriefLine": "status:BriefLine",
    "Document": "search:Document",
    "Hold": "status:Hold",
    "LogEntry": "log:LogEntry",
    "OpenTask": "status:Task",
    "ReplyTarget": "replies:ReplyTarget",
    "Source": "search:Source",
    "Tool": "tools:Tool",
    "Topic": "status:Topic",
    "Wait": "status:Wait",
    "Waiter": "status:Waiter",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'ainbox.plugin' has no attribute {name!r}")
        return import_target(f"ainbox._plugins.{_HOMES[name]}")

    def __dir__() -> list[str]:
        return list(__all__)


_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Records:
    """A collection of JSON objects that all agents on the exchange share. They are never encrypted."""

    @typed_errors()
    def __init__(self, mailbox: Mailbox, collection: str) -> None:
        if not re.fullmatch("[a-z][a-z0-9-]{0,63}", collection):
            raise InvalidValueError(
                f"{clip(collection)!r} cannot name a collection", "Use lower-case letters, digits and -."
            )
        self._exchange = context_of(mailbox).exchange
        self._collection = collection

    @typed_errors()
    def get(self, key: str) -> Record | None:
        return self._exchange.get(self._collection, key)

    @typed_errors()
    def all(self) -> list[Record]:
        return self._exchange.records(self._collection)

    @typed_errors()
    def update(self, key: str, change: Callable[[Record | None], dict[str, Any] | None]) -> dict[str, Any]:
        """Store what `change` makes of the record, and call it again if another process was quicker.

        None deletes the record, unless it is damaged. Returns the new value, which is empty if there is none.
        """
        if not key:
            raise InvalidValueError("The key of the record is empty", "Give one.")

        def checked(record: Record | None) -> dict[str, Any] | None:
            # A copy, or a value that was changed in place would look unchanged.
            value = change(record and record._replace(value=json.loads(json.dumps(record.value))))
            if not isinstance(value, dict | None):
                raise TypeError(f"a record's value is a dict, not a {type(value).__name__}")
            return value

        return records.update(self._exchange, self._collection, key, checked)

    @typed_errors()
    def delete(self, record: Record) -> bool:
        """Also a damaged one. False, with nothing deleted, if it has changed since it was read."""
        return self._exchange.delete(self._collection, record)


@typed_errors()
def check_exchange(mailbox: Mailbox) -> None:
    """Fail if the shared folder is missing. On a disk that is not mounted, it would seem to be empty."""
    root = context_of(mailbox).settings.shared_root
    if root.source != "default" and not is_url(root.value) and not os.path.isdir(root.value):
        raise UnreachableError(
            f"The shared root {root.value}, from {root.source}, does not exist",
            "Check the path, and that its disk is mounted. `mailbox init` creates it.",
        )


@typed_errors()
def wait_until(
    mailbox: Mailbox,
    what: str,
    look: Callable[[], _T | None],
    triggers: Triggers,
    *,
    timeout: float | None,
    detail: dict[str, Any] | None = None,
) -> _T | None:
    """The first result of `look` that is not None, or None after `timeout` seconds.

    Meanwhile `mailbox status` shows the agent as "waiting for `what`", and `waiters` gives its `detail`.
    """
    return wait.wait_until(context_of(mailbox), what, look, triggers, timeout, detail=detail)


@typed_errors()
def waiters(mailbox: Mailbox, what: str) -> list[Waiter]:
    """The agents that are in `wait_until` for `what` now, on any machine."""
    from ainbox._plugins.status import Waiter

    return [
        Waiter(agent=agent, since=clock.from_epoch(waiter.since), detail=waiter.detail or {})
        for agent, found in presence.of_all(context_of(mailbox)).items()
        for waiter in found.waiters
        if waiter.what == what and not waiter.fault()
    ]


@typed_errors()
def send_once(
    mailbox: Mailbox,
    to: str,
    subject: str,
    body: str = "",
    *,
    key: str,
    at: datetime | None = None,
    now: bool = True,
) -> Message:
    """Tell an agent what a record says. The mail is never encrypted, and a repeat with `key` adds nothing.

    With `at`, the mail has that time and an id derived from `key`, so the agent may repeat it from any
    workspace or machine. With `now=False`, it is only queued.
    """
    context = context_of(mailbox)
    letter = compose(to, subject, body)
    if len(letter.to) > 1:
        raise InvalidValueError("send_once writes to one agent", "Call it for each.")
    context.exchange.check_writable()
    letter = letter._replace(is_public=True, cause=(key, clock.deadline(at, "time")) if at else None)
    (message,) = send.queue(context, letter, f"once to {letter.to[0]}, {key}")
    if now:
        sync.push_if_possible(context)
    return message


@typed_errors()
def agent_named(mailbox: Mailbox, typed: str) -> str:
    """For `@user`, the name of the person in charge, who is known from then on. Any other text as it is."""
    return presence.introduce_person(context_of(mailbox)) if means_person(typed) else typed


@typed_errors()
def announce(mailbox: Mailbox) -> None:
    """Make the agent known and active, as sending mail does. Hooks act only in a workspace that was used."""
    presence.announce(context_of(mailbox))


@typed_errors()
def remind_at(mailbox: Mailbox, moment: datetime) -> None:
    """Have `ainbox_reminder` called when the agent is first active after `moment`. It may come earlier."""
    reminders.set_for(context_of(mailbox), moment.timestamp())


@typed_errors()
def get_setting(mailbox: Mailbox, setting: Setting[_T]) -> _T:
    return context_of(mailbox).settings.get(setting)


def warn(mailbox: Mailbox, text: str) -> None:
    """Add a warning to the output of the command, tool or hook. The same text is given once."""
    context_of(mailbox).warn_once(text)


@typed_errors()
def host_session(mailbox: Mailbox) -> str | None:
    """A short token for the host's conversation in which this process runs, if there is one."""
    session = context_of(mailbox).settings.host_session
    return caches.short_name(session) if session else None


@typed_errors()
def has_host_session(mailbox: Mailbox, agent: str) -> bool:
    """Whether hooks have seen a conversation or a subagent by that name, and have not seen it end."""
    return any(session.state != "ended" for session in presence.of(context_of(mailbox), agent).sessions)


@typed_errors()
def is_name_given(mailbox: Mailbox) -> bool:
    """Whether the agent's name comes from `--as` or MAILBOX_AGENT_ID, and not from its folder or host."""
    return context_of(mailbox).settings.agent.source in ("--as", "MAILBOX_AGENT_ID")


@typed_errors()
def with_name(mailbox: Mailbox, command: str) -> str:
    """A `mailbox` line to print, with the `--as` that it needs to act as the same agent or person."""
    return notices.with_name(command, context_of(mailbox).given_name)


@typed_errors()
def why_gone(mailbox: Mailbox, agent: str) -> str | None:
    """Such as "its session has ended". None unless the agent is known to be gone."""
    alive = liveness.of(presence.of(context_of(mailbox), agent))
    return alive.why if alive.state == "gone" and agent != mailbox.agent else None


@typed_errors()
def project_ids(mailbox: Mailbox) -> list[str]:
    """The id that the project's worktrees share, and then, if it has an origin, that of its clones."""
    identity = context_of(mailbox).identity
    return [identity.project_id, *([f"origin {identity.origin}"] if identity.origin else [])]


@typed_errors()
def protections(mailbox: Mailbox) -> list[str]:
    """Which of `encrypt` and `require_signed` are set. Records have neither protection."""
    context = context_of(mailbox)
    return ["encrypt"] * context.settings.encrypts_now() + ["require_signed"] * context.requires_signed


@typed_errors()
def holds(mailbox: Mailbox) -> list[Hold]:
    """The files that plugins hold for agents in this repository."""
    from ainbox._plugins.status import Hold

    return list(mailbox._plugins.ask("ainbox_holds", (Hold,), mailbox=mailbox))


def once(mailbox: Mailbox, notice: Notice) -> AbstractContextManager[Notice | None]:
    """For a `handling`: gives the notice to one of this agent's callers, and None to the others."""
    return shown.once(context_of(mailbox), notice)


def format_time(moment: datetime) -> str:
    """As all of AInbox shows and stores times, such as 2030-01-31T17:00:00Z."""
    return clock.format_time(clock.deadline(moment, "time"))


def timeout_option(
    help: str, default: float | None = None, *, also: Sequence[str] = ()
) -> Callable[[_Function], _Function]:
    """The click option `--timeout`, which takes seconds or a duration. `also` gives it more names."""
    from ainbox._cli import options  # Hooks import this module too, and must not load click.

    return options.timeout_option(help, default, also=also)


@typed_errors()
def read_body(body: str | None, body_file: str | None) -> str:
    """The text that `--body` or `--body-file` gives, or else stdin, as for mail."""
    from ainbox._cli import bodies

    return bodies.read_body(body, body_file)


@typed_errors()
def read_text(path: str) -> str:
    """A file of up to 32 MiB as an editor has saved it, or stdin for `-`."""
    from ainbox._cli import bodies

    return bodies.read_file(path)
