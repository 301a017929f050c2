"""Looking at a team, and at the records behind it."""

import shlex
import subprocess
import sys

from ainbox import TimedOutError
from ainbox._api import context_of
from ainbox._team import api, views

from support import MAILBOX, eventually, finish


def status(one):
    return views.as_json(api.status(one.api()))


def states(one):
    return {agent["name"]: agent["state"] for agent in status(one)["agents"]}


def waits(one):
    return [(wait["waiter"], wait["on"], wait["kind"]) for wait in status(one)["waits"]]


def problems(one, kind):
    return [problem for problem in status(one)["findings"] if problem["kind"] == kind]


def waiting(one, *arguments):
    """Start a command, and return its process once it shows as waiting."""
    process = one.start(*(arguments or ["wait"]))
    eventually(lambda: states(one).get(one.name) == "waiting")
    return process


def kill(process):
    process.kill()
    process.wait()


def asked(one, to, subject="Which port?"):
    """Put a question, and return its id at once."""
    try:
        one.api().ask(to, subject, timeout=0)
    except TimedOutError as error:
        return error.message_id
    raise AssertionError("it has an answer already")


def obey(command, folder):
    """Run a line that `status` or `brief` has printed, as a person would."""
    words = shlex.split(command)
    if words[0] == "cd":
        folder, words = words[1], words[3:]
    assert words[0] == "mailbox"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    result = finish(subprocess.Popen([*MAILBOX, *words[1:]], cwd=folder, **streams))
    assert result.status == 0, result
    return result


def rewrite(one, collection, key, change):
    """`change` edits the record's value in place."""
    exchange = context_of(one.api()).exchange
    record = exchange.get(collection, key)
    change(record.value)
    assert exchange.put(collection, key, record.value, replacing=record)


def snapshot(folder):
    """SQLite's readers write to its shared memory, and the user's cache is no state."""
    left_out = {"Caches" if sys.platform == "darwin" else ".cache", "Cache"}
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file() and left_out.isdisjoint(path.parts) and not path.name.endswith(("-shm", "-wal"))
    }
