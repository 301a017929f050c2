"""A run that agent-mailbox itself wrote, in the folder that AINBOX_AGENT_MAILBOX_SAMPLE names."""

import json

import pytest

from support.runs import sql
from support.samples import writable_copy


@pytest.fixture
def sample(tmp_path):
    return writable_copy("AINBOX_AGENT_MAILBOX_SAMPLE", tmp_path / "sample")


@pytest.fixture
def db(sample):
    return sample / "agent-mailbox.sqlite3"


@pytest.fixture
def expected(sample):
    return json.loads((sample / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ["lead", "ann", "bob"])
def test_inbox_and_status_print_what_they_did(member, expected, name):
    one, printed = member(name, "fixture"), expected[name]
    assert one("status")["counts"].items() >= printed["status"]["data"]["counts"].items()
    messages = printed["inbox"]["data"]["messages"]
    assert messages
    for shown, message in zip(one("inbox")["messages"], messages, strict=True):
        assert {key: shown[key] for key in message} == message


def test_the_run_goes_on_and_keeps_its_messages(member, expected, db):
    lead, stored = member("lead", "fixture"), "SELECT id, body FROM messages"
    before = set(sql(db, stored))
    question = expected["lead"]["inbox"]["data"]["messages"][0]
    claimed = lead("claim")["message"]
    assert (claimed["id"], claimed["attempts"]) == (question["id"], question["attempts"] + 1)
    lead("ack", "--id", claimed["id"], "--lease-token", claimed["lease_token"])
    answer = lead.reply(question, "answer")
    assert member(question["sender_id"], "fixture")("inbox")["messages"][-1]["id"] == answer["id"]
    assert set(sql(db, stored)) == before | {(answer["id"], "So.")}
    assert sql(db, "PRAGMA user_version") == [(1,)]
