"""What a workspace must not lose to `git clean`: copies of a few settings, and that it had an inbox.

Both lie in git's own folder, in a stand-in for the workspace that is laid out like one. So the reader of
settings asks it like any other folder. Outside git there is none.

Removing a worktree takes git's folder for it too, so copies of a worktree's mail lie in the user's folder.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from ainbox._core.message import scalars
from ainbox._core.system import files

from . import config_file, paths

_LOST = b"lost"
_MAIL_SECONDS = 30 * 86400


def stand_in(workspace: str) -> str | None:
    top = paths.work_tree_top(workspace)
    return top and paths.stand_in(top, workspace)


def with_stand_ins(folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        yield from filter(None, (folder, stand_in(folder)))


def config_path(workspace: str) -> str | None:
    folder = stand_in(workspace)
    return folder and os.path.join(folder, paths.MAILBOX, paths.CONFIG)


def settings_of(workspace: str) -> dict[str, str]:
    path = config_path(workspace)
    return config_file.read(path) if path else {}


def update(workspace: str, changes: dict[str, str]) -> None:
    """An empty value unsets. With no value left, the folder no longer counts as a workspace once cleaned."""
    before = settings_of(workspace)
    after = {key: value for key, value in (before | changes).items() if value}
    if after != before and (path := config_path(workspace)):
        if after:
            files.replace(path, _as_config(after))
        else:
            files.remove(path)


def restore(workspace: str, settings: dict[str, str]) -> None:
    """For 0.3.0 and for people, who look in the workspace alone."""
    mailbox = os.path.join(workspace, paths.MAILBOX)
    if not os.path.lexists(ignoring := os.path.join(mailbox, ".gitignore")):
        files.replace(ignoring, b"*\n")
    files.replace(os.path.join(mailbox, paths.CONFIG), _as_config(settings))


def _as_config(settings: dict[str, str]) -> bytes:
    return "".join(f"{key}: {scalars.written(value)}\n" for key, value in settings.items()).encode()


def _marker(workspace: str) -> str | None:
    """It exists once the workspace has had an inbox, and holds `_LOST` until a loss has been reported."""
    folder = stand_in(workspace)
    return folder and os.path.join(folder, f"{paths.MAILBOX}-was-made")


def note_creation(workspace: str) -> None:
    """Call it as the inbox is made. If there has been one before, that one is lost."""
    with suppress(OSError):
        if marker := _marker(workspace):
            files.replace(marker, _LOST if os.path.exists(marker) else b"", durable=False)


def loss(workspace: str) -> str | None:
    """What to tell the user, if its `.mailbox/` has been deleted and no command has said so yet."""
    marker = _marker(workspace)
    noted = files.read_bytes(marker) if marker else None
    if noted is None or (noted != _LOST and _has_inbox(workspace)):
        return None
    return (
        f"{os.path.join(workspace, paths.MAILBOX)} was removed, as by `git clean`. "
        "Any unread mail, drafts and runs in it are lost; `mailbox status` shows what can be sent again. "
        "The name, team and `encrypt` still hold."
    )


def report_loss(workspace: str, warn: Callable[[str], None], *, once: bool) -> None:
    if text := loss(workspace):
        warn(text)
    if (marker := _marker(workspace)) and (once if text else not os.path.exists(marker)):
        if _has_inbox(workspace):  # Also one that 0.3.0 made.
            files.replace(marker, b"", durable=False)
        else:
            files.remove(marker)


def _has_inbox(workspace: str) -> bool:
    return os.path.isdir(os.path.join(workspace, paths.MAILBOX, "inbox"))


def _mail_folders() -> str:
    return os.path.join(paths.global_folder(), "state", "worktree-mail")


def mail_folder(project: str) -> str:
    """`project` is as in the routes of mail."""
    return os.path.join(_mail_folders(), project)


def keep_mail(workspace: str, project: str, texts: Iterable[tuple[str, str]]) -> None:
    """For `log` and the dashboard alone, so nothing is synced. Give names and texts as they are stored."""
    with suppress(OSError):
        if (top := paths.work_tree_top(workspace)) and os.path.isfile(os.path.join(top, ".git")):
            for name, text in texts:
                files.replace(os.path.join(mail_folder(project), name), text.encode(), durable=False)


def forget_mail(project: str, names: Iterable[str]) -> None:
    with suppress(OSError):
        for name in names:
            files.remove(os.path.join(mail_folder(project), name))


def clear_old_mail() -> None:
    for project in files.list_folder(_mail_folders()):
        with suppress(OSError):
            with os.scandir(mail_folder(project)) as entries:
                old = [one.name for one in entries if time.time() - one.stat().st_mtime > _MAIL_SECONDS]
            forget_mail(project, old)
            os.rmdir(mail_folder(project))  # It fails unless the folder is empty.
