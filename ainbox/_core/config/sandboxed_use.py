"""A command in a sandbox cannot record its workspace as used, so it leaves a request in the workspace.

A hook or the MCP server honours it. It is named after the host session, which no cloned repository can know.
But they run outside the sandbox, and the agent can write the workspace's config. So that may choose a name,
as any tool call can, but no exchange that the user has not.
"""

from __future__ import annotations

import os

from ainbox._core.system import files
from ainbox._core.workspace import Workspace

from . import paths, trust
from .settings import Settings, Unasked

_ROOT = "shared_mailbox_path"


def honour_request(folder: str, host_session: str) -> None:
    workspace = paths.find_workspace(os.path.realpath(folder))
    request = trust.request_path(workspace, host_session)
    if not os.path.lexists(request):
        return
    trust.refuse_links_out(Workspace(workspace))
    files.remove(request)
    settings = Settings(workspace).of_workspace()
    if _ROOT not in settings or _is_users_own(workspace, settings[_ROOT]):
        trust.remember(workspace, settings)


def _is_users_own(workspace: str, root: str) -> bool:
    """Their default, a team in it, or what they have accepted here or in the main checkout."""
    default = Settings(workspace, unasked=Unasked({}, None)).shared_root.value
    accepted = (
        (trust.settings_of(folder) or {}).get(_ROOT) for folder in (workspace, *paths.counterparts(workspace))
    )
    return root == default or os.path.dirname(root) == os.path.join(default, "teams") or root in accepted
