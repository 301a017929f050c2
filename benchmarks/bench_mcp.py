"""The MCP server: its start, and its speed beside hcom, a native program for the same job."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from .harness import MAILBOX, Bench, Figure, Place, Ratio

HCOM = "hcom==0.7.31"
ROUNDS = 15
BODY = "The parser is done."
# Neither program says when it has begun to wait.
_SETTLING_SECONDS = 0.6


class Process:
    def __init__(self, place: Place, *command: str, environment: Mapping[str, str] | None = None) -> None:
        self._process = subprocess.Popen(
            command,
            cwd=place.workspace,
            env=environment or place.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def write(self, message: object) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def read(self) -> Any:
        assert self._process.stdout
        return json.loads(self._process.stdout.readline())

    def close(self) -> None:
        self._process.communicate(timeout=60)
        if self._process.returncode:
            sys.exit(f"{self._process.args!r} failed")


class Server(Process):
    """With the channel on, as a host has it."""

    def __init__(self, place: Place) -> None:
        super().__init__(place, MAILBOX, "mcp")
        self.write({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {}})
        self.read()
        self.write({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def begin(self, tool: str, **arguments: str) -> None:
        params = {"name": tool, "arguments": arguments}
        self.write({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})

    def result(self) -> str:
        while "id" not in (message := self.read()):
            pass
        if message["result"]["isError"]:
            sys.exit(f"A tool failed: {message}")
        return str(message["result"]["content"][0]["text"])

    def call(self, tool: str, **arguments: str) -> str:
        self.begin(tool, **arguments)
        return self.result()


class Hcom:
    """In a home folder of its own, with its relay off and its update check marked as just done."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._program = shutil.which("hcom") or _installed_hcom()
        state = place.shared.parent / ".hcom"
        (state / ".tmp" / "flags").mkdir(parents=True)
        (state / ".tmp" / "flags" / "update_check").touch()
        self._environment = {"HOME": str(state.parent), "HCOM_DIR": str(state), "HCOM_RELAY_ENABLED": "0"}
        self._environment["PATH"] = str(place.workspace)
        for name in ("asker", "answerer"):
            self.start("start", "--as", name).close()

    def start(self, *arguments: str) -> Process:
        return Process(self._place, self._program, *arguments, environment=self._environment)

    def send(self, sender: str, to: str) -> Process:
        return self.start("send", "--quiet", "--name", sender, f"@{to}", "--", BODY)

    def listen(self, name: str) -> Process:
        return self.start("listen", "--json", "--timeout", "30", "--name", name)


def _installed_hcom() -> str:
    """Kept with the benchmarks' environment, but off its `sys.path`."""
    folder = Path(sys.prefix) / HCOM.replace("==", "-")
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", folder, HCOM], check=True)
    return str(folder / "bin" / "hcom")


class Contest:
    """Each method times one round, and leaves no unread mail."""

    def __init__(self, bench: Bench) -> None:
        self._hcom = Hcom(bench.place("hcom"))
        self._asking, self._answering = bench.place("asker"), bench.place("answerer")
        self._answering.environment = {**self._asking.environment, "MAILBOX_AGENT_ID": "answerer"}
        self._asking.environment["MAILBOX_AGENT_ID"] = "asker"
        self._answering.run(MAILBOX, "sync")
        self._asker = Server(self._asking)
        self._answerer: Server | None = None

    def close(self) -> None:
        for server in filter(None, (self._asker, self._answerer)):
            server.close()

    def send(self) -> float:
        start = time.perf_counter()
        self._asker.call("send", to="answerer", subject="Ready", body=BODY)
        elapsed = time.perf_counter() - start
        self._answering.run(MAILBOX, "read")
        return elapsed

    def hcom_send(self) -> float:
        start = time.perf_counter()
        self._hcom.send("asker", "answerer").close()
        elapsed = time.perf_counter() - start
        self._hcom.listen("answerer").close()
        return elapsed

    def delivery(self, command: str = "wait") -> float:
        with closing(Process(self._answering, MAILBOX, command, "--format", "json")) as waiting:
            time.sleep(_SETTLING_SECONDS)
            start = time.perf_counter()
            self._asker.begin("send", to="answerer", subject="Ready", body=BODY)
            waiting.read()
            elapsed = time.perf_counter() - start
        self._asker.result()
        self._answering.run(MAILBOX, "archive", "--all")
        return elapsed

    def hcom_delivery(self) -> float:
        with closing(self._hcom.listen("answerer")) as listening:
            time.sleep(_SETTLING_SECONDS)
            start = time.perf_counter()
            with closing(self._hcom.send("asker", "answerer")):
                listening.read()
                return time.perf_counter() - start

    def question(self) -> float:
        answerer = self._answerer = self._answerer or Server(self._answering)
        answerer.begin("wait")
        time.sleep(_SETTLING_SECONDS)
        start = time.perf_counter()
        self._asker.begin("ask", to="answerer", subject="Ready?", body=BODY)
        question = json.loads(answerer.result())["id"]
        answerer.call("mark_read", id=question)
        answerer.begin("reply", to="asker", subject="Re: Ready?", body=BODY, id=question)
        self._asker.result()
        elapsed = time.perf_counter() - start
        answerer.result()
        return elapsed

    def hcom_question(self) -> float:
        """Both listeners start before the clock does, which favours hcom."""
        hcom = self._hcom
        with closing(hcom.listen("answerer")) as answerer, closing(hcom.listen("asker")) as asker:
            time.sleep(_SETTLING_SECONDS)
            start = time.perf_counter()
            with closing(hcom.send("asker", "answerer")):
                answerer.read()
                with closing(hcom.send("answerer", "asker")):
                    asker.read()
                    return time.perf_counter() - start


def measure(bench: Bench) -> Iterator[Figure]:
    place = bench.place("start")

    def until_initialized() -> float:
        start = time.perf_counter()
        with closing(Server(place)):
            return time.perf_counter() - start

    imports = place.timer(sys.executable, "-c", "import click, pluggy")
    yield Figure("MCP `initialize`, against `import click, pluggy`", Ratio(until_initialized, imports), 2.5)
    with closing(Contest(bench)) as contest:
        for what, ours, theirs, target in (
            ("A durable MCP send, against `hcom send`", contest.send, contest.hcom_send, 1),
            (
                "From an MCP send to `wait` printing it, against hcom",
                contest.delivery,
                contest.hcom_delivery,
                None,
            ),
            (
                "From an MCP send to `next` printing it, against `wait`",
                lambda: contest.delivery("next"),
                contest.delivery,
                None,
            ),
            (
                "A question and its answer over MCP, against hcom",
                contest.question,
                contest.hcom_question,
                None,
            ),
        ):
            yield Figure(what, Ratio(ours, theirs, ROUNDS), target)
