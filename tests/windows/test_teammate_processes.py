"""A teammate's processes are in a job object. No host runs under Wine, so a batch file stands for one."""

import sys

import pytest

from ainbox._core.errors import BusyError
from ainbox._core.system import locks

from support import eventually, finish

pytestmark = pytest.mark.windows
# It leaves an orphan, which holds a lock for as long as it lives, and fails once it is told to.
_HOST = """
import os, subprocess, sys, time
from ainbox._core.system import locks
folder = os.path.dirname(__file__)
if sys.argv[1] == "orphan":
    with locks.locked(f"{folder}/lock"):
        time.sleep(200)
elif sys.argv[1] == "parent":
    subprocess.Popen([sys.executable, __file__, "orphan"])
else:
    subprocess.call([sys.executable, __file__, "parent"])
    while not os.path.exists(f"{folder}/fail"):
        time.sleep(0.05)
    sys.exit(1)
"""


def test_stopping_a_teammate_or_its_failure_ends_all_that_it_has_started(alice, tmp_path, monkeypatch):
    def has_orphan():
        try:
            with locks.locked(str(tmp_path / "lock"), patience=0):
                return False
        except BusyError:
            return True

    def states():
        return [one["state"] for one in alice.json("teammate", "list")]

    (tmp_path / "host.py").write_text(_HOST)
    (tmp_path / "claude.cmd").write_text(f'@"{sys.executable}" "{tmp_path / "host.py"}" host\n')
    monkeypatch.setenv("MAILBOX_CLAUDE_BIN", str(tmp_path / "claude.cmd"))
    alice.run("config", "-g", "--set", "teammates", "true")
    start = ("teammate", "start", "--host=claude", "--here", "--body=Go")

    alice.run(*start, "--name=ann")
    eventually(has_orphan)
    assert states() == ["working"]
    alice.run("teammate", "stop", "--name=ann", "--remove")
    eventually(lambda: not has_orphan())

    alice.run(*start, "--name=ben")
    eventually(has_orphan)
    (tmp_path / "fail").touch()
    eventually(lambda: not has_orphan())
    eventually(lambda: states() == ["failed"])


def test_what_a_supervisor_starts_after_it_has_ended_its_tree_outlives_it(alice):
    """That is how the alert about a teammate's end is sent."""
    code = """
import os, subprocess, sys
from ainbox._core.system import process_tree
process_tree.become_root()
waiting = [sys.executable, "-c", "print(input())"]
host = subprocess.Popen(waiting, stdin=subprocess.PIPE)
process_tree.end("TAG=1", os.getpid(), sparing="")
host.wait(60)
subprocess.Popen(waiting, stdin=sys.stdin, stdout=sys.stdout)
"""
    supervisor = alice.start(command=[sys.executable, "-c", code])
    assert supervisor.wait(100) == 0
    assert finish(supervisor, "alive\n").out.strip() == "alive"
