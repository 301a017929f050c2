"""Waiting: what wakes a watcher, and what ends a wait."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ainbox._api import context_of
from ainbox._core.notices import Triggers
from ainbox._core.system import file_events
from ainbox._core.wait import Cancellation, CancelledError, Watcher
from ainbox._watch.notice_feed import NoticeFeed

from support import eventually


def test_new_mail_wakes_the_watcher(alice, bob):
    alice.send("bob", "Old")
    woken = threading.Event()
    with Watcher(context_of(mailbox := bob.api()), woken.set) as watcher:
        feed = NoticeFeed(mailbox, watcher)
        assert [notice.summary for notice in feed.look()] == ["Old"]
        woken.clear()
        alice.send("bob", "New")
        assert woken.wait(60)
        assert [notice.summary for notice in feed.look()] == ["Old", "New"]
    assert bob.subjects() == ["Old", "New"]


def test_plugins_are_not_asked_again_until_a_trigger_moves(alice, bob):
    alice.send("bob")
    with Watcher(context_of(mailbox := bob.api())) as watcher:
        feed = NoticeFeed(mailbox, watcher)
        eventually(lambda: feed.look() is feed.look())
        bob.run("read")
        assert feed.look() == []


def test_another_thread_calls_a_wait_off(bob):
    cancellation = Cancellation()

    def wait():
        with cancellation.in_this_thread():
            bob.api().wait(timeout=60)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait)
        eventually(bob.box.exists)
        cancellation.set()
        with pytest.raises(CancelledError):
            waiting.result()


def test_a_path_that_is_a_file_is_heard_and_the_files_beside_it_are_not(bob, tmp_path):
    wake_ups, is_past = [], threading.Event()
    with Watcher(context_of(bob.api()), lambda: wake_ups.append(1)) as watcher:
        watcher.follow(Triggers(paths=(str(tmp_path / "wanted"),)))
        wake_ups.clear()
        with file_events.watching_names(str(tmp_path), lambda name: name == "last" and is_past.set()):
            (tmp_path / "other").touch()
            (tmp_path / "last").touch()
            assert is_past.wait(60)
        assert not wake_ups
        (tmp_path / "wanted").touch()
        eventually(lambda: wake_ups)
