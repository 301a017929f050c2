"""What awaits an agent, and what gives away that it has changed."""

from ainbox._api import context_of
from ainbox._core.system.caches import change_stamp, is_settled
from ainbox._plugins.notices import triggers_for

from support import drop, eventually


def test_unread_mail_is_a_notice_until_it_is_read(alice, bob):
    alice.send("bob", "First", body="x" * 1000)
    alice.send("bob", "Second")
    bob.run("sync")
    first, second = bob.notices()
    assert (first.sender, first.summary, first.preview) == ("alice", "First", "x" * 280)
    bob.run("read", "--id", first.id)
    assert bob.notices() == [second]


def test_a_long_backlog_is_counted(bob):
    for number in range(230):
        drop(bob.box / "inbox", id=f"aaaa0000-{number:04}", subject=f"No. {number}", body="é" * 5000)
    backlog, *newest = bob.notices()
    assert (backlog.count, len(newest)) == (30, 200)
    assert (newest[-1].summary, newest[-1].preview) == ("No. 229", "é" * 280)


def test_a_large_message_that_a_killed_reader_left_behind_is_no_notice(bob):
    for folder in ("inbox", "archive"):
        drop(bob.box / folder, body="x" * 50_000)
    assert bob.notices() == []
    assert bob.files("inbox") == []


def test_new_mail_moves_a_timestamp(alice, bob):
    bob.run("init")
    mailbox = bob.api()
    triggers = triggers_for(mailbox)
    paths = [*triggers.paths, *context_of(mailbox).exchange.watch_paths(triggers.collections)]

    def settled_stamps():
        eventually(lambda: all(is_settled(change_stamp(path)) for path in paths))
        return [change_stamp(path) for path in paths]

    before = settled_stamps()
    assert settled_stamps() == before
    alice.send("bob")
    assert settled_stamps() != before
