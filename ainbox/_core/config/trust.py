"""The workspaces that the user has used with an explicit command.

A cloned repository may bring a `.mailbox/` of its own, and hooks and the MCP server run unasked. So they act
only where there is a record, which lies outside the workspace, and they go by the settings in that record.
"""

from __future__ import annotations

import os
from contextlib import suppress

from ainbox._core.context import Context
from ainbox._core.errors import MailboxError, StorageError
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.names import safe_name
from ainbox._core.system import caches, files, state_files

from . import paths
from .settings import SHARED_ROOT, HookSettings, Settings

# These can be huge, and a hook only adds files to them, so they are not searched for links.
_NOT_SEARCHED = ("archive", "sent", "draft")
_ROOT = SHARED_ROOT.name


def records_folder() -> str:
    return os.path.join(paths.global_folder(), "state", "workspaces")


def record_path(workspace: str) -> str:
    name = caches.short_name(workspace) + caches.short_name(workspace[::-1])
    return os.path.join(records_folder(), f"{name}.json")


def remember(workspace: str, settings: dict[str, str]) -> None:
    if settings_of(workspace) != settings:
        state_files.update(record_path(workspace), workspace=workspace, settings=settings)


def note_use(context: Context) -> None:
    """Record that a command has used this workspace. A failure to do so does not fail the command."""
    if context.settings.from_hook:
        return
    with suppress(MailboxError, OSError):
        with suppress(OSError):
            context.identity.store()
        try:
            remember(context.workspace.path, context.settings.for_hooks())
        except OSError:
            if host_session := context.settings.host_session:
                context.workspace.create()
                files.replace(request_path(context.workspace.path, host_session), b"", durable=False)


def request_path(workspace: str, host_session: str) -> str:
    """What a command in a sandbox leaves instead of a record, for the session's next hook to take up."""
    return os.path.join(workspace, paths.MAILBOX, "state", "used-by", safe_name(host_session))


def settings_of(workspace: str) -> dict[str, str] | None:
    """What the workspace's own config said when it was last used. None if it never was."""
    record = state_files.load(record_path(workspace))
    settings = record.get("settings")
    if record.get("workspace") != workspace or not isinstance(settings, dict):
        return None
    return settings if all(isinstance(value, str) for value in settings.values()) else None


def of_project(project: str) -> list[str]:
    """The used workspaces in all worktrees of a repository."""
    folder = records_folder()
    named = (
        state_files.load(os.path.join(folder, name)).get("workspace") for name in files.list_folder(folder)
    )
    return sorted(path for path in named if isinstance(path, str) and paths.project_of(path) == project)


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


def honour_request(folder: str, host_session: str) -> None:
    """A command in a sandbox cannot record its workspace as used, so it leaves a request there.

    The request is named after the host session, which no cloned repository can know. We run outside the
    sandbox, and the agent can write the workspace's config. So that config may choose a name, as any tool
    call can, but only an exchange that the user has chosen.
    """
    workspace = paths.find_workspace(os.path.realpath(folder))
    request = request_path(workspace, host_session)
    if not os.path.lexists(request):
        return
    refuse_links_out(Workspace(workspace))
    files.remove(request)
    settings = Settings(workspace).for_hooks()
    if _ROOT not in settings or _is_users_own(workspace, settings[_ROOT]):
        remember(workspace, settings)


def _is_users_own(workspace: str, root: str) -> bool:
    """Whether `root` is the user's default, a team in it, or was accepted here or in the main checkout."""
    default = Settings(workspace, from_hook=HookSettings({}, None)).shared_root.value
    accepted = (
        (settings_of(folder) or {}).get(_ROOT) for folder in (workspace, *paths.counterparts(workspace))
    )
    return root == default or os.path.dirname(root) == os.path.join(default, "teams") or root in accepted
