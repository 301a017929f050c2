"""Starting a teammate, or letting one go on: who may, with what, and in which order."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import NamedTuple

from ainbox._api import Mailbox, context_of
from ainbox._core.config import host_sessions, paths, trust
from ainbox._core.config.identity import Identity
from ainbox._core.config.person import checked_user
from ainbox._core.config.settings import AGENT_ID, ENCRYPT, SHARED_ROOT, Settings, is_url, store
from ainbox._core.context import Context
from ainbox._core.errors import (
    ConflictError,
    InvalidValueError,
    MailboxError,
    UnreachableError,
    UsageError,
)
from ainbox._core.exchange import liveness, presence
from ainbox._core.mail import sync
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.names import PERSON
from ainbox._core.system import clock, files, process_tree, processes
from ainbox._core.system.text import clip, counted, inert_line

from . import environment, records, settings, supervisor, turn, worktrees
from .records import Teammate

_NAME = r"\w[\w-]{0,39}"
_MODEL = r"[A-Za-z0-9][A-Za-z0-9_.:/@\[\]-]{0,199}"
_SANDBOX_VARIABLES = ("SANDBOX_RUNTIME", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")


class Request(NamedTuple):
    """Only a name is needed for a teammate that has run before."""

    name: str
    host: str | None = None
    body: str | None = None
    task: str | None = None
    model: str | None = None
    here: bool = False


def start(mailbox: Mailbox, request: Request) -> tuple[Teammate, str | None]:
    """Also returns the id of the question that carries the body."""
    context = context_of(mailbox)
    if not settings.get(settings.TEAMMATES):
        hint = (
            f"They spend the user's money, so the user turns them on, in a terminal: {settings.TURNING_ON}."
        )
        raise InvalidValueError("Teammates are off", hint)
    check_may_control(context)
    request = _checked(request)
    presence.announce(context)
    with records.controlling():
        known = [one for one in records.stored() if one.project_id == context.identity.project_id]
        former = next((one for one in known if one.name == request.name), None)
        teammate = _continued(former, request) if former else _new(mailbox, request)
        host = environment.host_named(mailbox._plugins, teammate.host)
        environment.program_of(host, teammate.project)
        is_from_its_folder = former and former.workspace == context.workspace.path and former.branch
        if request.body or not is_from_its_folder:
            _check_name_is_free(context, teammate)
        _check_room(mailbox)
        is_to_hand_off = request.task is not None and _is_to_hand_off(mailbox, request.task, teammate.name)
        if former:
            environment.end_processes(former)  # A turn may have outlived a killed supervisor.
        try:
            _move_in(context, teammate)
            host.turn_arguments(
                turn.next_turn(teammate)
            )  # It refuses a checkout that would widen permissions.
            presence.announce(context_of(supervisor.mailbox_of(teammate, mailbox._plugins)))
            question = _put_question(mailbox, teammate, request.body) if request.body else None
            if request.task and is_to_hand_off:
                mailbox.tasks.handoff(request.task, to=teammate.name)
        except (MailboxError, OSError):
            if not former and teammate.base:
                with suppress(MailboxError):
                    worktrees.remove(teammate)
            raise
        return _launch(mailbox, teammate), question


def check_may_control(context: Context) -> None:
    """A teammate is known by its variable, its session or its supervisor, so `--as` changes nothing."""
    ancestors, session = set(processes.ancestors()), context.settings.host_session
    if os.environ.get(host_sessions.TEAMMATE_VARIABLE) or any(
        one.session == session
        or (one.supervisor and one.supervisor["pid"] in ancestors and one.is_supervised)
        for one in records.stored()
    ):
        raise InvalidValueError("A teammate starts and stops no teammates", "Ask whoever started you.")
    with suppress(OSError):
        files.make_folder(records.records_folder())
    if any(map(os.environ.get, _SANDBOX_VARIABLES)) or not os.access(records.records_folder(), os.W_OK):
        raise UnreachableError(
            "Teammates cannot be started or stopped from a sandbox", "The user can, in a terminal."
        )


def _checked(request: Request) -> Request:
    name = checked_user(request.name)
    if not re.fullmatch(_NAME, name):
        hint = "It names a folder and a branch too, so use up to 40 letters, digits, _ and -."
        raise InvalidValueError(f"A teammate cannot be called {clip(name)!r}", hint)
    if request.model is not None and not re.fullmatch(_MODEL, request.model):
        raise InvalidValueError(
            f"{clip(request.model)!r} is no model's name", "Give it as the host lists it."
        )
    if request.body is not None and request.task is not None:
        raise UsageError("--body and --task are mutually exclusive", "Give one of them.")
    if request.body is not None and not request.body.strip():
        raise InvalidValueError("The body is empty", "Say what the teammate is to do.")
    return request._replace(name=name)


def _new(mailbox: Mailbox, request: Request) -> Teammate:
    if request.host is None or not (request.body or request.task):
        raise UsageError(f"The teammate {request.name} is new", "Give --host, and --body or --task.")
    project = paths.project_of(mailbox.workspace)
    return Teammate(
        name=request.name,
        host=environment.host_named(mailbox._plugins, request.host).name,
        model=request.model or "",
        project=project,
        project_id=context_of(mailbox).identity.project_id,
        folder=mailbox.workspace if request.here else os.path.join(project, worktrees.FOLDER, request.name),
        branch="" if request.here else worktrees.BRANCHES + request.name,
    )


def _continued(teammate: Teammate, request: Request) -> Teammate:
    if teammate.is_running:
        hint = f"Write to it, or choose another name. `{teammate.command('stop')}` ends it."
        raise ConflictError(f"The teammate {teammate.name} is running already", hint)
    if (request.host or teammate.host).lower() != teammate.host or (request.here and teammate.branch):
        raise ConflictError(
            f"The teammate {teammate.name} has its session with {teammate.host}, in {teammate.folder}",
            f"Choose another name, or first run `{teammate.command('stop')} --remove`.",
        )
    teammate.model = request.model or teammate.model
    return teammate


def _check_name_is_free(context: Context, teammate: Teammate) -> None:
    """A name that has only been used here with `--as`, as for `keys init`, is free."""
    record, here = presence.of(context, teammate.name), context.settings.identity
    beside = [
        place
        for place in record.living_places
        if place.is_beside(here) and place.workspace not in (teammate.folder, teammate.workspace)
    ]
    is_active = liveness.of(record).state not in ("gone", "unknown")
    is_used_here = any(place.is_of(here) for place in record.living_places)
    if (
        teammate.name in (context.agent, context.name_of_person())
        or (teammate.name == here.kept_name and here.workspace != teammate.workspace)
        or any(not place.is_of(here) for place in beside)
        or (is_active and is_used_here and not teammate.workspace)
    ):
        raise ConflictError(f"The name {teammate.name} is in use", "Choose another.")


def _check_room(mailbox: Mailbox) -> None:
    running = [one.name for one in records.stored() if one.is_running]
    if len(running) < settings.get(settings.LIMIT):
        return
    fault = (
        f"The limit of {counted(settings.get(settings.LIMIT), 'teammate')} is reached: {', '.join(running)}"
    )
    hint = f"Stop one. The user can raise the setting {settings.LIMIT.name}."
    context = context_of(mailbox)
    if context.settings.from_hook or host_sessions.is_inside_one():
        with context.warn_on_error("The person was not told"):
            mailbox.send(PERSON, fault, hint, send_key=f"{fault} {clock.now().date()}", now=True)
    raise ConflictError(fault, hint)


def _is_to_hand_off(mailbox: Mailbox, id: str, name: str) -> bool:
    task = mailbox.tasks.get(id)
    if task.state in ("done", "cancelled"):
        raise ConflictError(f"The task {task.id} is {task.state}", "Add a new task.")
    if task.reviewer == name:
        return False
    if task.state == "review":
        raise ConflictError(f"The task {task.id} is for {task.reviewer} to review", "Use that name.")
    if task.owner not in (None, name, mailbox.agent) and task.state != "failed":
        hint = f"First run `mailbox task handoff --id {task.id}`."
        raise ConflictError(f"The task {task.id} belongs to {task.owner}", hint)
    return True


def _move_in(context: Context, teammate: Teammate) -> None:
    """Gives it a workspace in the starter's team."""
    if teammate.branch:
        worktrees.create(teammate, context.workspace.path)
    is_used = trust.settings_of(teammate.folder) is not None
    workspace = teammate.folder if is_used else trust.admit(teammate.folder)
    if workspace is None:
        raise InvalidValueError("No agent has used this project", "Run `mailbox init --private` first.")
    teammate.workspace, teammate.exchange = workspace, context.settings.shared_root.value
    if context.agent != teammate.name:
        teammate.starter = context.agent
    if teammate.branch and not is_used:
        own = Workspace(workspace, may_be_new=True)
        own.create()
        files.replace(os.path.join(own.mailbox, ".gitignore"), b"*\n")
        store(own.config, AGENT_ID, teammate.name)
        if context.settings.encrypt:
            store(own.config, ENCRYPT, True)
        is_from_variable = context.settings.shared_root.source == SHARED_ROOT.variable
        if is_from_variable or Settings(workspace).shared_root.value != teammate.exchange:
            store(own.config, SHARED_ROOT, teammate.exchange)
        trust.remember(Identity(workspace), Settings(workspace).for_hooks())


def _put_question(mailbox: Mailbox, teammate: Teammate, body: str) -> str:
    """As mail, the body can be neither a flag nor a slash command, and its reader knows who wrote it."""
    subject = clip(inert_line(" ".join(body.strip().splitlines()[0].split())))
    question = mailbox._put_question(teammate.name, subject, body, None, None, None, strict=False)
    sync.push_if_possible(context_of(mailbox))
    return question.id


def _launch(mailbox: Mailbox, teammate: Teammate) -> Teammate:
    teammate.turns, teammate.seconds, teammate.supervisor = 0, 0, None
    teammate.enter("starting")
    teammate.log("started", f"Started by {teammate.starter}, with {teammate.host}, in {teammate.folder}.")
    variables = environment.inherited(mailbox._plugins)
    if variables.get(str(SHARED_ROOT.variable)) and not is_url(teammate.exchange):
        variables[str(SHARED_ROOT.variable)] = teammate.exchange  # It may have been relative.
    process_tree.start_in_background(teammate.supervisor_command(), files.home(), variables)
    while (current := teammate.reloaded()).state == "starting":
        if not current.is_running:
            raise MailboxError("The supervising process did not start", "`mailbox doctor` may say why.")
        time.sleep(0.02)
    return current
