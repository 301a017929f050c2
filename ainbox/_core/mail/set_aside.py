"""Where mail goes that `require_signed` refuses. Nothing there is ever shown, announced or deleted."""

from __future__ import annotations

import os

from ainbox._core.context import Context
from ainbox._core.message import ids, storage
from ainbox._core.message.names import safe_name
from ainbox._core.message.storage import Stored
from ainbox._core.system import files
from ainbox._core.system.text import clip


def folder(context: Context) -> str:
    return os.path.join(context.workspace.mailbox, "set-aside", safe_name(context.agent))


def paths(context: Context) -> list[str]:
    names = filter(storage.is_message_name, files.list_folder(folder(context)))
    return [os.path.join(folder(context), name) for name in sorted(names)]


def keep(context: Context, stored: Stored, cause: str) -> None:
    """The name follows from the text, so forgeries of one id do not overwrite each other."""
    name = f"{stored.name.removesuffix('.md')}.{ids.digest(stored.text)[:16]}.md"
    path = os.path.join(folder(context), name)
    files.replace(path, stored.text.encode())
    context.damaged[path] = f"set aside: {cause}"
    context.warn(f"Set aside mail that claims to be from {clip(stored.message.sender)!r}, as {cause}: {path}")
