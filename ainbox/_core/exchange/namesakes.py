"""Which agent is meant, when several have one name.

`to` and `from` stay bare names, which older releases go by. A message's route adds the address that it was
written at, and for an answer the address that it is for. Whoever pulls judges by the route and by the places
that the name has then, so a sender need not reach the exchange, nor know who is yet to come.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ainbox._core.config.identity import Identity
from ainbox._core.errors import MailboxError
from ainbox._core.message.model import Route
from ainbox._core.system import files

from .interface import Share
from .liveness import Place

_DIGITS = 8


class Address(NamedTuple):
    """The starts of the ids of a project and a workspace. Each is empty if it is not known."""

    project: str = ""
    workspace: str = ""

    def __str__(self) -> str:
        return f"{self.project}/{self.workspace}".rstrip("/")


def parse(written: str) -> Address:
    project, _, workspace = written.partition("/")
    return Address(project, workspace)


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


def meant(route: Route, places: Sequence[Place]) -> Sequence[Place]:
    """Those of a name's places that the route leads to. None at all, if it is for one that has left."""
    wanted = parse(route.destination or route.origin)
    neighbours = [place for place in places if wanted.project and address_at(place).project == wanted.project]
    very = [place for place in places if wanted.workspace and address_at(place).workspace == wanted.workspace]
    living = [place for place in very if not place.is_removed]
    if parse(route.destination).workspace:
        heirs = [place for place in places if wanted.project in (place.heir_of or "").split()]
        return living or neighbours + heirs or very  # In a project, a name passes to the next workspace.
    if of_person := [place for place in places if place.is_person]:
        return of_person
    # A place at the sender's own path, but with another id, is in another container.
    own_paths = {place.workspace for place in living}
    return living + [place for place in neighbours if place.workspace not in own_paths] or places


def share_of(route: Route, here: Place, others: Sequence[Place]) -> Share:
    """For the agent that is `here`, whose name is also in use at the `others`."""
    found = meant(route, [here, *others])
    if here not in found:
        return "other"
    return "own" if len(found) == 1 else "shared"


def inherited(here: Place, others: Sequence[Place]) -> str | None:
    """For a new place. Answers follow a name to a fresh clone, or to a script's next temporary folder."""
    deleted = {
        address_at(place).project
        for place in others
        if place.is_removed and (place.project == here.project or files.is_missing(place.project))
    }
    return " ".join(sorted(deleted - {"", address_at(here).project})) or None


def one_per_project(places: Sequence[Place]) -> list[Place]:
    """Of each project, the latest."""
    found: dict[str, Place] = {}
    for place in places:
        found.setdefault(address_at(place).project or f"{place.host}:{place.project}", place)
    return list(found.values())
