"""From a board to HTML. Every value is escaped, with its control characters spelled out."""

from __future__ import annotations

import os
from datetime import datetime
from functools import cache
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ainbox._core.system import caches, clock
from ainbox._core.system.text import clip, inert_lines
from ainbox._runs.api import as_time

from . import ballots, graph, markdown
from .actions import EVERYONE, NO_QUESTION
from .board import Board, View
from .fields import key

_HUES = 8


def page(me: str, view: View, board: Board | None, failure: str = "") -> str:
    html = _environment().get_template("page.html").render(me=me, view=view, board=board, failure=failure)
    return html.encode(errors="replace").decode()


def _inert(value: object) -> object:
    return inert_lines(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _duration(moment: datetime) -> str:
    """Never seconds, or the page would differ at every look."""
    now = clock.now()
    passed = clock.elapsed(min(moment, now - (moment - now)))
    return "<1m" if passed.endswith("s") else passed


def _shortened(name: str, length: int) -> str:
    """Names of one team often differ only at the end."""
    return name if len(name) <= length else clip(name, length - 4) + name[-4:]


def _address(parameters: dict[str, str]) -> str:
    return "?" + urlencode(parameters, errors="replace")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "address": _address,
        "ago": clock.ago,
        "basename": os.path.basename,
        "clip": clip,
        "duration": _duration,
        "epoch_ms": as_time,
        "hue": lambda name: f"hue-{caches.checksum(name) % _HUES}",
        "iso": clock.format_time,
        "markdown": markdown.rendered,
        "preview": markdown.preview,
        "shortened": _shortened,
        "timeless": ballots.timeless,
    }
    environment.globals |= {
        "key": key,
        "EVERYONE": EVERYONE,
        "NO_QUESTION": NO_QUESTION,
        "GRAPH_WIDTH": graph.WIDTH,
        "LONGEST": markdown.LONGEST,
    }
    for name in environment.list_templates():  # An upgrade may remove their folder.
        environment.get_template(name)
    return environment
