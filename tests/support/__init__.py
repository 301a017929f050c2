"""Driving real `mailbox` processes, and putting them in trouble."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from ainbox import Mailbox
from ainbox._plugins.notices import notices_for

from support.programs import program

ROOT = Path(__file__).resolve().parents[2]
# The variable holds another command, as a JSON list: a built zipapp, say.
MAILBOX = json.loads(os.environ.get("AINBOX_TEST_COMMAND", "null")) or [sys.executable, "-m", "ainbox"]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def finish(process, stdin=None):
    out, err = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout=120)
    result = Result(process.returncode, (out or b"").decode(), (err or b"").decode())
    assert "Traceback" not in result.err, result.err
    return result


class Agent:
    """`named` agents pass --as; the others go by their folder's name."""

    def __init__(self, name, folder, *, named):
        self.name = name
        self.folder = Path(folder)
        self.box = self.folder / ".mailbox"
        self.naming = ["--as", name] if named else []
        self._processes = []

    def start(self, *arguments, env=None, command=None, **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [*(command or MAILBOX), *self.naming, *map(str, arguments)],
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            **{"cwd": self.folder, **streams, **options},
        )
        self._processes.append(process)
        return process

    def run(self, *arguments, stdin=None, status=0, **options):
        """Run to the end, and check the exit status unless `status` is None."""
        result = finish(self.start(*arguments, **options), stdin)
        assert status in (None, result.status), result
        return result

    def json(self, *arguments, **options):
        return self.run(*arguments, "--format", "json", **options).json()

    def fails(self, status, *arguments, **options):
        """Returns the one line that says why."""
        result = self.run(*arguments, status=status, **options)
        notes = ("Warning: ", "Asked as", "Something else awaits", "To ")
        errors = [line for line in result.err.splitlines() if not line.startswith(notes)]
        assert not result.out
        assert len(errors) == 1, result
        assert errors[0].startswith("Error: ")
        return errors[0]

    def send(self, to, subject="Hello", *more, body="Hi.", **options):
        """Deliver a message, and return its id."""
        arguments = ("send", "--now", "--to", to, f"--subject={subject}", *more)
        return self.json(*arguments, stdin=body, **options)[0]["id"]

    def subjects(self, **options):
        """Of the unread mail, oldest first."""
        return [entry["subject"] for entry in self.json("list", "--limit", 10_000, **options)][::-1]

    def files(self, folder):
        return messages_in(self.box / folder)

    def api(self, **options):
        return Mailbox(self.folder, self.name, **options)

    def notices(self):
        return notices_for(self.api())

    def stop_all(self):
        for process in self._processes:
            if process.poll() is None:
                process.kill()
                process.wait()


def messages_in(folder):
    return sorted(Path(folder).glob("*.md"))


def letter(
    id="aaaa0000-0001", to="bob", subject="Hello", body="Hi.\n", extra="", sent_at="2026-05-02T09:14:00Z"
):
    """A message in the form that AInbox 0.2 writes."""
    return (
        f"---\nid: {id}\nto: {to}\nfrom: alice\nsubject: {subject}\nsent_at: {sent_at}\n"
        f"received_at: null\nread_at: null\n{extra}---\n\n{body}"
    )


def drop(folder, content=None, *, name=None, **fields):
    """Put a message file into a folder, as another program would."""
    content = letter(**fields) if content is None else content
    stamp = fields.get("sent_at", "2026-05-02T09:14:00Z").replace("-", "").replace(":", "")
    path = Path(folder) / (name or f"{stamp}_{fields.get('id', 'aaaa0000-0001')}.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def eventually(condition):
    give_up = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never came true"
        time.sleep(0.02)
    return found


def git(folder, *arguments):
    identity = ["-c", "user.name=AInbox tests", "-c", "user.email=tests@example.invalid"]
    command = [program("git"), *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(folder):
    folder.mkdir(exist_ok=True, parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


def obeying_permissions():
    """A `preexec_fn` that makes file modes bind the child even when the tests run as root."""
    if os.geteuid() == 0:
        import ctypes

        drop_from_bounding_set, overrides = 24, (1, 2, 3)
        for capability in overrides:
            assert ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0) == 0


def with_room_for(size):
    """A `preexec_fn` under which a write past `size` bytes fails, as on a full disk."""
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@contextlib.contextmanager
def read_only(folder):
    """Yields the options with which a process is bound by it."""
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield {"preexec_fn": obeying_permissions}
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def at_terminal(one, *arguments):
    """What a command that succeeds writes to stderr when that is a terminal."""
    import pty

    ours, theirs = pty.openpty()
    process = one.start(*arguments, stdout=subprocess.DEVNULL, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while chunk := terminal.read(65536):
            shown += chunk
    assert finish(process).status == 0, shown
    return shown.decode()
