"""Where to draw who waits on whom.

A few agents stand in a ring, each followed by one that it waits on, so a circle of waits looks like one. More
stand in two columns, across from those they wait on. Names are on the outside, where no arrow goes.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from ainbox._team.api import Wait

WIDTH = 520
_MOST_LARGE = 8
_MOST_ROWS = 20
_ROW_HEIGHT = 22
_MARGIN = 44
_ARROW_LENGTH = 9


class Node(NamedTuple):
    name: str
    at: complex
    label_at: complex
    anchor: str


class Arrow(NamedTuple):
    waiter: str
    on: str
    since: datetime
    is_trouble: bool
    path: str
    head: str
    label_at: complex


class Drawing(NamedTuple):
    height: int
    radius: int
    is_large: bool
    """Few agents get an initial, and their arrows a duration."""
    nodes: list[Node]
    arrows: list[Arrow]


def drawing(waits: Sequence[Wait], troubled: Collection[tuple[str, ...]]) -> Drawing:
    """One arrow for each pair, from its longest wait. Those in trouble come last, to lie on top."""
    since = {
        (wait.waiter, wait.on): wait.since for wait in sorted(waits, key=lambda w: w.since, reverse=True)
    }
    pairs = sorted(since, key=lambda pair: (pair not in troubled, pair))
    linked = _in_walking_order(pairs)
    is_large = len(linked) <= _MOST_LARGE
    height, nodes = _ring(list(linked)) if is_large else _columns(linked)
    radius, places = 19 if is_large else 6, {node.name: node.at for node in nodes}
    arrows = []
    for waiter, on in reversed(pairs):
        start, end = places[waiter], places[on]
        sway = (0.08 if is_large else 0) + (0.1 if (on, waiter) in since else 0)
        bend = (start + end) / 2 - 1j * (end - start) * sway
        if not is_large and start.real == end.real:
            bend += math.copysign(min(40 + abs(end - start) / 2, 170), WIDTH / 2 - start.real)
        shape = _arrow(start, bend, end, radius + 4)
        arrows.append(Arrow(waiter, on, since[waiter, on], (waiter, on) in troubled, *shape))
    return Drawing(height, radius, is_large, nodes, arrows)


def _in_walking_order(pairs: Sequence[tuple[str, str]]) -> dict[str, str | None]:
    """Each agent, and the one from which the walk along the arrows reached it."""
    awaited: dict[str, list[str]] = {}
    waiters: dict[str, list[str]] = {}
    for waiter, on in pairs:
        awaited.setdefault(waiter, []).append(on)
        waiters.setdefault(on, []).append(waiter)
    reached: dict[str, str | None] = {}
    pending: list[tuple[str, str | None]] = [(name, None) for name in reversed(awaited)]
    while pending:
        name, previous = pending.pop()
        if name not in reached:
            reached[name] = previous
            pending += [(other, name) for other in reversed([*awaited.get(name, []), *waiters.get(name, [])])]
    return reached


def _ring(names: Sequence[str]) -> tuple[int, list[Node]]:
    if len(names) <= 2:
        row = [complex(WIDTH / 2 + side * 120, 70) for side in (-1, 1)]
        return 160, [Node(name, at, at + 40j, "middle") for name, at in zip(names, row, strict=False)]
    turns = [2 * math.pi * (number - 0.5) / len(names) for number in range(len(names))]
    nodes = []
    for name, turn in zip(names, turns, strict=True):
        across, down = math.sin(turn), -math.cos(turn)
        at = complex(WIDTH / 2 + 126 * across, _MARGIN + 108 * (down + math.cos(turns[0])))
        if abs(across) < 0.1:
            nodes.append(Node(name, at, at + 40j, "middle"))
        else:
            nodes.append(Node(name, at, at + math.copysign(28, across), "start" if across > 0 else "end"))
    return round(max(node.label_at.imag for node in nodes)) + _MARGIN, nodes


def _columns(linked: Mapping[str, str | None]) -> tuple[int, list[Node]]:
    """A row each, so that names never touch."""
    columns: dict[int, list[str]] = {-1: [], 1: []}
    for name, previous in linked.items():
        side = 1 if previous in columns[-1] else -1
        columns[side if len(columns[side]) < max(_MOST_ROWS, len(linked) / 2) else -side].append(name)
    height = max(240, _ROW_HEIGHT * max(map(len, columns.values())))
    nodes = [
        Node(name, at, at + 13 * side, "start" if side > 0 else "end")
        for side, names in columns.items()
        for row, name in enumerate(names)
        for at in [complex(WIDTH / 2 + side * 110, 12 + height * (row + 0.5) / len(names))]
    ]
    return height + 24, nodes


def _arrow(start: complex, bend: complex, end: complex, gap: float) -> tuple[str, str, complex]:
    heading = _direction(bend, end)
    tail, tip = start + gap * _direction(start, bend), end - gap * heading
    neck = tip - _ARROW_LENGTH * heading
    head = _points(tip, neck + 4.5j * heading, neck - 4.5j * heading)
    return f"M{_points(tail)} Q{_points(bend, neck)}", head, (tail + 2 * bend + neck) / 4


def _direction(start: complex, end: complex) -> complex:
    return (end - start) / (abs(end - start) or 1)


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{point.imag:.1f}" for point in points)
