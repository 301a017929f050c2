"""A team: a project with an exchange of its own."""

from __future__ import annotations

from ainbox._core.config import paths
from ainbox._core.config.settings import SHARED_ROOT, Settings, is_url, split_login, store
from ainbox._core.errors import InvalidValueError
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.names import checked_name, safe_name
from ainbox._core.system import files


def root_of(settings: Settings, team: str) -> str:
    """The setting's value: with `~` kept, so that it holds wherever the home folder is mounted."""
    configured = settings.in_file(paths.global_config(), SHARED_ROOT)
    base = configured.value if configured else f"~/{paths.MAILBOX}"
    name = safe_name(checked_name(team, "team name").lower())
    if is_url(base):
        if "%" in name or "~" in name or not name[0].isalnum() or len(name) > 64:
            raise InvalidValueError(
                "That cannot name a team on a server", "Use up to 64 of a-z, 0-9, - and _."
            )
        scheme, _, rest = split_login(base)[0].partition("://")
        return f"{scheme}://{rest.replace(f'{scheme}://', '').partition('/')[0]}/{name}"
    return f"{base.rstrip('/')}/{files.TEAMS}/{name}"


def join(settings: Settings, workspace: str, root: str) -> None:
    """Linked worktrees take the main checkout's root, so that is where it is set."""
    main = next(iter(paths.counterparts(workspace)), workspace)
    folders = {main, *([workspace] if settings.in_file(settings.local_config, SHARED_ROOT) else [])}
    for folder in folders:
        Workspace(folder).create()
        store(Workspace(folder).config, SHARED_ROOT, root)
