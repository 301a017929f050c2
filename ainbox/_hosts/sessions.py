"""Which host sessions are open, and under which names."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from ainbox._api import Mailbox, context_of, trusted_mailbox
from ainbox._core.config import host_sessions, identity, paths, trust
from ainbox._core.config.host_sessions import HOME_FIELDS, Session
from ainbox._core.config.identity import Identity
from ainbox._core.config.settings import FOLDER_NAME
from ainbox._core.context import Context
from ainbox._core.errors import ConflictError
from ainbox._core.exchange import presence
from ainbox._core.mail.inbox import Inbox
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.names import safe_name
from ainbox._core.system import clock, files, processes, state_files
from ainbox._hosts.adapters.host import Call, Host
from ainbox._plugins.manager import Plugins

from .hooks import idle

_OPEN_SECONDS = 30 * 60
"""How long a silent session counts as open. A host that is killed never says that it has ended."""
_OPEN_SECONDS_WITH_PROCESS = 24 * 3600
_CLEARING_SECONDS = 60
_KEPT_SECONDS = 30 * 24 * 3600


def state_prefix(host: str, session_id: str) -> str:
    """The path, less its extension, of the files that hooks and wakers keep for a session or subagent."""
    return os.path.join(idle.state_folder(), safe_name(f"{host}-{session_id}"))


def workspace_of(call: Call) -> str:
    """The workspace in which a command of the session would act."""
    return identity.workspace_of(os.path.realpath(call.folder), call.session, from_hook=True)


def mailbox_of(call: Call, plugins: Plugins, warn: Callable[[str], None]) -> Mailbox | None:
    """An agent that has changed to a folder where hooks cannot act keeps the mailbox that it had."""

    def workspaces() -> Iterator[str | None]:
        yield workspace_of(call)
        session, folder = host_sessions.load(call.session), os.path.realpath(call.folder)
        home = identity.home_of(session)
        if home is None or Identity(paths.find_workspace(folder)).project_id == session.project_id:
            yield trust.admit(folder)
        yield home or (session.folder and paths.find_workspace(os.path.realpath(session.folder)))

    for workspace in filter(None, workspaces()):
        if mailbox := trusted_mailbox(workspace, call.session, on_warning=warn, plugins=plugins):
            return mailbox
    return None


def meet(call: Call, mailbox: Mailbox) -> None:
    """Record who the session is, for its commands and its MCP server."""
    settings, session = context_of(mailbox).settings, host_sessions.load(call.session)
    here = settings.identity
    asked_for = workspace_of(call)
    facts: dict[str, object] = {
        "workspace": here.workspace,
        "workspace_id": here.workspace_id,
        "agent": mailbox.agent,
        "visiting": None if asked_for == here.workspace else asked_for,
    }
    if identity.home_of(session) in (None, here.workspace):
        name = here.name_of_session(call.session)
        facts |= dict(
            zip(HOME_FIELDS, (here.workspace, here.workspace_id, here.project_id, name), strict=True)
        )
    note(call.session, id=call.session, ended=None, **facts)


def is_passer_by(host: Host, call: Call, mailbox: Mailbox) -> bool:
    """A headless session beside an open one of its name, until it uses the mailbox."""
    if host_sessions.load(call.session).is_passing is None:
        here = context_of(mailbox).identity
        is_beside = any(
            _is_in(other, here) or other.project_id == here.project_id
            for _, other in _open_as(mailbox.agent, call.session)
        )
        note(call.session, is_passing=is_beside and host.is_headless(call))
    return host_sessions.is_passer_by(call.session)


def note(session_id: str, **facts: object) -> None:
    state_files.update(host_sessions.record_path(session_id), seen=time.time(), **facts)


def begin(host: str, call: Call) -> bool:
    """Returns whether this is the first start, and not one after compaction or a pause."""
    known = host_sessions.load(call.session)
    note(
        call.session,
        id=call.session,
        host=host,
        folder=(_is_open(known) and known.folder) or call.folder,
        process=call.process,
        mark=processes.mark(call.process) if call.process else None,
        started=time.time(),
        ended=None,
        continued_as=None,
        is_passing=known.is_passing if call.is_compacted else None,
    )
    if call.process:
        host_sessions.note_process(call.process, call.session)
    if call.is_cleared:
        _inherit(call)
    for folder in (host_sessions.records_folder(), idle.state_folder()):
        _forget_old(folder)
    return known.started is None


def end(call: Call) -> None:
    """The name stays bound, for when the session is resumed."""
    note(call.session, ended="cleared" if call.is_cleared else "closed")


def others_named(workspace: Identity, name: str, session_id: str) -> list[str]:
    """The ids of the other open sessions that go by `name` in this workspace."""
    return [other_id for other_id, other in _open_as(name, session_id) if _is_in(other, workspace)]


def _open_as(name: str, but: str) -> Iterator[tuple[str, Session]]:
    for other_id, other in _seen_within(_OPEN_SECONDS_WITH_PROCESS):
        is_namesake = other_id != but and other.agent == name
        if is_namesake and _is_open(other) and not host_sessions.is_passer_by(other_id):
            yield other_id, other


def _is_in(session: Session, workspace: Identity) -> bool:
    if session.workspace_id:
        return session.workspace_id == workspace.workspace_id
    return session.workspace == workspace.workspace


def take_name(workspace: Workspace, session_id: str, name: str, *, force: bool) -> None:
    workspace.create()
    here = Identity(workspace.path)
    with workspace.lock("names"):
        holders = others_named(here, name, session_id)
        if holders and not force:
            raise ConflictError(
                f"Another session in this folder goes by {name!r}",
                "Choose another name, or add --force if that session is closed.",
            )
        host_sessions.bind(workspace.path, session_id, name)
        _forget_old_names(os.path.dirname(host_sessions.binding_path(workspace.path, session_id)))
        with suppress(OSError):  # A sandbox may keep us out of the home folder; the next hook notes it.
            place = {"workspace": here.workspace, "workspace_id": here.workspace_id}
            note(session_id, id=session_id, agent=name, ended=None, **place)
            for holder in holders:
                state_files.update(host_sessions.record_path(holder), ended="closed")


def leave_default_name(former: Context, session_id: str) -> None:
    """A name that nobody goes by any more would stay in `@project`, and ballots would wait for it."""
    here = former.identity
    with former.ignoring_errors():
        if former.settings.agent.source != FOLDER_NAME or not here.counterparts:
            return
        has_mail = Inbox(former).names() or former.agent in former.exchange.backlogs()
        if not (has_mail or others_named(here, former.agent, session_id)):
            presence.leave(former)


def _inherit(call: Call) -> None:
    """The home and the name of the session that this host process cleared last."""
    cleared = [
        (former.seen, former_id, former.workspace)
        for former_id, former in _seen_within(_CLEARING_SECONDS)
        if former.ended == "cleared" and former.process == call.process and not former.continued_as
    ]
    if cleared:
        _, former_id, workspace = max(cleared, key=lambda one: one[:2])
        state_files.update(host_sessions.record_path(former_id), continued_as=call.session)
        former = host_sessions.load(former_id)
        note(call.session, agent=former.agent, **{key: getattr(former, key) for key in HOME_FIELDS})
        if workspace and (name := host_sessions.bound_name(workspace, former_id)):
            trust.refuse_links_out(Workspace(workspace))
            host_sessions.bind(workspace, call.session, name)


def _seen_within(seconds: float) -> Iterator[tuple[str, Session]]:
    for path, age in _ages(host_sessions.records_folder()):
        if age < seconds and (session := host_sessions.load_file(path)).id and session.seen:
            yield session.id, session


def _is_open(session: Session) -> bool:
    """Goes by the host's process, or by the time where that cannot be seen, as from a sandbox."""
    if session.ended or session.seen is None:
        return False
    condition = processes.condition(session.mark)
    return clock.age(session.seen) < _OPEN_SECONDS if condition is None else condition != "ended"


def _ages(folder: str) -> Iterator[tuple[str, float]]:
    now = time.time()
    for name in files.list_folder(folder):
        with suppress(FileNotFoundError):
            path = os.path.join(folder, name)
            yield path, now - os.lstat(path).st_mtime


def _forget_old_names(folder: str) -> None:
    for path, age in _ages(folder):
        record = os.path.join(host_sessions.records_folder(), os.path.basename(path))
        if age > _KEPT_SECONDS and not os.path.exists(record):
            files.remove(path)


def _forget_old(folder: str) -> None:
    for path, age in _ages(folder):
        if age > _KEPT_SECONDS:
            with suppress(OSError):
                os.unlink(path)
