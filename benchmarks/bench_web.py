"""The dashboard of a large team."""

from __future__ import annotations

import http.client
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from .harness import MAILBOX, Bench, Figure, Ratio, Timer
from .stock import AGENTS, link

_JOIN = """
import os, sys, ainbox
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
    command = [MAILBOX, "web", "--format=json"]
    with subprocess.Popen(command, cwd=place.workspace, env=place.environment, stdout=subprocess.PIPE) as web:
        try:
            assert web.stdout
            url = json.loads(web.stdout.readline())["url"]
            listing, team = empty.timer(MAILBOX, "list"), "with 200 agents and 100,000 messages"
            for what, page in (("page", _timer(url)), ("search", _timer(f"{url}?q=%22task+77%22"))):
                yield Figure(f"The dashboard's first {what} {team}", page(), None, " s")
                yield Figure(f"A later {what}, to `list` on an empty mailbox", Ratio(page, listing, 5), None)
        finally:
            web.terminate()


def _timer(url: str) -> Timer:
    def timed() -> float:
        start, parts = time.perf_counter(), urlsplit(url)
        connection = http.client.HTTPConnection(parts.netloc)
        connection.request("GET", f"{parts.path}?{parts.query}")
        if b"Task " not in connection.getresponse().read():
            sys.exit("The dashboard shows no mail.")
        connection.close()
        return time.perf_counter() - start

    return timed
