"""The workspaces that the user has used with an explicit command.

A cloned repository may bring a `.mailbox/` of its own, and hooks and the MCP server run unasked. So they act
only where there is a record, which lies outside the workspace, and they go by the settings in that record.
The other worktrees and submodules of a used project need no command: `admit` makes their record.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ainbox._core.context import Context
from ainbox._core.errors import MailboxError, StorageError
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.names import safe_name
from ainbox._core.system import caches, files, machine, state_files

from . import host_sessions, identity, kept, paths, person
from .identity import Identity
from .settings import AGENT_ID, SHARED_ROOT, HookSettings, Settings

# These can be huge, and a hook only adds files to them, so they are not searched for links.
_NOT_SEARCHED = ("archive", "sent", "draft")
_ROOT = SHARED_ROOT.name


def records_folder() -> str:
    return os.path.join(paths.global_folder(), "state", "workspaces")


def record_path(workspace: str) -> str:
    name = caches.short_name(workspace) + caches.short_name(workspace[::-1])
    return os.path.join(records_folder(), f"{name}.json")


def _record_path_by_id(workspace_id: str) -> str:
    return os.path.join(records_folder(), f"id-{workspace_id}.json")


def remember(workspace: Identity, settings: dict[str, str]) -> None:
    """The record by id follows a move, and containers do not share it. The one by path is for 0.3.0."""
    record = {
        "workspace": workspace.workspace,
        "source": machine.source_of(workspace.workspace),
        "machine": workspace.machine_id,
        "workspace_id": workspace.workspace_id,
        "project_id": workspace.project_id,
        "settings": settings,
    }
    stored = state_files.load(by_id := _record_path_by_id(workspace.workspace_id))
    if any(stored.get(key) != value for key, value in record.items()):
        for path in (record_path(workspace.workspace), by_id):
            state_files.update(path, **record)


def forget(path: str, workspace_id: str | None) -> None:
    """For a workspace that has been removed. A new one at its path keeps its own record."""
    if workspace_id and workspace_id.isalnum():
        files.remove(_record_path_by_id(workspace_id))
    if state_files.load(record_path(path)).get("workspace_id") == workspace_id:
        files.remove(record_path(path))


def note_use(context: Context) -> None:
    """Record that a command has used this workspace. A failure to do so does not fail the command."""
    if context.is_person:  # A look at a cloned repository must not let hooks act there.
        return
    is_first, context.has_noted_use = not context.has_noted_use, True
    with suppress(MailboxError, OSError):
        if is_first:
            _keep(context)
    if from_hook := context.settings.from_hook:
        with suppress(OSError):
            if is_first:
                _follow_move(context.identity, from_hook.recorded)
        return
    host_session = context.settings.host_session
    with suppress(MailboxError, OSError):
        with suppress(OSError):
            context.identity.store()
        try:
            if is_first or settings_of(context.workspace.path) is None:
                remember(context.identity, context.settings.for_hooks())
            if host_session:
                host_sessions.note_use(host_session)
        except OSError:
            if host_session:
                context.workspace.create()
                files.replace(request_path(context.workspace.path, host_session), b"", durable=False)


def _follow_move(workspace: Identity, settings: dict[str, str]) -> None:
    before = state_files.load(_record_path_by_id(workspace.workspace_id)).get("workspace")
    if before not in (None, workspace.workspace):
        workspace.store()
        remember(workspace, settings)


def _keep(context: Context) -> None:
    """Hooks keep only settings that a command has accepted, and leave a loss for one to report too."""
    workspace, from_hook = context.workspace.path, context.settings.from_hook
    if not kept.stand_in(workspace) or not os.path.isdir(workspace):
        return
    with suppress(OSError):
        kept.report_loss(workspace, context.warn_once, once=not from_hook)
    if not from_hook:
        context.settings.keep()
    elif (current := Settings(workspace)).for_hooks() == from_hook.recorded:
        current.keep()


def accept_root(workspace: str, root: str | None) -> None:
    """The user has changed the project's exchange from another workspace. Nothing else is accepted."""
    if (recorded := settings_of(workspace)) is not None:
        others = {key: value for key, value in recorded.items() if key != _ROOT}
        with suppress(OSError):  # A sandbox must not move other agents' hooks.
            remember(Identity(workspace), others | ({_ROOT: root} if root else {}))


def request_path(workspace: str, host_session: str) -> str:
    """What a command in a sandbox leaves instead of a record, for the session's next hook to take up."""
    return os.path.join(workspace, paths.MAILBOX, "state", "used-by", safe_name(host_session))


def settings_of(workspace: str) -> dict[str, str] | None:
    """What the workspace's own config said when it was last used. None if it never was."""
    if person.is_own_folder(workspace):
        return {}
    record = state_files.load(_record_path_by_id(Identity(workspace).workspace_id))
    if not record:
        record = state_files.load(record_path(workspace))
        if record.get("workspace") != workspace or "workspace_id" in record:
            return None
    settings, before = _settings_in(record), os.path.join(str(record.get("workspace")), "")
    if settings and settings.get(_ROOT, "").startswith(before):  # An exchange inside it has moved along.
        settings[_ROOT] = os.path.join(workspace, settings[_ROOT].removeprefix(before))
    return settings


