"""Blocking until something new awaits an agent."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ainbox._core.wait import Cancellation, CancelledError
from ainbox._plugins.watcher import Watcher

from support import eventually


def test_new_mail_ends_a_pause(alice, bob):
    alice.send("bob", "Old")
    with Watcher(bob.api()) as lookout:
        assert [notice.summary for notice in lookout.look()] == ["Old"]
        lookout.changed.clear()
        alice.send("bob", "New")
        assert lookout.changed.wait(60)
        assert [notice.summary for notice in lookout.look()] == ["Old", "New"]
    assert bob.subjects() == ["Old", "New"]


def test_plugins_are_not_asked_again_until_a_trigger_moves(alice, bob):
    alice.send("bob")
    with Watcher(bob.api()) as lookout:
        eventually(lambda: lookout.look() is lookout.look())
        bob.run("read")
        assert lookout.look() == []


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
