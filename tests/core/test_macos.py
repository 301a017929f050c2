"""What macOS does otherwise, put in place on Linux. `ps` and the shells are real, but are Linux's."""

import errno
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ainbox._runs import database

from support import MAILBOX, ROOT, eventually, finish, macos, program
from support.hooks import LONG, HostSession
from support.team import kill, rewrite, waiting

pytestmark = pytest.mark.linux

# It runs a hook through a shell, as a host does, and stays until its input ends.
_HOST = """
import json, os, subprocess, sys
command = ["sh", "-c", '"$@"; true', "sh", *json.loads(os.environ["HOOK"])]
subprocess.run(command, input=os.environ["PAYLOAD"], text=True)
print("done", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def like_macos(tmp_path):
    folders = (tmp_path / f"macos-{number}" for number in itertools.count())
    return lambda *behaviours: macos.variables(next(folders), *behaviours)


@pytest.fixture
def no_proc(like_macos, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", like_macos(macos.NO_PROC)["PYTHONPATH"])


def state(viewer, name, **options):
    return next(one["state"] for one in viewer.json("status", **options)["agents"] if one["name"] == name)


def start_host(session, moment, *arguments):
    """The process, and what its hook has answered."""
    hook = [*MAILBOX, "hook", session.host, session.events[moment]]
    env = {"HOOK": json.dumps(hook), "PAYLOAD": session.payload()}
    host = session.agent.start(*arguments, command=[sys.executable, "-c", _HOST], env=env)
    lines = itertools.takewhile(lambda line: line != b"done\n", host.stdout)
    return host, b"".join(lines).decode()


def test_without_proc_a_suspended_or_killed_host_is_gone(alice, bob, no_proc):
    bob.run("init")
    host, _ = start_host(HostSession(bob, "copilot"), "prompt")
    assert state(alice, "bob") == "working"
    host.send_signal(signal.SIGSTOP)
    os.waitpid(host.pid, os.WUNTRACED)
    assert "its host is suspended" in alice.run("status").out
    kill(host)
    assert "its host has exited" in alice.run("status").out


def test_without_proc_a_headless_host_is_a_passer_by(alice, bob, no_proc):
    bob.run("init")
    alice.send("bob", "Unread", body=LONG)
    assert "Unread" in start_host(HostSession(bob, "copilot"), "start")[1]
    assert start_host(HostSession(bob, "copilot", id="passing"), "start", "-p", "Say hello")[1] == ""
    assert "Unread" in start_host(HostSession(bob, "copilot", id="second"), "start")[1]


def test_without_proc_a_wait_is_told_from_a_suspended_one_and_from_a_later_process(alice, bob, no_proc):
    wait = waiting(bob)
    assert state(alice, "bob", env={"TZ": "JST-9"}) == "waiting"
    wait.send_signal(signal.SIGSTOP)
    os.waitpid(wait.pid, os.WUNTRACED)
    assert "its wait is suspended" in alice.run("status").out
    rewrite(alice, "agents", "bob", lambda value: value["waiters"][0]["process"].update(start="last year"))
    assert "its wait was killed" in alice.run("status").out


def test_without_proc_an_idle_hook_starts_no_process(bob, no_proc):
    bob.run("init")
    session = HostSession(bob, "copilot")
    session("start")
    session.settle()
    assert not {"subprocess", "ainbox._core.system.processes"} & session.imports()


def test_a_sandbox_fails_no_command_and_makes_nobody_look_gone(alice, bob, no_proc, like_macos):
    sandboxed = like_macos(macos.NO_PROC, macos.SANDBOX)
    assert ".agents/ is read-only here" in bob.run("init", env=sandboxed).err
    bob.start("wait", "--timeout", "10m", env=sandboxed | {"GEMINI_CLI": "1"})
    eventually(lambda: state(alice, "bob", env=sandboxed) == "waiting")
    assert state(alice, "bob") == "waiting"


def test_a_wait_polls_when_fsevents_cannot_start(alice, bob, like_macos):
    bob.run("init")
    wait = bob.start("wait", "--timeout", "10m", env=like_macos(macos.NO_FSEVENTS))
    eventually(lambda: wait.poll() is not None or list(bob.folder.glob("*ing")))
    assert (bob.folder / "polling").exists()
    alice.send("bob", "News")
    result = finish(wait)
    assert (result.status, "News" in result.out, result.err) == (0, True, "")


def steps_of(agent, *arguments, **options):
    agent.run(*arguments, **options)
    steps = (agent.folder / "steps").read_text().split()
    (agent.folder / "steps").unlink()
    return steps


def test_mail_leaves_the_drives_cache_before_and_after_it_gets_its_name(alice, bob, like_macos):
    alice.send("bob")
    bob.run("sync")
    env = like_macos(macos.FULL_SYNC)
    lines = "".join(json.dumps({"to": "bob", "subject": f"{n}", "body": "Hi."}) + "\n" for n in range(60))
    sent = steps_of(alice, "send", "--now", "--batch", "-", stdin=lines, env=env)
    pulled = steps_of(bob, "sync", env=env)
    for steps in (sent, pulled):
        assert steps.count("link") >= 60
        assert 0 < steps.count("full") < 20, "a batch shares its flushes"
        assert ("fsync", "link") not in set(itertools.pairwise(steps))
        assert steps[-1] == "full"


def test_a_drive_without_full_sync_gets_fsync_but_a_failing_one_is_reported(alice, like_macos):
    alice.run("init")
    env, send = like_macos(macos.FULL_SYNC), ("send", "--to", "bob", "--subject", "Hi", "--body", "Hi.")
    steps = steps_of(alice, *send, env=env | {"FULL_SYNC_ERROR": errno.ENOTSUP})
    assert "full fsync link full fsync" in " ".join(steps)
    failed = alice.run(*send, env=env | {"FULL_SYNC_ERROR": errno.EIO}, status=None)
    assert failed.status
    assert os.strerror(errno.EIO) in failed.err


def test_the_database_of_runs_asks_for_full_sync(tmp_path):
    with database.opened(str(tmp_path / "runs.db"), "rwc") as opened:
        assert opened._connection.execute("PRAGMA fullfsync").fetchone()[0] == 1


def test_a_folder_behind_a_link_is_one_workspace_by_either_path(alice, bob, tmp_path, home):
    """As /tmp and /private/tmp are."""
    (tmp_path / "linked-home").symlink_to(home)
    (linked := tmp_path / "linked").symlink_to(bob.folder.parent)
    through_link = {"HOME": tmp_path / "linked-home"}
    bob.run("init", env=through_link)
    alice.send("bob", "Unread", body=LONG)
    assert "Unread" in HostSession(bob, env=through_link)("start", cwd=str(linked / bob.folder.name))
    bob.run("reserve", linked / bob.folder.name / "parser.py")
    assert sorted(one["name"] for one in alice.json("who")) == ["alice", "bob"]


def test_names_that_differ_only_in_case_share_no_file(agent, alice, home):
    for name in ("bob", "Bob"):
        one = agent(name, folder=alice.folder)
        alice.send(name, f"For {name}")
        assert one.subjects() == [f"For {name}"]
        HostSession(one, id=name).shell("task", "add", "--title", name)
    paths = [str(path) for folder in (home, alice.folder) for path in folder.rglob("*")]
    assert any(path.endswith("bob.json") for path in paths)
    assert len({path.casefold() for path in paths}) == len(paths)


def in_shell(agent, shell, script):
    path = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    return agent.run(script, command=[program(shell[0]), *shell[1:], "-c"], env=path)[1:]


def test_completion_loads_in_a_zsh_that_has_not_run_compinit(alice, home):
    (home / ".zshrc").write_text(alice.run("completion", "zsh").out)
    script = "compadd() { print $completions }; _describe() { print ${completions_with_descriptions%%:*} }"
    script += "; words=(mailbox thr) CURRENT=2; $_comps[mailbox]"
    assert in_shell(alice, ["zsh", "-di"], script) == ("thread\n", "")


def test_completion_uses_nothing_that_bash_3_2_lacks(alice):
    """This bash is newer, so it loses `compopt` and the option `nosort`."""
    script = """
        enable -n compopt
        complete() { [[ $* != *nosort* ]] && builtin complete "$@"; }
        eval "$(mailbox completion bash)"
        COMP_WORDS=(mailbox send --body-file ''); COMP_CWORD=3
        _mailbox_completion mailbox; builtin complete -p mailbox
    """
    assert in_shell(alice, ["bash"], script) == ("complete -o default -F _mailbox_completion mailbox\n", "")


def test_the_installer_does_not_start_the_python_that_only_opens_a_dialog(tmp_path):
    for name, line in (("python3", f": >'{tmp_path}/dialog'"), ("xcode-select", "exit 2")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    script = (ROOT / "installers" / "install.sh").read_text().replace("/usr/bin/", f"{tmp_path}/")
    command = [program("sh"), "-c", script, "sh", "--find-python"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert "brew install python" in done.stderr
    assert not (tmp_path / "dialog").exists()
