"""Blocking until something new awaits an agent."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ainbox._core.waiting import CalledOffError, CallOff
from ainbox._extend.lookout import Lookout, wait_for_notices

from support import eventually


def test_the_wait_ends_with_the_first_new_notice(alice, bob):
    old = alice.send("bob", "Old")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait_for_notices, bob.api(), lambda notice: old not in notice.key, 60)
        eventually(lambda: bob.files("inbox"))
        alice.send("bob", "New")
        assert [notice.summary for notice in waiting.result()] == ["New"]
    assert bob.subjects() == ["Old", "New"]


def test_the_wait_ends_empty_after_its_timeout(bob):
    assert wait_for_notices(bob.api(), bool, 0.05) == []


def test_plugins_are_not_asked_again_until_a_trigger_moves(alice, bob):
    alice.send("bob")
    with Lookout(bob.api()) as lookout:
        eventually(lambda: lookout.look() is lookout.look())
        bob.run("read")
        assert lookout.look() == []


def test_another_thread_calls_a_wait_off(bob):
    call_off = CallOff()

    def wait():
        with call_off.in_this_thread():
            bob.api().wait(timeout=60)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(wait)
        eventually(bob.box.exists)
        call_off.set()
        with pytest.raises(CalledOffError):
            waiting.result()
