"""The projects in which the team's agents work, so that the page can show one of them and act in it."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from ainbox._api import Mailbox, context_of
from ainbox._core.config import trust
from ainbox._core.errors import NotFoundError
from ainbox._core.exchange import namesakes, presence
from ainbox._core.exchange.liveness import Place


@dataclass(frozen=True, kw_only=True)
class Project:
    id: str
    """As in the routes of mail."""
    name: str
    agents: dict[str, bool]
    """Each of its agents, and whether mail can still reach it there."""
    places: list[Place]

    @property
    def reachable(self) -> list[str]:
        return sorted(name for name, is_there in self.agents.items() if is_there)

    @property
    def whole_id(self) -> str | None:
        """None if only 0.3.0 has worked there."""
        return next((place.project_id for place in self.places if place.project_id), None)

    def contains(self, path: str) -> bool:
        folders = {folder for place in self.places for folder in (place.project, place.workspace) if folder}
        return os.path.join(path, "").startswith(tuple(os.path.join(folder, "") for folder in folders))

    def mailbox_for(self, person: Mailbox) -> Mailbox | None:
        """Only for reading its ids and settings. None unless this user has worked in it on this machine."""
        for place in sorted(self.places, key=lambda place: place.workspace != place.project):
            if place.is_local and not place.is_removed and trust.settings_of(place.workspace) is not None:
                return Mailbox(place.workspace, person.agent, _plugins=person._plugins)
        return None


def known(mailbox: Mailbox) -> list[Project]:
    """By name. The person belongs to none of them."""
    found: dict[str, Project] = {}
    for agent, record in presence.of_all(context_of(mailbox)).items():
        living = record.living_places
        for place in record.places if agent != mailbox.agent and not record.is_person else ():
            if id := namesakes.address_at(place).project:
                # This kind of path splits at either slash, and the place may be on any system.
                name = PureWindowsPath(place.project or place.workspace).name
                project = found.setdefault(id, Project(id=id, name=name or id, agents={}, places=[]))
                project.agents[agent] = project.agents.get(agent, False) or place in living
                project.places.append(place)
    in_use = [project for project in found.values() if project.reachable]
    count = Counter(project.name for project in in_use)
    told_apart = (one if count[one.name] == 1 else replace(one, name=_longer_name(one)) for one in in_use)
    return sorted(told_apart, key=lambda project: (project.name.casefold(), project.id))


def _longer_name(project: Project) -> str:
    place = project.places[0]
    where = PureWindowsPath(place.project or place.workspace).parent.name if place.is_local else place.host
    return f"{project.name} ({where}, {project.id[:4]})"


def find(mailbox: Mailbox, id: str) -> Project:
    if project := next((one for one in known(mailbox) if one.id == id), None):
        return project
    raise NotFoundError("No agent works in that project any more", "Choose another.")