def _settings_in(record: dict[str, Any]) -> dict[str, str] | None:
    settings = record.get("settings")
    is_valid = isinstance(settings, dict) and all(isinstance(value, str) for value in settings.values())
    return settings if is_valid else None


def _used_in_project(workspace: Identity) -> list[dict[str, str]]:
    """The settings of its used workspaces, those that this one takes its settings from first."""
    found = [*map(settings_of, workspace.counterparts), *map(_settings_in, _records_of_project(workspace))]
    return [settings for settings in found if settings is not None]


def used_workspaces(workspace: Identity) -> list[str]:
    """Those of its project that are still there."""
    named = {path for one in _records_of_project(workspace) if isinstance(path := one.get("workspace"), str)}
    there = (path for path in sorted(named) if os.path.isdir(path) and settings_of(path) is not None)
    return [path for path in there if Identity(path).project_id == workspace.project_id]


def _records_of_project(workspace: Identity) -> Iterator[dict[str, Any]]:
    folder = records_folder()
    for name in sorted(files.list_folder(folder)):
        record = state_files.load(os.path.join(folder, name))
        path = record.get("workspace")
        if "project_id" not in record and isinstance(path, str) and os.path.isdir(path):
            record["project_id"] = Identity(path).project_id
        if record.get("project_id") == workspace.project_id:
            yield record


def admit(folder: str) -> str | None:
    """Start to use the work tree around `folder` if the user has used its project. Returns the workspace."""
    top = paths.work_tree_top(folder)
    if top is None:
        return None
    git, is_linked = os.path.join(top, ".git"), paths.is_linked_worktree(top)
    if not (is_linked or paths.superproject(top) or (os.path.isdir(git) and not os.path.islink(git))):
        return None
    workspace = top
    if settings_of(top) is None and _may_have_brought_mailbox(top, is_linked=is_linked):
        if not is_linked:
            return None
        workspace = identity.substitute_for(top)
    if not (used := _used_in_project(Identity(workspace))):
        return None
    if workspace != top and not os.path.lexists(ignoring := os.path.join(workspace, ".gitignore")):
        files.replace(ignoring, b"*\n")
    if settings_of(workspace) is not None:
        return workspace if is_linked else None
    new = Settings(workspace)
    settings = new.for_hooks()
    if _ROOT in settings and not _is_users_own(new.identity, settings[_ROOT]):
        settings = {key: value for key, value in used[0].items() if key != AGENT_ID.name}
    with suppress(OSError):
        new.identity.store()
    remember(new.identity, settings)
    return workspace


def _may_have_brought_mailbox(top: str, *, is_linked: bool) -> bool:
    workspace = Workspace(top)
    if not os.path.lexists(workspace.mailbox):
        return False
    if is_linked:  # Only use of the mailbox there stores its id.
        return not Identity(top).is_stored
    # A run or `init --team` in a worktree makes one in the main checkout, with no mail and no name.
    has_mail = any(map(files.list_folder, (workspace.inbox, workspace.outbox)))
    return has_mail or not Identity(top).is_main_checkout or AGENT_ID.name in Settings(top).of_workspace()


def refuse_links_out(workspace: Workspace) -> None:
    inside = os.path.join(workspace.path, "")
    pending, seen = [(workspace.mailbox, os.path.realpath(workspace.mailbox))], set()
    while pending:
        path, real = pending.pop()
        if not real.startswith(inside):
            raise StorageError(
                f"{path} is a link that leaves the workspace, so nothing is done there unasked",
                "Put the real file or folder in its place.",
            )
        folder, name = os.path.split(path)
        is_skipped = folder == workspace.mailbox and name in _NOT_SEARCHED
        if not is_skipped and real not in seen and os.path.isdir(real):
            seen.add(real)
            with os.scandir(path) as entries:
                others = [entry for entry in entries if not entry.is_file(follow_symlinks=False)]
            pending += [(entry.path, _resolved(entry, real)) for entry in others]


def _resolved(entry: os.DirEntry[str], real_folder: str) -> str:
    """`realpath` is slow, so it is only for links, and for Windows, where a junction is no symlink."""
    if entry.is_symlink() or os.name == "nt":
        return os.path.realpath(entry.path)
    return os.path.join(real_folder, entry.name)


def honour_request(workspace: str, host_session: str) -> None:
    """A command in a sandbox cannot record its workspace as used, so it leaves a request there.

    The request is named after the host session, which no cloned repository can know. We run outside the
    sandbox, and the agent can write the workspace's config. So that config may choose a name, as any tool
    call can, but only an exchange that the user has chosen.
    """
    request = request_path(workspace, host_session)
    if not os.path.lexists(request):
        return
    refuse_links_out(Workspace(workspace))
    host_sessions.note_use(host_session)
    files.remove(request)
    asked = Settings(workspace)
    settings = asked.for_hooks()
    if _ROOT not in settings or _is_users_own(asked.identity, settings[_ROOT]):
        remember(asked.identity, settings)


def _is_users_own(workspace: Identity, root: str) -> bool:
    """Whether `root` is the user's default, a team in it, or was accepted in this project."""
    default = Settings(workspace.workspace, from_hook=HookSettings({}, None)).shared_root.value
    if root == default or os.path.dirname(root) == os.path.join(default, "teams"):
        return True
    return any(settings.get(_ROOT) == root for settings in _used_in_project(workspace))
