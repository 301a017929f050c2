"""Sets of 100,000 messages, written once and linked wherever a suite wants them.

Writing so many files, and even more so deleting them, takes longer than most of what is measured.
"""

from __future__ import annotations

import itertools
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

MANY = 100_000
AGENTS = [f"agent-{number}" for number in range(200)]
_WORDS_PER_BODY = 80


def message(number: int, to: str, body: str = "It is done.", sender: str = "builder") -> tuple[str, str]:
    """A file's name and text. Names sort by `number`."""
    moment, message_id = time.gmtime(1_700_000_000 + number), f"{number:08x}-0000"
    return (
        f"{time.strftime('%Y%m%dT%H%M%SZ', moment)}_{message_id}.md",
        f"---\nid: {message_id}\nto: {to}\nfrom: {sender}\nsubject: Task {number}\n"
        f"sent_at: {time.strftime('%Y-%m-%dT%H:%M:%SZ', moment)}\nreceived_at: null\nread_at: null\n"
        f"correlation_id: {to}-{number // 1000}-{number % 200}\n---\n\n{body}\n",
    )


def write(folder: Path, messages: Iterator[tuple[str, str]]) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, text in messages:
        paths.append(os.path.join(folder, name))
        with open(paths[-1], "wb") as stream:
            stream.write(text.encode())
    return paths


def link(paths: Sequence[str], *folders: Path) -> None:
    """Dealt out to `folders` in turn."""
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    for path, folder in zip(paths, itertools.cycle(folders)):
        os.link(path, os.path.join(folder, os.path.basename(path)))
    settle()


def settle() -> None:
    """So that no measured fsync waits for what the set-up wrote."""
    if sys.platform != "win32":
        os.sync()


def _prose() -> Callable[[], str]:
    """Word frequencies fall off as in real text."""
    chance = random.Random(1)
    vocabulary = [f"w{number:x}" for number in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    return lambda: " ".join(chance.choices(vocabulary, cum_weights=weights, k=_WORDS_PER_BODY))


class Stock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def for_me(self) -> list[str]:
        """From 50 senders. Every message holds `done`, and one in 1,000 `parser`."""
        words = _prose()
        bodies = (f"{words()} {'parser ' * (number % 1000 == 0)}done" for number in range(MANY))
        letters = (message(number, "me", body, AGENTS[number % 50]) for number, body in enumerate(bodies))
        return write(self._folder / "me", letters)

    @cached_property
    def for_agents(self) -> list[str]:
        """To each of `AGENTS` in turn, in threads of five."""
        letters = (message(number, AGENTS[number % len(AGENTS)]) for number in range(MANY))
        return write(self._folder / "agents", letters)
