"""Mail that AInbox 0.2 itself wrote, in the folder that AINBOX_0_2_SAMPLE names."""

import json

import pytest

from ainbox._core.message.format import parse, render

from support.samples import writable_copy


@pytest.fixture
def sample(tmp_path):
    return writable_copy("AINBOX_0_2_SAMPLE", tmp_path / "sample")


def test_the_inbox_lists_as_it_did_and_reads_whole(sample, agent):
    reviewer = agent("reviewer", folder=sample / "reviewer")
    expected = json.loads((sample / "expected" / "reviewer-inbox.json").read_text("utf-8"))
    assert reviewer.json("list") == expected
    for path in reviewer.files("inbox"):
        body = path.read_text("utf-8").split("---\n\n", 1)[1]
        assert reviewer.json("read")["body"] == body


def test_queued_and_waiting_mail_arrives(sample, agent, monkeypatch):
    monkeypatch.setenv("MAILBOX_SHARED", str(sample / "shared-root"))
    synced = [
        agent(name, folder=sample / folder).json("sync")
        for name, folder in (("builder", "builder"), ("reviewer", "reviewer"), ("dlq", "builder"))
    ]
    assert [(entry["pushed"], entry["pulled"], entry["skipped"]) for entry in synced] == [
        (1, 1, []),
        (0, 2, []),
        (0, 1, []),
    ]


def test_every_file_survives_a_move(sample):
    messages = [parse(path.read_text("utf-8")) for path in sample.rglob("*.md")]
    assert messages
    assert [parse(render(message)) for message in messages] == messages
