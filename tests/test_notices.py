"""What awaits an agent, and what gives away that it has changed."""

from ainbox._api import session_of
from ainbox._core.caches import change_stamp, is_settled
from ainbox._extend.notices import triggers_for

from support import eventually


def test_unread_mail_is_a_notice_until_its_command_has_run(alice, bob):
    alice.send("bob", "First", body="x" * 1000)
    alice.send("bob", "Second")
    bob.run("sync")
    first, second = bob.notices()
    assert (first.sender, first.summary, first.preview) == ("alice", "First", "x" * 280)
    bob.run(*first.command.split()[1:])
    assert bob.notices() == [second]


def test_new_mail_moves_a_timestamp(alice, bob):
    bob.run("init")
    mailbox = bob.api()
    triggers = triggers_for(mailbox)
    paths = [*triggers.paths, *session_of(mailbox).exchange.telltales(triggers.collections)]

    def settled_stamps():
        eventually(lambda: all(is_settled(change_stamp(path)) for path in paths))
        return [change_stamp(path) for path in paths]

    before = settled_stamps()
    assert settled_stamps() == before
    alice.send("bob")
    assert settled_stamps() != before
