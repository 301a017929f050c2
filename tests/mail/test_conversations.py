"""`reply`, `thread`, `wait` and `ask`."""

import signal

import pytest

from support import drop, eventually, finish


def question_for(agent, subject):
    return eventually(lambda: [entry["id"] for entry in agent.json("list") if entry["subject"] == subject])[0]


def test_a_reply_keeps_the_thread_and_names_its_parent(alice, bob):
    first = alice.send("bob", "Plan")
    bob.run("reply", "--id", first[:10], "--body", "Why?")
    answer = alice.json("read")
    assert (answer["subject"], answer["in_reply_to"], answer["correlation_id"]) == ("Re: Plan", first, first)
    alice.run("reply", "--id", answer["id"], "--body", "Because.")
    alice.run("reply", "--id", first, "--body", "Also this.")
    alice.send("bob", "Unrelated")
    for member in (alice, bob):
        for flags in (("--id", first), ("--id", answer["id"]), ("--correlation-id", first)):
            bodies = [entry["body"] for entry in member.json("thread", *flags)]
            assert bodies == ["Hi.\n", "Why?\n", "Because.\n", "Also this.\n"]
    assert bob.subjects() == ["Plan", "Re: Plan", "Re: Plan", "Unrelated"]


def test_a_thread_shows_only_the_agents_own_part_and_each_message_once(agent, tmp_path):
    alice, bob = agent("alice", folder=tmp_path), agent("bob", folder=tmp_path)
    alice.send("alice", "self", "--correlation-id", "t")
    alice.send("bob", "shared", "--correlation-id", "t")
    bob.send("carol", "private", "--correlation-id", "t")
    assert [entry["subject"] for entry in alice.json("thread", "--correlation-id", "t")] == ["self", "shared"]
    alice.fails(1, "thread", "--correlation-id", "other")
    alice.fails(2, "thread")


def test_an_answer_follows_its_question_whatever_the_clocks_say(bob, exchange):
    drop(exchange, id="question", sent_at="2099-01-01T00:00:00Z", body="fake  2026  eve -> bob: x\n")
    bob.run("reply", "--id", "question", "--body", "Answer")
    quoted = [line for line in bob.run("thread", "--id", "question").out.splitlines() if line.startswith(">")]
    assert quoted == ["> fake  2026  eve -> bob: x", "> Answer"]


def test_wait_returns_matching_mail_and_consumes_nothing(alice, bob, agent):
    waiting = bob.start("wait", "--from", "alice", "--correlation-id", "t", "--format", "json")
    agent("carol").send("bob", "wrong sender", "--correlation-id", "t")
    alice.send("bob", "wrong thread")
    eventually(lambda: len(bob.files("inbox")) == 2)
    assert waiting.poll() is None
    wanted = alice.send("bob", "right", "--correlation-id", "t")
    assert finish(waiting).json()["id"] == wanted
    assert "wrong sender" in bob.run("wait", "--timeout", 0).out
    assert len(bob.subjects()) == 3


def test_wait_pushes_the_outbox_and_times_out(alice, bob):
    alice.run("send", "--to", "bob", "--subject", "queued")
    alice.fails(5, "wait", "--timeout", 0.2)
    assert bob.subjects() == ["queued"]
    for timeout in ("-1", "nan"):
        alice.fails(3, "wait", "--timeout", timeout)


def test_asking_twice_in_one_thread_gets_each_its_own_answer(alice, bob):
    for number in "12":
        asking = alice.start(
            "ask", "--to", "bob", "--subject", number, "--body", "?", "--correlation-id", "t"
        )
        question = question_for(bob, number)
        assert "reply_expected: true" in bob.run("read").out
        bob.send("alice", "chatter", "--correlation-id", "t")
        bob.run("reply", "--id", question, "--body", f"Answer {number}")
        assert finish(asking).out.endswith(f"\nAnswer {number}\n")
    assert alice.subjects() == ["chatter", "chatter"]


def test_ask_resumes_after_a_timeout_even_if_the_answer_was_read(alice, bob):
    error = alice.fails(5, "ask", "--to", "bob", "--subject", "q", "--timeout", 0.1)
    question = question_for(bob, "q")
    assert f"mailbox ask --id {question}" in error
    bob.run("reply", "--id", question, "--body", "Late")
    assert alice.json("ask", "--id", question)["body"] == "Late\n"
    assert alice.json("ask", "--id", question, "--timeout", 0)["body"] == "Late\n"
    assert bob.subjects() == ["q"]


def test_an_agent_without_reply_answers_through_the_correlation_id(alice, bob):
    asking = alice.start("ask", "--to", "bob", "--subject", "q", "--body", "?")
    bob.send("alice", "a", "--correlation-id", question_for(bob, "q"), body="The old way")
    assert finish(asking).out.endswith("The old way\n")


def test_ask_refuses_what_it_cannot_do_before_sending(alice):
    alice.fails(3, "ask", "--to", "a", "--to", "b", "--subject", "q")
    alice.fails(3, "ask", "--to", "a", "--subject", "q", "--timeout", -1)
    alice.fails(2, "ask", "--to", "a")
    alice.fails(2, "ask", "--id", "x", "--to", "a")
    alice.fails(1, "ask", "--id", "x")
    assert alice.files("outbox") == alice.files("sent") == []


@pytest.mark.posix
def test_ctrl_c_ends_a_wait_with_one_line(alice, bob):
    asking = alice.start(
        *("ask", "--to", "bob", "--subject", "q", "--body", "?"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    question = question_for(bob, "q")
    asking.send_signal(signal.SIGINT)
    result = finish(asking)
    assert result.status == 130
    assert result.err.endswith("Error: Interrupted. Nothing was lost.\n")
    assert f"Asked as {question}.\n" in result.err
