"""The dashboard of a large team."""

from __future__ import annotations

import http.client
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from .harness import MAILBOX, Bench, Figure, Timer, ratio

_AGENTS, _MESSAGES_EACH = 200, 500
_JOIN = """
import os, sys, ainbox
for name in sys.argv[1:]:
    os.makedirs(os.path.join("..", name, ".mailbox", "archive"))
    ainbox.Mailbox(os.path.join("..", name)).sync()
"""


def measure(bench: Bench) -> Iterator[Figure]:
    empty, place = bench.place("web-empty"), bench.place("web-team")
    names = [f"agent-{number}" for number in range(_AGENTS)]
    place.run(sys.executable, "-c", _JOIN, *names)
    for name in names:
        for number in range(_MESSAGES_EACH):
            minute, second = divmod(number, 60)
            header = (
                f"id: {name}-{number}\nto: {name}\nfrom: lead\nsubject: Step {number}\n"
                f"sent_at: 2026-05-02T09:{minute:02}:{second:02}Z\ncorrelation_id: {name}-t{number // 5}\n"
            )
            file = f"20260502T09{minute:02}{second:02}Z_{name}-{number}.md"
            (place.workspace.parent / name / ".mailbox" / "archive" / file).write_text(
                f"---\n{header}---\n\nThe parser of {name} is at step {number}.\n"
            )
    command = [MAILBOX, "web", "--format=json"]
    with subprocess.Popen(command, cwd=place.workspace, env=place.environment, stdout=subprocess.PIPE) as web:
        try:
            assert web.stdout
            url = json.loads(web.stdout.readline())["url"]
            listing, team = empty.timer(MAILBOX, "list"), "with 200 agents and 100,000 messages"
            for what, page in (("page", _timer(url)), ("search", _timer(f"{url}?q=%22step+77%22"))):
                yield Figure(f"The dashboard's first {what} {team}", page(), None, " s")
                yield Figure(f"A later {what}, to `list` on an empty mailbox", ratio(page, listing, 10), None)
        finally:
            web.terminate()


def _timer(url: str) -> Timer:
    def timed() -> float:
        start, parts = time.perf_counter(), urlsplit(url)
        connection = http.client.HTTPConnection(parts.netloc)
        connection.request("GET", f"{parts.path}?{parts.query}")
        if b"Step " not in connection.getresponse().read():
            sys.exit("The dashboard shows no mail.")
        connection.close()
        return time.perf_counter() - start

    return timed
