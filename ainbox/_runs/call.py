"""What a run command is given: the database, the run, the agent and the body that its options name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli import bodies
from ainbox._cli.invocation import Invocation
from ainbox._core.config import paths, trust
from ainbox._core.errors import InvalidValueError, StorageError, TimedOutError, UsageError
from ainbox._core.mail.compose import LARGE_BODY_HINT
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.format import MAX_BODY, body_size
from ainbox._core.system.text import clip, valid_unicode
from ainbox._plugins.notices import what_else_awaits

from . import envelope, layout, registry
from .database import opened
from .member import Member
from .options import checked_name

Data = dict[str, Any]


class Call:
    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self.database: str | None = None
        self.run: str | None = None
        self.body: str | None = None
        """Stands in for stdin, when a program calls rather than a shell."""
        self.deliver: Callable[[Data], None] = self._print

    def _print(self, success: Data) -> None:
        envelope.write(success, as_text=self.invocation._asks_for_text)

    @staticmethod
    def of(ctx: click.Context) -> Call:
        call: Call = ctx.meta.setdefault(__name__, Call(ctx.find_root().ensure_object(Invocation)))
        return call

    @property
    def workspace(self) -> str:
        return self.invocation.mailbox.workspace

    @property
    def host_session(self) -> str | None:
        return context_of(self.invocation.mailbox).settings.host_session

    def check_options(self) -> None:
        if self.run is None:
            raise UsageError(
                "Missing option '--run'",
                "This is a run command: `mailbox --run RUN COMMAND`. For mail, see `mailbox help`.",
            )
        if self.database is not None and not os.path.isabs(self.database):
            raise InvalidValueError(f"--db {clip(self.database)!r} is not absolute", "Give the full path.")

    @contextmanager
    def member(self, *, create: bool = False) -> Iterator[Member]:
        mailbox = self.invocation.mailbox  # This can fail, so it comes before any change.
        given = self.invocation._agent
        agent = mailbox.agent if given is None else checked_name(given, "--as")
        with opened(self._path(create), "rwc" if create else "rw") as db:
            member = Member(db, self.run or "", agent)
            try:
                yield member
            except TimedOutError:
                self._note_use(member)
                self.point_to_next()
                raise
            self._note_use(member)

    def remember(self, member: Member, agent: str) -> None:
        if not registry.remember(self.workspace, member.db.path, agent):
            self.invocation.warn(
                f"{agent!r} gets no notices of this run: {paths.global_folder()} and the workspace cannot "
                "be written to. `wait` and `inbox` work."
            )

    def point_to_next(self) -> None:
        """For a command that has found no message."""
        if hint := what_else_awaits(self.invocation.mailbox):
            self.invocation.warn(hint)

    def _note_use(self, member: Member) -> None:
        self.remember(member, member.agent)
        if self.host_session:
            registry.remember_name(
                self.workspace, self.host_session, member.db.path, member.run, member.agent
            )
        trust.note_use(context_of(self.invocation.mailbox))

    def _path(self, create: bool) -> str:
        given = self.database or layout.default_database(self.workspace)
        if self.database and not os.path.isdir(folder := os.path.dirname(given)):
            raise StorageError(f"There is no folder {folder}", "Create it, or check --db.")
        path = os.path.realpath(given)
        valid_unicode(path, "path of the database")  # It goes into messages and packets.
        if create and not self.database:
            Workspace(paths.project_of(self.workspace)).create()
        return path


def enveloped(function: Callable[..., Data]) -> Callable[..., None]:
    """Makes a command's callback of a function that takes a `Call` and returns the envelope's data."""

    @wraps(function)
    def callback(**options: object) -> None:
        call = Call.of(click.get_current_context())
        call.check_options()
        call.deliver(envelope.success(function(call, **options)))

    return callback


def read_body(call: Call, body: str | None, body_file: str | None, *, exact: bool = False) -> str:
    """With `exact`, it must be UTF-8, and a byte order mark is part of it."""
    if call.body is not None:
        # The calling program may have rights that the agent behind it has not.
        if body_file not in (None, "-"):
            raise UsageError("--body-file is for the command line", "Pass the text itself as the body.")
        text = call.body if body in (None, "-") else body
    else:
        text = bodies.read_body(body, body_file, exact=exact)
    text = valid_unicode(text, "body")
    if body_size(text) > MAX_BODY:
        raise InvalidValueError("The body is longer than 10 MiB", LARGE_BODY_HINT)
    return text


def read_nonempty_body(call: Call, body: str | None, body_file: str | None, what: str) -> str:
    text = read_body(call, body, body_file)
    if not text.strip():
        raise InvalidValueError(f"The {what} is empty", "Give it on stdin, with --body-file or with --body.")
    return text
