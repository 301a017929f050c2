"""Stopping a teammate, and removing what it no longer needs."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from ainbox._api import Mailbox, context_of, trusted_mailbox
from ainbox._core.errors import ConflictError, MailboxError
from ainbox._core.exchange import presence, questions
from ainbox._core.message.names import PERSON
from ainbox._core.system import files, processes
from ainbox._core.system.text import counted
from ainbox._plugins.manager import Plugins

from . import environment, records, supervisor, worktrees
from .records import Teammate

_ENDED = ("done", "cancelled", "failed")


def stop(teammate: Teammate, plugins: Plugins, warn: Callable[[str], None], *, remove: bool) -> Teammate:
    with records.controlling():
        teammate = teammate.reloaded()
        environment.end_processes(teammate, _supervisor_of(teammate))
        with teammate.supervising():
            teammate = teammate.reloaded()
            is_news = teammate.state != "stopped"
            teammate.enter("stopped", "it was stopped")
            if is_news:
                teammate.log("stopped", "It was stopped.")
        if teammate.is_open and remove:
            raise ConflictError(f"{teammate.name} is stopped, but open in a terminal", "Close that first.")
        try:
            _free(teammate, plugins, warn, is_news=is_news, is_leaving=remove and not teammate.branch)
        except MailboxError as error:
            warn(f"Its tasks and files may not be free: {error} `mailbox status` shows them.")
        if remove:
            if teammate.branch:
                worktrees.remove(teammate)
            files.remove_folder(teammate.path())
    return teammate


def _supervisor_of(teammate: Teammate) -> int | None:
    """Its process id, if that is certain to mean the same process here and now."""
    mark = teammate.supervisor
    is_in_sight = sys.platform == "win32" or processes.condition(mark) is not None
    return mark["pid"] if mark and is_in_sight and teammate.is_supervised else None


def _free(
    teammate: Teammate, plugins: Plugins, warn: Callable[[str], None], *, is_news: bool, is_leaving: bool
) -> None:
    if not os.path.isdir(teammate.workspace):
        if of_project := trusted_mailbox(teammate.project, None, on_warning=warn, plugins=plugins):
            _free_tasks(of_project, teammate.name, warn)
        return
    mailbox = supervisor.mailbox_of(teammate, plugins)
    context = context_of(mailbox)
    if is_news:
        owed = supervisor.sign_off(mailbox, teammate)
        # Their askers have been told, so `status` need not show them as waiting.
        questions.note(context.exchange, "expired", [duty.question for duty in owed if duty.question])
    mailbox.reservations.release()
    _free_tasks(mailbox, teammate.name, warn)
    if is_leaving:
        presence.leave(context)


def _free_tasks(mailbox: Mailbox, name: str, warn: Callable[[str], None]) -> None:
    """A review cannot go to the pool, and its starter is often the author. So the person gets it."""
    if context_of(mailbox).requires_signed:  # Then there are no tasks.
        return
    mailbox.tasks.handoff_all(name)
    if any(task.reviewer == name and task.state not in _ENDED for task in mailbox.tasks.list()):
        reviews = mailbox.tasks.handoff_all(name, to=PERSON)
        warn(
            f"{counted(len(reviews), 'review')} went from {name} to the person in charge. "
            f"`mailbox task handoff --from {PERSON} --to NAME` passes on all that is theirs."
        )
