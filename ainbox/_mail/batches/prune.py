"""Deleting old mail that has been read or sent. No other folder is ever opened."""

from __future__ import annotations

import os
from datetime import datetime

from ainbox._core.context import Context
from ainbox._core.mail import lookup
from ainbox._core.message import storage
from ainbox._core.system import files

FOLDERS = ("archive", "sent")
_DELETED_AT_ONCE = 1000


def old_mail(context: Context, folder_name: str, before: datetime) -> list[str]:
    """The paths of the agent's own messages. A damaged file is nobody's, so it stays."""
    folder = getattr(context.workspace, folder_name)
    names = sorted(filter(storage.is_message_name, files.list_folder(folder)))
    paths = []
    for done, name in enumerate(names, 1):
        stored = storage.load(os.path.join(folder, name), context.report_damage, header_only=True)
        message = stored and stored.message
        if message and message.sent_at < before and lookup.owner(context, folder, message) == context.agent:
            paths.append(os.path.join(folder, name))
        context.progress(f"Looking through {folder_name}", done, len(names))
    return paths


def delete(paths: list[str]) -> None:
    for start in range(0, len(paths), _DELETED_AT_ONCE):
        files.overlapped(files.remove, paths[start : start + _DELETED_AT_ONCE])
