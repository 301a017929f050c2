"""One turn of a teammate: one run of its host."""

from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO

from ainbox._core.config import host_sessions
from ainbox._core.notices import quoted
from ainbox._hosts.adapters.headless import Report, Turn
from ainbox._hosts.hooks.wording import AUTOMATIC
from ainbox._plugins.manager import Plugins

from . import environment, settings
from .records import Teammate

_CHECK_SECONDS = 0.5
_LONGEST_WORDS = 8000


def prompt_for(teammate: Teammate, task: str | None, *, has_open_work: bool) -> str:
    """Hosts take it for the user's words, so it has nothing of an agent's but two names."""
    place = f"in a worktree of your own, on the branch {teammate.branch}; commit your work there"
    opening = (
        f"{AUTOMATIC}: something awaits you."
        if teammate.session
        else f"{AUTOMATIC}: you are the teammate {teammate.name}. Your user has let "
        f"{quoted(teammate.starter, 128)} start you, to do what your team's mail and tasks ask for. "
        f"You work {place if teammate.branch else 'in a folder that others use too'}. Nobody watches this "
        "session, so report with `mailbox reply` or `mailbox task`, or with the ainbox tools."
    )
    return (
        f"{opening} Run `mailbox next --timeout 0`, or use the tool `next`."
        + " `mailbox brief` shows what you still owe." * has_open_work
        + (f" A task is ready for you: `mailbox task take --id {task}`." if task else "")
        + " When you have dealt with it, end your turn and do not wait: you are resumed when you are needed."
        " Do not reply only to acknowledge."
    )


def next_turn(teammate: Teammate) -> Turn:
    extra = settings.get(settings.arguments_of(teammate.host))
    return Turn(
        folder=teammate.folder,
        project=teammate.project,
        own_folder=teammate.path(),
        session=teammate.session,
        model=teammate.model,
        extra=extra,
    )


def run(plugins: Plugins, teammate: Teammate, prompt: str, check: Callable[[], None]) -> Report:
    """`check` is called all the while. If it raises, the caller must end the host."""
    host = environment.host_named(plugins, teammate.host)
    report = Report(host, next_turn(teammate))
    process = subprocess.Popen(
        [environment.program_of(host, teammate.project), *host.turn_arguments(report.turn)],
        cwd=teammate.folder,
        env={**environment.of_host(plugins, teammate), host_sessions.TEAMMATE_VARIABLE: teammate.tag},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )
    assert process.stdin
    with suppress(OSError), process.stdin:
        process.stdin.write(prompt)
    for line in _lines_of(process, check):
        report.read(line)
        _note_progress(teammate, report)
    report.is_speaking = False
    _note_progress(teammate, report)
    report.end(process.returncode)
    teammate.tokens, teammate.cost = report.spent(teammate.tokens, teammate.cost)
    return report


def _lines_of(process: subprocess.Popen[str], check: Callable[[], None]) -> Iterator[str]:
    """Until the process has ended. A child that it leaves behind may keep the pipes open."""
    lines: SimpleQueue[str] = SimpleQueue()

    def copy(stream: IO[str]) -> None:
        with stream:
            for line in stream:
                lines.put(line)

    readers = [
        threading.Thread(target=copy, args=[one], daemon=True) for one in (process.stdout, process.stderr)
    ]
    for reader in readers:
        reader.start()
    checked_at = time.monotonic()
    while process.poll() is None:
        with suppress(Empty):
            yield lines.get(timeout=0.1)
        if time.monotonic() - checked_at > _CHECK_SECONDS:
            checked_at = time.monotonic()
            check()
    for reader in readers:
        reader.join(1)
    for _ in range(lines.qsize()):
        yield lines.get()


def _note_progress(teammate: Teammate, report: Report) -> None:
    if report.session and report.session != teammate.session:
        teammate.session = report.session
        teammate.save()
        # Codex passes no variables on to an MCP server, which then finds the name through the session.
        host_sessions.bind(teammate.workspace, report.session, teammate.name)
        host_sessions.note_use(report.session)
    if not report.is_speaking and (words := report.last_words[-_LONGEST_WORDS:]) != teammate.last_words:
        teammate.last_words = words
        teammate.save()
        teammate.log("said", words)
