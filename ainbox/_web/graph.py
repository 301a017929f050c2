"""Where to draw who waits on whom.

Agents stand in a ring with their names outside it, so no arrow crosses an agent or a name, whatever the
shape of the waits. Each is followed by one that it waits on, which makes a circle of waits look like one.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from .._team.api import Wait

WIDTH = 520
_MOST_LARGE = 8
_ROW_HEIGHT = 24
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
    names = _in_ring_order(pairs)
    is_large = len(names) <= _MOST_LARGE
    height, nodes = _oval(names) if is_large else _two_arcs(names)
    radius, places = 19 if is_large else 6, {node.name: node.at for node in nodes}
    centre = complex(WIDTH, height) / 2
    arrows = []
    for waiter, on in reversed(pairs):
        start, end = places[waiter], places[on]
        middle = (start + end) / 2
        if is_large:
            bend = middle - 1j * (end - start) * (0.2 if (on, waiter) in since else 0.08)
        else:
            inward = (centre - middle) / (abs(centre - middle) or 1) * min(abs(centre - middle), 70)
            bend = middle + inward - 14j * _direction(start, end) * ((on, waiter) in since)
        shape = _arrow(start, bend, end, radius + 4)
        arrows.append(Arrow(waiter, on, since[waiter, on], (waiter, on) in troubled, *shape))
    return Drawing(height, radius, is_large, nodes, arrows)


def _in_ring_order(pairs: Sequence[tuple[str, str]]) -> list[str]:
    awaited: dict[str, list[str]] = {}
    waiters: dict[str, list[str]] = {}
    for waiter, on in pairs:
        awaited.setdefault(waiter, []).append(on)
        waiters.setdefault(on, []).append(waiter)
    placed: dict[str, None] = {}
    pending = list(reversed(awaited))
    while pending:
        if (name := pending.pop()) not in placed:
            placed[name] = None
            pending += reversed([*awaited.get(name, []), *waiters.get(name, [])])
    return list(placed)


def _oval(names: Sequence[str]) -> tuple[int, list[Node]]:
    if len(names) <= 2:
        row = [complex(WIDTH / 2 + side * 120, 70) for side in (-1, 1)]
        return 160, [Node(name, at, at + 40j, "middle") for name, at in zip(names, row, strict=False)]
    height, nodes = 330, []
    for number, name in enumerate(names):
        turn = 2 * math.pi * (number - 0.5) / len(names)
        across, down = math.sin(turn), -math.cos(turn)
        at = complex(WIDTH / 2 + 140 * across, height / 2 + 108 * down)
        if abs(down) > 0.8 and abs(across) < 0.3:
            nodes.append(Node(name, at, at + 36j * math.copysign(1, down), "middle"))
        else:
            nodes.append(Node(name, at, at + math.copysign(28, across), "start" if across > 0 else "end"))
    return height, nodes


def _two_arcs(names: Sequence[str]) -> tuple[int, list[Node]]:
    """Down the right and up the left, a row each, so that names never touch."""
    rows = math.ceil(len(names) / 2)
    step = max(_ROW_HEIGHT, 280 // rows)
    nodes = []
    for number, name in enumerate(names):
        side, row = (1, number) if number < rows else (-1, 2 * rows - 1 - number)
        down = (2 * row + 1) / rows - 1
        at = complex(WIDTH / 2 + side * (30 + 100 * math.sqrt(1 - down**2)), 12 + (row + 0.5) * step)
        nodes.append(Node(name, at, at + 13 * side, "start" if side > 0 else "end"))
    return rows * step + 24, nodes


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
