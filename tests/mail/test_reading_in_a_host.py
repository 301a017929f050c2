"""Hosts cut long output, so what the model may not have seen stays unread."""

import re
from pathlib import Path

import pytest

from support import drop

IN_A_HOST = {"CODEX_THREAD_ID": "one"}


def fill(bob, count, body):
    ids = [f"id-{number}" for number in range(count)]
    for one in ids:
        drop(bob.box / "inbox", id=one, subject=one, body=f"{body}\nEnd of {one}.\n")
    return ids


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "COPILOT_AGENT_SESSION_ID", "GEMINI_CLI"])
@pytest.mark.parametrize("body", ["x" * 3000, "語" * 1000], ids=["ascii", "wide"])
def test_what_does_not_fit_stays_unread_and_is_counted(bob, variable, body):
    ids = fill(bob, 5, body)
    result = bob.run("read", "--all", env={variable: "1"})
    assert len((result.out + result.err).encode()) <= 8000
    assert re.findall("End of (.*)[.]", result.out) == ids[:2]
    assert "3 more not shown" in result.out.splitlines()[-1]
    assert bob.subjects() == ids[2:]


def test_only_what_was_asked_for_is_counted(bob, agent):
    ids = fill(bob, 4, "x" * 5000)
    agent("dave").send("bob")
    assert "3 more not shown" in bob.run("read", "--all", "--from", "alice", env=IN_A_HOST).out
    assert "1 more not shown" in bob.run("read", "--id", ids[2], "--id", ids[3], env=IN_A_HOST).out
    assert bob.subjects() == [ids[1], ids[3], "Hello"]


def test_a_longer_message_shows_its_start_and_the_file_that_holds_it(bob):
    ids = fill(bob, 8, "x" * 8192)
    shown = bob.run("read", "--all", env=IN_A_HOST).out
    assert 7000 < len(shown) <= 8000
    assert "End of id-0." in Path(re.search("All of it is in (.*)", shown)[1]).read_text()
    assert "7 more not shown" in shown
    assert bob.subjects() == ids[1:]


def test_for_a_sealed_one_it_names_the_command_that_opens_it(alice, bob):
    for one in (alice, bob):
        one.run("keys", "init")
    alice.send("bob", "s", "--encrypt", body="x" * 9000 + "End.")
    command = re.search("`mailbox (.*) > FILE`", bob.run("read", "--all", env=IN_A_HOST).out)[1]
    assert bob.run(*command.split(), env=IN_A_HOST).out.endswith("End.\n")


def test_one_message_alone_is_whole_and_a_note_names_its_file(alice, bob):
    question = bob.send("alice")
    answer = alice.json("reply", "--id", question, "--body", "x" * 9000 + "End.")[0]["id"]
    for command in (("ask", "--id", question), ("read", "--id", answer)):
        result = bob.run(*command, env=IN_A_HOST)
        assert result.out.endswith("x" * 9000 + "End.\n")
        assert result.err.strip().endswith(f"All of it is in {bob.files('archive')[0]}")


@pytest.mark.parametrize(("form", "env"), [("text", {}), ("json", IN_A_HOST)])
def test_a_person_and_a_program_get_everything(bob, form, env):
    fill(bob, 3, "x" * 9000)
    assert bob.run("read", "--all", "--format", form, env=env).out.count("End of") == 3
