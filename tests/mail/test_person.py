"""The person in charge: their name, their mailbox, and mail that has their standing."""

import pytest

from support import Agent


@pytest.fixture(autouse=True)
def login(sandbox, monkeypatch):
    monkeypatch.setenv("LOGNAME", "dana")


def person_at(agent):
    return Agent("@user", agent.folder, named=True)


def test_the_person_has_one_mailbox_in_every_folder_and_is_in_no_broadcast(alice, bob):
    bob.run("sync")
    sent = alice.run("send", "--now", "--strict", "--to=@user", "--subject=Keys?", "--body=Which?")
    assert ("To dana: delivered." in sent.out, sent.err) == (True, "")
    bob.send("dana", "Hello")
    assert person_at(alice).subjects() == person_at(bob).subjects() == ["Keys?", "Hello"]
    assert alice.files("inbox") == bob.files("inbox") == []

    person_at(bob).run("reply", "--id", person_at(bob).json("read")["id"], "--body=Staging.")
    answer = alice.json("read")
    assert (answer["from"], answer["body"], answer["from_person"]) == ("dana", "Staging.\n", True)
    assert [one["to"] for one in alice.json("send", "--to=@all", "--subject=All", "--body=.")] == ["bob"]
