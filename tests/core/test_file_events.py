"""What waiting costs a process, and what happens when the system has no events to give."""

import os
import queue
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from ainbox._core.system import file_events

from support import eventually
from support.mcp_client import Client

_SHORT_WAITS = """
import gc, os, sys, threading
from concurrent.futures import ThreadPoolExecutor
from ainbox import Mailbox
from ainbox._api import context_of
from ainbox._core.notices import Triggers
from ainbox._core.wait import Watcher

context = context_of(Mailbox())

def wait(count):
    for _ in range(count):
        with Watcher(context) as watcher:
            watcher.follow(Triggers(paths=(".",)))
            watcher.pause()

def held():
    gc.collect()
    return len(os.listdir("/proc/self/fd")), threading.active_count(), sys.getallocatedblocks()

def waits(count):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(wait, [count // 4] * 4))
    return held()

before, after = waits(100), waits(10_000)
print(*(new - old for old, new in zip(before, after)), flush=True)
input()
"""
_FORKING = """
import os, threading
from ainbox._core.system import file_events

def hears(name):
    heard = threading.Event()
    with file_events.watching_names(".", lambda one: one == name and heard.set()):
        open(name, "w").close()
        return heard.wait(30)

with file_events.watching(".", lambda: None):
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        assert hears("parent")
    else:
        os._exit(not hears("child"))
"""


def watches_of(pid="self"):
    """For each inotify instance of the process, the number of its watches."""
    counts = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if os.readlink(descriptor) == "anon_inode:inotify":
                counts.append(Path(f"/proc/{pid}/fdinfo/{descriptor.name}").read_text().count("inotify wd:"))
    return counts


def until(heard, wanted):
    """What was heard before `wanted`."""
    return list(iter(lambda: heard.get(timeout=60), wanted))


@pytest.mark.linux
def test_a_server_has_one_instance_however_many_calls_wait(alice, bob):
    bob.run("list")
    client = Client(bob)
    calls = [client.begin_call("wait", timeout=200) for _ in range(8)]
    eventually(lambda: sum(watches_of(client.process.pid)) > 3)
    assert len(watches_of(client.process.pid)) == 1
    sent = alice.send("bob")
    assert {client.result(call)["id"] for call in calls} == {sent}
    assert len(watches_of(client.process.pid)) == 1
    eventually(lambda: len(os.listdir(f"/proc/{client.process.pid}/task")) <= 6)


@pytest.mark.linux
def test_ten_thousand_short_waits_leave_nothing(bob):
    process = bob.start(command=[sys.executable, "-c", _SHORT_WAITS])
    descriptors, threads, memory_blocks = map(int, process.stdout.readline().split())
    assert (descriptors, threads, watches_of(process.pid)) == (0, 0, [0])
    assert memory_blocks < 1000


@pytest.mark.linux
def test_a_watch_outlasts_another_of_the_same_folder(tmp_path):
    heard = queue.SimpleQueue()
    (tmp_path / "link").symlink_to(tmp_path)
    with file_events.watching_names(str(tmp_path), heard.put):
        with file_events.watching(str(tmp_path / "link"), lambda: None):
            pass
        (tmp_path / ".partial").write_text("text")
        (tmp_path / ".partial").rename(tmp_path / "whole")
        assert until(heard, "whole") == []


@pytest.mark.linux
@pytest.mark.parametrize("remove", [Path.rmdir, lambda folder: folder.rename(folder.with_name("old"))])
def test_a_folder_that_goes_is_polled_and_watched_again_when_it_is_back(tmp_path, remove):
    heard, folder = queue.SimpleQueue(), tmp_path / "inbox"
    folder.mkdir()
    with file_events.watching_names(str(folder), heard.put):
        remove(folder)
        until(heard, None)
        folder.mkdir()
        eventually(lambda: (folder / "new").touch() or heard.get(timeout=60) == "new")


@pytest.mark.linux
@pytest.mark.parametrize("exhausted", ["inotify_init1", "inotify_add_watch"])
def test_when_instances_or_watches_run_out_it_polls_until_there_are_some(tmp_path, monkeypatch, exhausted):
    from ainbox._core.system import inotify

    heard = queue.SimpleQueue()
    monkeypatch.setattr(inotify, "INSTANCE", inotify.Inotify())
    with ExitStack() as stack:
        with monkeypatch.context() as patch:
            patch.setattr(inotify._libc, exhausted, lambda *arguments: -1)
            stack.enter_context(file_events.watching_names(str(tmp_path), heard.put))
            assert [heard.get(timeout=60) for _ in range(2)] == [None, None]
        eventually(lambda: (tmp_path / "new").touch() or heard.get(timeout=60) == "new")


@pytest.mark.linux
def test_when_the_kernel_drops_events_every_watch_is_told(tmp_path):
    heard, stalled, going_on = queue.SimpleQueue(), threading.Event(), threading.Event()
    busy = tmp_path / "busy"
    busy.mkdir()
    files = [busy / "a", busy / "b"]  # The kernel merges an event with the same one before it.
    with (
        file_events.watching(str(busy), lambda: (stalled.set(), going_on.wait(60))),
        file_events.watching_names(str(tmp_path), heard.put),
    ):
        files[0].touch()
        assert stalled.wait(60)
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 2):
            files[number % 2].touch()
        going_on.set()
        assert heard.get(timeout=60) is None


@pytest.mark.linux
def test_a_forked_child_and_its_parent_both_hear(bob):
    bob.run(command=[sys.executable, "-W", "ignore", "-c", _FORKING])


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_through_watchdog_a_file_is_heard_or_polled_for(tmp_path, monkeypatch):
    heard = queue.SimpleQueue()
    monkeypatch.setattr(
        file_events, "_start_events", lambda folder, watch: file_events._start_watchdog(folder, watch.on_file)
    )
    with file_events.watching_names(str(tmp_path), heard.put):
        (tmp_path / "new").touch()
        assert heard.get(timeout=60) == "new"
    with file_events.watching_names(str(tmp_path / "missing"), heard.put):
        until(heard, None)
