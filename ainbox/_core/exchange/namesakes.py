"""Which agent is meant, when several have one name."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from ainbox._core.config.identity import Identity
from ainbox._core.errors import MailboxError

from .liveness import Place

_DIGITS = 8


class Address(NamedTuple):
    """The starts of the ids of a project and a workspace. Each is empty if it is not known."""

    project: str = ""
    workspace: str = ""


def address_of(identity: Identity) -> Address:
    return Address(identity.project_id[:_DIGITS], identity.workspace_id[:_DIGITS])


def address_at(place: Place) -> Address:
    """0.3.0 stored no ids, but those of a folder on this machine can be looked up."""
    if place.project_id and place.workspace_id:
        return Address(place.project_id[:_DIGITS], place.workspace_id[:_DIGITS])
    with suppress(MailboxError, OSError, ValueError):
        if place.is_local and not place.is_removed:
            return address_of(Identity(place.workspace))
    return Address()
