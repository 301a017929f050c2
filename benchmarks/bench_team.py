"""`status` with 200 agents and 100,000 messages, wherever those lie."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

from ainbox import Mailbox

from .harness import MAILBOX, Bench, Figure, Place, Ratio
from .stock import AGENTS, MANY, link

_ROUNDS = 9


def _as_each(place: Place, folders: list[Path], act: Callable[[Mailbox], object]) -> None:
    with patch.dict(os.environ, place.environment, clear=True):
        for name, folder in zip(AGENTS, folders, strict=True):
            (folder / ".mailbox" / "inbox").mkdir(parents=True, exist_ok=True)
            act(Mailbox(folder, name, on_warning=lambda _: None))


def _ask(mailbox: Mailbox) -> None:
    mailbox.send("me", "Which port?", fields={"reply_expected": "true"}, now=True)


def _moved(paths: list[Path], folders: list[Path]) -> list[Path]:
    """As a pull would, without its 100,000 fsyncs."""
    inboxes = [folder / ".mailbox" / "inbox" for folder in folders]
    return [path.rename(inboxes[number % len(inboxes)] / path.name) for number, path in enumerate(paths)]


def measure(bench: Bench) -> Iterator[Figure]:
    on_empty, place = bench.place("empty").timer(MAILBOX, "list"), bench.place("team")
    own = [place.workspace.with_name(name) for name in AGENTS]
    queue = place.shared / "shared" / "outbox"
    link(bench.stock.for_agents, queue)
    paths = sorted(queue.iterdir())
    _as_each(place, own, _ask)

    def figure(where: str) -> Figure:
        status = json.loads(place.run(MAILBOX, "status", "--format", "json"))
        counts = sum(agent["unread"] for agent in status["agents"]), len(status["waits"])
        if counts != (MANY + len(AGENTS), len(AGENTS)):
            sys.exit(f"`status` counted {counts[0]} messages {where}, and {counts[1]} waits")
        what = f"`status` with 200 agents and 100,000 {where}, against `list` with none"
        return Figure(what, Ratio(place.timer(MAILBOX, "status"), on_empty, _ROUNDS), 4)

    yield figure("in the exchange")
    for where, folders in (("200 workspaces", own), ("one workspace", [place.workspace] * len(AGENTS))):
        paths = _moved(paths, folders)
        _as_each(place, folders, lambda mailbox: mailbox.list(1))
        yield figure(f"unread in {where}")
    brief = place.timer(MAILBOX, "brief", "--as", AGENTS[0])
    yield Figure("`brief` there, against the same", Ratio(brief, on_empty, _ROUNDS), None)
