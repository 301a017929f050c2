"""`Mailbox`: the public face of the core.

Every command loads this, so a method imports the rules that `send`, `list` and `read` do without.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING, cast

from ainbox._core.config import host_sessions, identity, paths, trust
from ainbox._core.config.settings import HookSettings, Settings
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, UsageError, typed_errors
from ainbox._core.exchange import presence
from ainbox._core.mail import read, routing, send, sync, threads
from ainbox._core.mail.compose import Letter, compose
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message import names
from ainbox._core.message.model import Message, thread_of
from ainbox._core.system import clock
from ainbox._core.system.text import inert_line
from ainbox._plugins.builtin import SCRIPT_APIS
from ainbox._plugins.manager import Plugins, import_target

if TYPE_CHECKING:
    from ainbox._ballots.public import Ballots
    from ainbox._core.items import Batch
    from ainbox._core.public_values import Agent, SyncResult
    from ainbox._reservations.public import Reservations
    from ainbox._tasks.public import Tasks

ASK_TIMEOUT = 100.0
"""Under the two minutes after which agent hosts commonly end a shell command."""


def _log_warning(text: str) -> None:
    import logging  # Only scripts get here; the command line prints its warnings.

    logging.getLogger("ainbox").warning("%s", inert_line(text))


def _refuse_empty(**arguments: object) -> None:
    for name, value in arguments.items():
        if isinstance(value, str) and not value.strip():
            raise InvalidValueError(f"The value of `{name}` is empty", "Give one, or leave it out.")


def _show_nothing(shown: object) -> None:
    pass


class Mailbox:
    """One agent's mailbox. Expected failures raise `MailboxError`. Use one object per thread.

    `workspace` is the folder that holds, or will hold, `.mailbox/`; `shared` is the shared root.
    What is not given is found as the command line finds it. Warnings go to `on_warning`, or else
    to the logger `ainbox`.
    """

    @typed_errors()
    def __init__(
        self,
        workspace: str | os.PathLike[str] | None = None,
        agent: str | None = None,
        *,
        shared: str | os.PathLike[str] | None = None,
        on_warning: Callable[[str], None] | None = None,
        _plugins: Plugins | None = None,
        _from_hook: HookSettings | None = None,
        _settings: Settings | None = None,
    ) -> None:
        _refuse_empty(workspace=workspace, shared=shared)
        if agent is not None and not agent.strip():
            names.checked_name(agent, hint="Give a name, or leave it out; is a shell variable not set?")
        if agent == names.PERSON and (_from_hook or host_sessions.is_inside_one()):
            raise InvalidValueError(
                f"Only the person in charge acts as {names.PERSON}, and this is an agent's session",
                "Use your own name. The person runs this in a terminal outside the agent's host.",
            )
        if workspace is None:
            session = host_sessions.current() if agent is None else None
            path = identity.workspace_of(paths.current_folder(), session)
        else:
            path = os.path.realpath(workspace)
        warn = on_warning or _log_warning
        settings = _settings or Settings(
            path, agent, None if shared is None else os.fspath(shared), _from_hook
        )
        may_be_new = workspace is not None and _from_hook is None
        self._plugins = _plugins or Plugins(warn)
        self._context = Context(Workspace(path, may_be_new=may_be_new), settings, self._plugins, warn)
        self._context.remind = lambda: self._plugins.remind(self)

    @property
    @typed_errors()
    def agent(self) -> str:
        """The name that this mailbox sends and receives under."""
        return self._context.agent

    @property
    def workspace(self) -> str:
        """The folder that holds `.mailbox/`."""
        return self._context.workspace.path

    @property
    def ballots(self) -> Ballots:
        """Polls, elections, motions and gates."""
        return cast("Ballots", import_target(SCRIPT_APIS["ballots"])(self))

    @property
    def reservations(self) -> Reservations:
        """Keeping other agents off files."""
        return cast("Reservations", import_target(SCRIPT_APIS["reservations"])(self))

    @property
    def tasks(self) -> Tasks:
        """The project's shared plan."""
        return cast("Tasks", import_target(SCRIPT_APIS["tasks"])(self))

    @typed_errors()
    def send(
        self,
        to: str | Iterable[str],
        subject: str,
        body: str = "",
        *,
        correlation_id: str | None = None,
        expires_at: str | datetime | timedelta | None = None,
        in_reply_to: str | None = None,
        fields: Mapping[str, str] | None = None,
        send_key: str | None = None,
        strict: bool = False,
        now: bool = False,
        encrypt: bool = False,
        urgent: bool = False,
    ) -> builtins.list[Message]:
        """Queue one message per recipient; with `now` or the setting `auto_sync`, push them too.

        `to` may name `@all` or a group. `urgent` mail is pushed at once, and shown before other mail.
        A repeat with the same `send_key` returns the first messages. `strict` refuses unknown names.
        """
        _refuse_empty(expires_at=expires_at)
        letter = compose(
            to,
            subject,
            body,
            correlation_id=correlation_id,
            expires_at=expires_at,
            in_reply_to=in_reply_to,
            fields=fields,
            audience_of=self._audience,
            encrypt=encrypt,
            urgent=urgent,
        )
        now = self._context.settings.auto_sync or now or urgent
        self._check_recipients(letter, strict=strict)
        return self._queue(letter, send_key, now=now)

    @typed_errors()
    def reply(
        self,
        id: str,
        body: str = "",
        *,
        subject: str | None = None,
        expires_at: str | datetime | timedelta | None = None,
        send_key: str | None = None,
        encrypt: bool = False,
    ) -> Message:
        """Answer a message in its thread, and push the answer. That to an encrypted one is encrypted."""
        from ainbox._plugins import replies

        _refuse_empty(expires_at=expires_at)
        read.fresh_inbox(self._context)
        original = replies.find(self, id)
        if isinstance(original, replies.ReplyTarget):
            if encrypt or expires_at:
                raise InvalidValueError(
                    f"{original.id} is not mail, so its answer can neither be encrypted nor expire",
                    "Leave that option out, or use `mailbox send`.",
                )
            return original.send(body, send_key)
        letter = threads.reply_to(self._context, original, body, subject, expires_at, encrypt=encrypt)
        presence.warn_of_departed(self._context, letter.to, letter.destinations)
        answer = self._queue(letter, send_key, now=True)[0]
        read.archive_if_shown(self._context, original)
        return answer

    @typed_errors()
    def reply_all(
        self,
        id: str,
        body: str = "",
        *,
        subject: str | None = None,
        expires_at: str | datetime | timedelta | None = None,
        send_key: str | None = None,
        encrypt: bool = False,
    ) -> builtins.list[Message]:
        """The same, with a copy for every other agent in the thread."""
        _refuse_empty(expires_at=expires_at)
        read.fresh_inbox(self._context)
        original = threads.find_any(self._context, id)
        letter = threads.reply_to(
            self._context, original, body, subject, expires_at, self._audience, encrypt=encrypt
        )
        presence.warn_of_departed(self._context, letter.to, letter.destinations)
        answers = self._queue(letter, send_key, now=True)
        read.archive_if_shown(self._context, original)
        return answers

    @typed_errors()
    def next(
        self,
        *,
        timeout: float | None = ASK_TIMEOUT,
        take: bool = False,
        handle: Callable[[Batch], None] = _show_nothing,
    ) -> Batch:
        """Sync, and return all that needs this agent, or wait for it. At the timeout there are no items.

        `handle` gets the batch first; if it raises, or the process dies, the items come again.
        """
        from ainbox._plugins.next import hand_out

        return hand_out(self, handle, timeout=timeout, take=take)

    @typed_errors()
    def retract(self, id: str) -> builtins.list[Message]:
        """Withdraw a message that this agent sent, and return its copies. Whoever has seen it is told."""
        from ainbox._core.mail import retract

        return retract.retract(self._context, id)

    @typed_errors()
    def sync(self, *, push: bool = True, pull: bool = True) -> SyncResult:
        """Move queued mail to the exchange, and this agent's mail from there to the inbox."""
        from ainbox._core.public_values import SyncResult

        pushed, pulled = sync.sync(self._context, outgoing=push, incoming=pull)
        return SyncResult(pushed=pushed, pulled=pulled, skipped=dict(self._context.damaged))

    def list(self, limit: int | None = 10) -> builtins.list[Message]:
        """Pull, and return unread mail, newest first. It stays unread."""
        return self._listing(limit, lambda message: message)[0]

    @typed_errors()
    def read(
        self,
        id: str | None = None,
        *,
        correlation_id: str | None = None,
        handle: Callable[[Message], None] = _show_nothing,
    ) -> Message:
        """Pull, and return the oldest match, archived. With `id`, also one that was read before.

        `handle` gets the message first, while no other reader can; if it raises, or the process
        dies, the message stays unread.
        """
        if id is not None and correlation_id is not None:
            raise UsageError("--id and --correlation-id are mutually exclusive", "Give one of them.")
        inbox = read.fresh_inbox(self._context)
        if id is None:
            return read.read_oldest(self._context, inbox, names.thread_name(correlation_id), handle)
        return read.read_by_id(self._context, inbox, id, handle)

    def archive(self, id: str) -> Message:
        """Mark a message as read."""
        return self.read(id or "")  # To `read`, None would mean the oldest.

    @typed_errors()
    def thread(self, id: str | None = None, *, correlation_id: str | None = None) -> builtins.list[Message]:
        """Sync, and return what this agent sent and got in one thread, in order. Nothing is marked read."""
        if (id is None) == (correlation_id is None):
            raise UsageError("A thread is named by --id or by --correlation-id", "Give one of them.")
        sync.push_if_possible(self._context)
        read.fresh_inbox(self._context)
        thread = names.thread_name(correlation_id) or thread_of(threads.find_any(self._context, id or ""))
        return threads.collect(self._context, thread)

    @typed_errors()
    def wait(
        self,
        *,
        timeout: float | None = None,
        sender: str | None = None,
        correlation_id: str | None = None,
        handle: Callable[[Message], None] = _show_nothing,
    ) -> Message:
        """Sync until there is matching unread mail, and return the oldest. It stays unread.

        `handle` gets it as soon as it is safely in the inbox, before its receipt is written.
        """
        from ainbox._core.mail import ask

        sender = None if sender is None else self._context.agent_named(sender, "sender")
        return ask.first_unread(self._context, sender, names.thread_name(correlation_id), timeout, handle)

    def ask(
        self,
        to: str,
        subject: str,
        body: str = "",
        *,
        timeout: float | None = ASK_TIMEOUT,
        correlation_id: str | None = None,
        send_key: str | None = None,
        strict: bool = False,
        encrypt: bool = False,
    ) -> Message:
        """Send a question, wait for the reply to it, and return that, archived.

        After a `TimedOutError`, repeat the call with the same `send_key`, or pass the error's
        `message_id` to `answer`.
        """
        question = self._put_question(to, subject, body, timeout, correlation_id, send_key, strict, encrypt)
        return self.answer(question.id, timeout=timeout)

    @typed_errors()
    def answer(
        self,
        id: str,
        *,
        timeout: float | None = ASK_TIMEOUT,
        handle: Callable[[Message], None] = _show_nothing,
    ) -> Message:
        """Wait for the reply to a message that this agent sent. `handle` works as in `read`."""
        from ainbox._core.mail import ask

        return ask.answer_to(self._context, ask.find_question(self._context, id), timeout, handle)

    @typed_errors()
    def who(self) -> builtins.list[Agent]:
        """The agents that have used this exchange, the most recently seen first."""
        from ainbox._core.public_values import Agent

        presence.announce(self._context)
        return [
            Agent(
                name=name, last_seen=clock.from_epoch(place.seen), workspace=place.workspace, host=place.host
            )
            for name, place in presence.latest_places(self._context).items()
        ]

    def _audience(self, name: str) -> builtins.list[str]:
        return self._plugins.audience(self, name)

    def _check_recipients(self, letter: Letter, *, strict: bool) -> None:
        presence.announce(self._context)
        aimed = routing.aimed(self._context, letter)
        presence.check_recipients(self._context, aimed.to, aimed.destinations, strict=strict)

    def _queue(self, letter: Letter, send_key: str | None, *, now: bool) -> builtins.list[Message]:
        is_first = not self._context.workspace.exists()
        messages = send.queue(self._context, letter, send_key)
        if is_first:  # So that it shows when this new `.mailbox/` is cleaned away.
            presence.announce(self._context)
        if now:
            sync.push_if_possible(self._context)
        return messages

    @typed_errors()
    def _put_question(
        self,
        to: str | Iterable[str],
        subject: str,
        body: str,
        timeout: float | None,
        correlation_id: str | None,
        send_key: str | None,
        strict: bool,
        encrypt: bool = False,
    ) -> Message:
        from ainbox._core.mail import ask

        letter = compose(
            to, subject, body, correlation_id=correlation_id, audience_of=self._audience, encrypt=encrypt
        )
        if letter.audience:
            raise InvalidValueError("A question goes to one agent", "For several, use `send` and `wait`.")
        if send_key is None:  # A repeat may find an answer from before it left.
            presence.check_not_left(
                self._context, letter.to[0], "Ask another agent; `mailbox who` lists them."
            )
        self._check_recipients(letter, strict=strict)
        return ask.put_question(self._context, letter, send_key, timeout)

    @typed_errors()
    def _listing(
        self, limit: int | None, keep: Callable[[Message], Message]
    ) -> tuple[builtins.list[Message], dict[str, int]]:
        """Also returns how much unread mail each name has in this workspace."""
        if limit is not None and limit < 0:
            raise InvalidValueError(f"The limit {limit} is negative", "Give a number, 0 or more.")
        inbox = read.fresh_inbox(self._context)
        unread = (keep(stored.message) for stored in inbox.unread(newest_first=True))
        messages = builtins.list(islice(unread, None if limit is None else min(limit, 2**31 - 1)))
        inbox.expire()
        return messages, inbox.counts()


def context_of(mailbox: Mailbox) -> Context:
    """For built-in features, which work below the public API."""
    return mailbox._context


def person_mailbox(mailbox: Mailbox) -> Mailbox:
    """That of the person in charge, who stands in the same folder. In a host's session, it marks no mail."""
    context = mailbox._context
    settings = context.settings.of_person()
    return Mailbox(mailbox.workspace, on_warning=context.warn, _plugins=mailbox._plugins, _settings=settings)


@typed_errors()
def trusted_mailbox(
    workspace: str,
    host_session: str | None,
    agent: str | None = None,
    *,
    on_warning: Callable[[str], None],
    plugins: Plugins | None = None,
) -> Mailbox | None:
    """For hooks, the MCP server and wake-ups. None unless the user has used the workspace.

    A link that leads out of it is a `StorageError`. The checks hold for now, so a server asks each time.
    """
    recorded = trust.settings_of(workspace)
    if recorded is None or Workspace(workspace).is_removed:
        return None
    trust.refuse_links_out(Workspace(workspace))
    from_hook = HookSettings(recorded, host_session and host_sessions.latest_id(host_session))
    return Mailbox(workspace, agent, on_warning=on_warning, _plugins=plugins, _from_hook=from_hook)
