"""Which queued mail AInbox wrote from a record in the exchange, so that `encrypt` need not seal it.

No header field can say so, since a user can write any. The note holds for the very text that was queued.
"""

from __future__ import annotations

import os

from ainbox._core.message import format, ids
from ainbox._core.message.model import Message, file_name
from ainbox._core.message.storage import Stored
from ainbox._core.system import files

from .workspace import Workspace


def note(workspace: Workspace, message: Message) -> None:
    path = os.path.join(workspace.public_notes, file_name(message))
    files.replace(path, ids.digest(format.render(message)).encode())


def is_public(workspace: Workspace, stored: Stored) -> bool:
    noted = files.read_bytes(os.path.join(workspace.public_notes, stored.name))
    return noted == ids.digest(stored.text).encode()
