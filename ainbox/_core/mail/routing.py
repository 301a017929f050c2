"""Addressing mail, and telling one's own from a namesake's. `exchange/namesakes.py` has the rule."""

from __future__ import annotations

from datetime import datetime, timedelta
from functools import cached_property

from ainbox._core.context import Context
from ainbox._core.exchange import namesakes, presence
from ainbox._core.exchange.interface import Selector, Share
from ainbox._core.exchange.liveness import Place
from ainbox._core.message.model import Route, author_of
from ainbox._core.system import clock

from . import lookup
from .compose import Letter

_LEFT_FOR = timedelta(days=30)


def own_address(context: Context) -> str:
    return str(namesakes.address_of(context.identity))


def own_project(context: Context) -> str:
    return namesakes.address_of(context.identity).project


def is_from_here(context: Context, route: Route) -> bool:
    """For something in this agent's name: False if a namesake in another project made it."""
    origin, own = namesakes.parse(route.origin), namesakes.address_of(context.identity)
    return not route.origin or origin.project == own.project or origin.workspace == own.workspace


def aimed(context: Context, letter: Letter) -> Letter:
    """An answer is for the very agent that wrote, and `@all` for a name in each project that has it."""
    if letter.destinations:
        return letter
    addresses: dict[str, list[str]] = {}
    if "@all" in map(str.casefold, letter.audience):
        for name, found in presence.of_all(context).items():
            projects = [
                namesakes.address_at(place).project
                for place in namesakes.one_per_project(found.living_places)
            ]
            if len(found.places) > 1:
                addresses[name] = list(filter(None, projects))
    elif answered := (letter.in_reply_to or "").strip():
        for stored in lookup.candidates(
            context, answered, (context.workspace.inbox, context.workspace.archive)
        ):
            if stored.message.id == answered:
                addresses[author_of(stored.message)] = [stored.message._route.origin]
    return letter.aimed_at(addresses)


def is_overdue(sent_at: datetime) -> bool:
    """Whether mail that is left for a namesake has waited so long that it counts as expired."""
    return clock.now() - sent_at > _LEFT_FOR


class OwnMail(Selector):
    """For one pull. The name's presence is read once, and only if there is mail."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._shares: dict[Route, Share] = {}

    def has_namesakes(self) -> bool:
        return bool(self._places[1])

    def share_of(self, route: Route, sent_at: datetime | None) -> Share:
        """Overdue mail is claimed, so that the pull can expire it."""
        share = self._share(route)
        return "own" if share == "other" and sent_at and is_overdue(sent_at) else share

    def includes(self, route: Route) -> bool:
        return route == Route() or self._share(route) != "other"

    def _share(self, route: Route) -> Share:
        if route not in self._shares:
            self._shares[route] = namesakes.share_of(route, *self._places)
        return self._shares[route]

    @cached_property
    def _places(self) -> tuple[Place, list[Place]]:
        identity = self._context.identity
        places = self._context.presence_of(self._context.agent).places
        here = next((place for place in places if place.is_of(identity)), Place("", ""))
        return here.located_at(identity), [place for place in places if not place.is_of(identity)]
