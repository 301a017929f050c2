"""The dashboard and the log of a large team."""

from __future__ import annotations

import http.client
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from .harness import MAILBOX, Bench, Figure, Place, Ratio, Timer
from .stock import AGENTS, MANY, link

_ROUNDS = 5
_JOIN = """
import os, sys, ainbox
os.mkdir(os.path.join("..", ".git"))  # It makes one project of them.
for name in sys.argv[1:]:
    os.makedirs(os.path.join("..", name, ".mailbox", "archive"))
    ainbox.Mailbox(os.path.join("..", name)).sync()
"""


def measure(bench: Bench) -> Iterator[Figure]:
    empty, place = bench.place("web-empty"), bench.place("web-team")
    place.run(sys.executable, "-c", _JOIN, *AGENTS)
    link(
        bench.stock.for_agents, *(place.workspace.with_name(name) / ".mailbox" / "archive" for name in AGENTS)
    )
    status, team = place.timer(MAILBOX, "status"), "with 200 agents and 100,000 messages"

    def clear_caches() -> None:
        for folder in (".cache", "Library/Caches", "ainbox/Cache"):
            shutil.rmtree(place.shared.parent / folder, ignore_errors=True)

    def first_page() -> float:
        clear_caches()
        with _dashboard(place) as url:
            return _timer(url)()

    if f"Task {MANY - 1}" not in place.run(MAILBOX, "log"):
        sys.exit("The log shows no mail.")
    log = place.timer(MAILBOX, "log", before=clear_caches)
    yield Figure(f"`log` {team} and no caches, against `status`", Ratio(log, status, _ROUNDS), 3)
    yield Figure("The dashboard's first page there, against the same", Ratio(first_page, status, _ROUNDS), 3)
    clear_caches()
    with _dashboard(place) as url:
        search, start = f"{url}?q=task", time.perf_counter()
        yield Figure("Its first search, until the first matches", _timer(search)(), None, " s")
        while b"Still indexing" in _get(search):
            pass
        yield Figure("The same, until all is searched", time.perf_counter() - start, None, " s")
        yield Figure("The first thread that is opened", _timer(f"{url}?thread=agent-0-0-0")(), None, " s")
        listing = empty.timer(MAILBOX, "list")
        for what, page in (("page", _timer(url)), ("search", _timer(f"{url}?q=%22task+77%22"))):
            yield Figure(
                f"A later {what}, to `list` on an empty mailbox", Ratio(page, listing, _ROUNDS), None
            )


@contextmanager
def _dashboard(place: Place) -> Iterator[str]:
    command = [MAILBOX, "web", "--format=json"]
    with subprocess.Popen(command, cwd=place.workspace, env=place.environment, stdout=subprocess.PIPE) as web:
        try:
            assert web.stdout
            yield json.loads(web.stdout.readline())["url"]
        finally:
            web.terminate()


def _get(url: str) -> bytes:
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        connection.request("GET", f"{parts.path}?{parts.query}")
        return connection.getresponse().read()


def _timer(url: str) -> Timer:
    def timed() -> float:
        start = time.perf_counter()
        if b"Task " not in _get(url):
            sys.exit("The dashboard shows no mail.")
        return time.perf_counter() - start

    return timed
