"""The person in charge: their default name, and where their mail is kept.

They have one mailbox for each exchange, in the home folder, so that none of their mail lies in an agent's
workspace or is pushed to another team. Their project and settings are those of the folder that they stand in.
"""

from __future__ import annotations

import os
from functools import cached_property

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.ids import digest
from ainbox._core.message.model import OWN_SENDERS
from ainbox._core.message.names import DEAD_LETTERS, checked_name, is_name, normal_name

from . import paths
from .identity import Identity

_RESERVED = (DEAD_LETTERS, *OWN_SENDERS)


def checked_user(typed: str) -> str:
    if (name := checked_name(typed)) in _RESERVED:
        raise InvalidValueError(f"The name {name!r} is reserved", "AInbox uses that name. Choose another.")
    return name


def login() -> str:
    import getpass  # It loads the terminal's modules, and few commands get here.

    try:
        name = normal_name(getpass.getuser())
    except (KeyError, OSError, ImportError):  # A container may run under a number with no account.
        name = ""
    return name if is_name(name) and name not in ("root", *_RESERVED) else "user"


def folder_for(exchange: str) -> str:
    """The folder that holds the person's `.mailbox/` for that exchange."""
    location = os.path.realpath(exchange) if os.path.isabs(exchange) else exchange
    return os.path.join(_folders(), digest(location)[:12])


def is_own_folder(path: str) -> bool:
    return os.path.dirname(path) == _folders() and os.path.basename(path).isalnum()


def _folders() -> str:
    return os.path.join(os.path.realpath(paths.global_folder()), "person")


class PersonIdentity(Identity):
    """Nothing of it is stored, so an agent in a sandbox can tell it too."""

    is_person = True

    def __init__(self, exchange: str, visited: Identity) -> None:
        super().__init__(folder_for(exchange))
        self._visited = visited

    @property
    def workspace_id(self) -> str:
        return digest(self.machine_id, self.workspace)[:16]

    @property
    def project_id(self) -> str:
        return self._visited.project_id

    @cached_property
    def origin(self) -> str | None:
        return self._visited.origin

    @cached_property
    def project_state(self) -> str:
        return self._visited.project_state

    @property
    def is_stored(self) -> bool:
        return True

    def store(self, name: str | None = None) -> None:
        pass
