"""Syncing an agent's mail and listing its notices, within the time that a hook may take."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ainbox._api import Mailbox, context_of
from ainbox._core.config import allowlist
from ainbox._core.context import Context
from ainbox._core.errors import BusyError, MailboxError, UnreachableError
from ainbox._core.exchange import presence, reminders
from ainbox._core.mail import sync
from ainbox._core.mail.inbox import Inbox
from ainbox._core.notices import Notice, author_of
from ainbox._plugins.notices import notices_for, triggers_for

from .stamps import Stamp

SYNC_SECONDS = 4.0
_ASK_AGAIN_SECONDS = 2.0
_PRESENCE_SECONDS = 60.0

Steps = dict[str, Callable[[Context], object]]
"""The keys are the warnings to give when a step fails."""
_PUSHING: Steps = {"Mail stays queued": sync.push, "Nothing was renewed": reminders.deliver_if_due}
_PULLING: Steps = {
    "New mail was not pulled": sync.pull,
    "Expired mail was left": lambda context: Inbox(context).expire(),
    "Presence was not recorded": presence.announce,
}


def push_only(mailbox: Mailbox, stamp: Stamp) -> None:
    context = context_of(mailbox)
    stamp.watch([context.workspace.outbox])
    _watch_reminder(context, stamp)
    run_steps(context, stamp, _PUSHING)


def sync_and_list(
    mailbox: Mailbox, for_syncing: Mailbox, stamp: Stamp, *, pull: bool, then: Steps
) -> list[Notice]:
    """`for_syncing` is a second object for the same mailbox, since a slow sync is left running."""
    context = context_of(mailbox)
    stamp.expire_in(_PRESENCE_SECONDS)
    stamp.watch([context.workspace.outbox, allowlist.config_path()])
    _watch_reminder(context, stamp)
    optional = partial(_failing_open, context, stamp)
    triggers = triggers_for(mailbox, around=optional)
    stamp.watch(triggers.paths)
    if triggers.due:
        stamp.expire_at(triggers.due.timestamp())
    with optional():
        watch_paths = context.exchange.watch_paths(triggers.collections)
        stamp.watch(watch_paths or ())
        if watch_paths is None:
            stamp.expire_in(_ASK_AGAIN_SECONDS)
    run_steps(context_of(for_syncing), stamp, _PUSHING | (_PULLING if pull else {}) | then)
    is_admitted = allowlist.admission(context.warn_once)
    return [notice for notice in notices_for(mailbox, around=optional) if is_admitted(author_of(notice))]


def _watch_reminder(context: Context, stamp: Stamp) -> None:
    stamp.watch([reminders.path_of(context)])
    if due := reminders.due(context):
        stamp.expire_at(due)


@contextmanager
def _failing_open(
    context: Context, stamp: Stamp, consequence: str = "Notices may be missing"
) -> Iterator[None]:
    """One step's failure, or one feature's broken store, must not keep the others from their work."""
    with context.warn_on_error(consequence):
        try:
            yield
        except (MailboxError, OSError) as error:
            stamp.expire_in(_ASK_AGAIN_SECONDS)
            stamp.failures.append(f"{consequence}: {error}")
            # Whoever holds a lock is most often doing the same work, so that is worth no warning.
            if not isinstance(error, BusyError) or isinstance(error, UnreachableError):
                raise


def run_steps(context: Context, stamp: Stamp, steps: Steps) -> None:
    """Each step is safe to be killed in, so one that waits for a lock or a mount is simply left behind."""

    def work() -> None:
        for consequence, step in steps.items():
            with _failing_open(context, stamp, consequence):
                step(context)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(SYNC_SECONDS)
    if worker.is_alive():
        stamp.expire_in(SYNC_SECONDS + _ASK_AGAIN_SECONDS)
        stamp.failures.append(f"Mail may be late: the exchange took more than {SYNC_SECONDS:g} s.")
