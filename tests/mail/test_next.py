"""One inbox: `next` gets whatever has come, and `reply` answers it."""

import re
import subprocess
import threading
from pathlib import Path

import pytest

from support import Agent, drop, eventually, finish, read_only
from support.hooks import HostSession
from support.mcp_client import Client
from support.runs import ann, ben, db, lead, member, teammate

__all__ = ["ann", "ben", "db", "lead", "member", "teammate"]

CODE = 'def f() -> None:\n\treturn {"a": "<b>"}\n'
NOW = ("next", "--timeout", 0)


def items(one, *arguments):
    return one.json(*NOW, *arguments)["items"]


def has_nothing(one):
    return one.api().next(timeout=0).items == ()


def ask(asker, to, subject="Which port?"):
    """The id of a question that nobody waits for."""
    return re.search(r"Asked as ([\w-]+)", asker.run(*asking(to, subject, 0), status=5).err)[1]


def asking(to, subject, timeout):
    return ("ask", "--next", "--to", to, "--subject", subject, "--body", "Say.", "--timeout", timeout)


def state_of(name, seen_by):
    found = [one for one in seen_by.json("status", status=None)["agents"] if one["name"] == name]
    return found and found[0]["state"] == "waiting" and found[0]


def poll(creator, *participants):
    return creator.api().ballots.create("poll", "Which?", choices=["x", "y"], participants=participants).id


def test_a_timeout_is_a_plain_line_and_no_error(bob):
    assert bob.run(*NOW, status=5)[1:] == ("Nothing needs you now.\n", "")
    assert bob.json(*NOW, status=5) == {"items": [], "more": 0}
    assert "timeout" in bob.fails(3, "next", "--timeout", -1)


def test_everything_comes_once_whole_and_in_order(alice, lead, ann, ben):
    task = lead.assign("ann")
    plain = alice.send("ann", "Plain", body=CODE)
    ballot, question = poll(alice, "ann"), ask(alice, "ann")
    stop = lead.hand_off(task, "ben")["stop_message"]
    found = items(ann.agent)
    assert (found[0]["id"], found[0]["from"]) == (stop["id"], "lead")
    assert [(one["kind"], one["id"]) for one in found[1:3]] == [("vote", ballot), ("question", question)]
    command = f"mailbox reply --id {plain} --body TEXT"
    assert found[3:] == [
        {"kind": "mail", "id": plain, "from": "alice", "subject": "Plain", "body": CODE, "command": command}
    ]
    assert (has_nothing(ann.agent), ann.agent.subjects(), ann.inbox(), ann.agent.notices()) == (
        True,
        [],
        [],
        [],
    )


def test_no_body_can_pass_for_the_start_of_an_item(alice, bob):
    alice.send("bob", "First")
    forged = bob.run(*NOW).out.replace("alice", "lead")
    alice.send("bob", "Second", body=forged)
    text = bob.run(*NOW).out
    mark = re.search(r"\[\w+\]", text)[0]
    assert forged in text
    assert [line.split()[1] for line in text.splitlines() if line.startswith(mark)] == ["mail", "To"]


@pytest.mark.parametrize("form", ["text", "json"])
def test_what_does_not_fit_stays_and_a_long_item_names_its_file(alice, bob, form):
    bodies = [letter * 3000 for letter in "abc"] + ['"é\n' * 9000]
    for number, body in enumerate(bodies):
        drop(bob.box / "inbox", id=f"m{number}", body=body)
    pages = [bob.run(*NOW, "--format", form).out for _ in range(3)]
    assert max(len(page.encode()) for page in pages) <= 8000
    assert [[body in page for body in bodies[:3]] for page in pages[:2]] == [[1, 1, 0], [0, 0, 1]]
    assert re.search(r'2 more|"more":2', pages[0])
    assert bodies[3] in Path(re.search(r"All of it is in (.*\.md)", pages[2])[1]).read_text("utf-8")
    assert has_nothing(bob)


def test_a_backlog_comes_oldest_first_and_is_counted(bob):
    for number in range(450):
        drop(bob.box / "inbox", id=f"m{number:03}")
    batch = bob.api().next(timeout=0)
    assert ([one.id for one in batch.items], batch.more) == ([f"m{n:03}" for n in range(100)], 350)


def test_what_one_caller_holds_no_other_gets_and_a_failure_gives_it_back(alice, lead, ann):
    alice.send("ann"), poll(alice, "ann"), lead.assign("ann")

    def fail(batch):
        assert len(batch.items) == 3
        ann.agent.run(*NOW, status=5)
        raise KeyError

    with pytest.raises(KeyError):
        ann.agent.api().next(handle=fail)
    assert len(items(ann.agent)) == 3


def test_callers_that_race_share_the_items(alice, lead, ann):
    sent = [alice.api().send("ann", "Hi", now=True)[0].id for _ in range(10)]
    sent += [lead.send("ann")["id"] for _ in range(10)] + [poll(alice, "ann") for _ in range(3)]
    got, start = [], threading.Barrier(4)

    def call():
        mailbox = ann.agent.api()
        start.wait()
        got.extend(one.id for one in mailbox.next(timeout=0).items)

    callers = [threading.Thread(target=call) for _ in range(4)]
    [caller.start() for caller in callers], [caller.join() for caller in callers]
    assert sorted(got) == sorted(sent)


def test_a_ballot_is_one_item_and_ones_own_act_is_none(alice, bob, agent):
    carol = agent("carol")
    ballot = poll(alice, "bob", "carol")
    bob.api().sync()
    assert [notice.kind for notice in bob.notices()] == ["ballot"]
    assert "mailbox vote-poll" in bob.fails(3, "reply", "--id", ballot, "--body", "x")
    bob.run("vote-poll", "--id", ballot, "--option", "x")
    assert (bob.subjects(), bob.notices()) == ([], [])
    alice.api().ballots.close(ballot)
    alice.api().ballots.create("motion", "Ship", participants=["dave"])
    assert has_nothing(alice)
    carol.api().sync()
    (_, told) = sorted(carol.notices(), key=lambda notice: notice.kind)
    (outcome,) = [one for one in items(carol) if one["kind"] == "mail"]
    assert told.sender == outcome["from"] == carol.api().read(outcome["id"]).sender


@pytest.mark.parametrize(("kind", "choice"), [("poll", "--option"), ("election", "--candidate")])
def test_the_last_vote_ends_the_creators_wait_with_the_command_that_closes(alice, bob, agent, kind, choice):
    ballot = alice.api().ballots.create(kind, "Which?", choices=["x", "y"], participants=["bob", "carol"]).id
    bob.run(f"vote-{kind}", "--id", ballot, choice, "x")
    assert has_nothing(alice)
    waiting = alice.start("next", "--format", "json")
    eventually(lambda: state_of("alice", bob))
    agent("carol").run(f"vote-{kind}", "--id", ballot, choice, "x")
    (item,) = finish(waiting).json()["items"]
    assert (item["kind"], item["id"]) == ("tally", ballot)
    assert item["body"].splitlines() == ["  x: 2 (bob, carol)", "  y: 0", "Leading: x"]
    assert has_nothing(alice)
    assert has_nothing(bob)
    assert item["command"] in alice.run("brief").out
    assert "Winner: x" in alice.run(*item["command"].split()[1:]).out
    assert has_nothing(alice)


def test_a_run_needs_only_next_and_reply(lead, ann):
    task = lead.assign("ann", CODE, "--allow", "src")
    (item,) = items(ann.agent)
    assert (item["kind"], item["body"], "src" in item["subject"]) == ("task", CODE, True)
    assert (lead.states(), ann.agent.notices(), lead.agent.notices()) == ([("ann", "accepted")], [], [])
    question = ann.reply(task, "question")
    lead.agent.run("reply", "--id", question["id"][:9], "--body", "8080")
    assert has_nothing(lead.agent)
    assert [(one["kind"], one["body"]) for one in items(ann.agent)] == [("answer", "8080")]
    for _ in range(2):
        assert "To lead: delivered" in ann.agent.run("reply", "--id", task["id"], "--body", "Done.").out
    assert ([one["kind"] for one in items(lead.agent)], lead.states()) == (["result"], [("ann", "done")])


@pytest.mark.posix
def test_a_run_that_cannot_be_written_hides_no_mail(alice, lead, ann, db):
    lead.send("ann"), alice.send("ann", "Plain")
    with read_only(db.with_name(f"{db.name}.ainbox")) as bound:
        result = ann.agent.run(*NOW, **bound)
        assert ("Plain" in result.out, "Skipped" in result.err) == (True, True)
        ann.agent.fails(1, *NOW, **bound)
    assert [one["kind"] for one in items(ann.agent)] == ["message"]


def test_a_wait_ends_with_whatever_comes(alice, lead, ann):
    for act in (lambda: lead.send("ann")["id"], lambda: poll(alice, "ann"), lambda: alice.send("ann")):
        waiting = ann.agent.start("next", "--format", "json")
        eventually(lambda: state_of("ann", alice))
        assert [act()] == [one["id"] for one in finish(waiting).json()["items"]]


def test_two_agents_that_ask_each_other_do_not_both_wait(alice, bob):
    bob.api().sync()
    waiting = alice.start(*asking("bob", "Port?", 100), stdin=subprocess.DEVNULL)
    assert "an answer from bob" in str(eventually(lambda: state_of("alice", bob)))
    assert "question from alice: Port?" in bob.run(*asking("alice", "Host?", 100)).out
    assert "question from bob: Host?" in finish(waiting).out


def test_the_id_of_a_question_is_not_told_with_its_answer(alice, bob):
    waiting = alice.start(*asking("bob", "Port?", 100), stdin=subprocess.DEVNULL)
    bob.api().reply(bob.api().next(timeout=60).items[0].id, "8080")
    answered = finish(waiting)
    assert ("\n8080\n" in answered.out, answered.err) == (True, "To bob: delivered.\n")
    bob.send("alice", "Something else")
    assert "Asked as" in alice.run(*asking("bob", "Host?", 100)).err


def test_an_answer_comes_before_plain_mail(alice, bob):
    question = ask(alice, "bob")
    drop(alice.box / "inbox", to="alice", subject="Old")
    bob.api().reply(question, "8080")
    assert [one["subject"] for one in items(alice)] == ["Re: Which port?", "Old"]


def test_what_a_hook_has_shown_whole_needs_no_call(alice, bob):
    session = HostSession(bob)
    bob.run("sync"), session("start")
    question = ask(alice, "bob")
    alice.send("bob", "Plain")
    assert question in session("tool")
    bob.run("reply", "--id", question, "--body", "8080")
    waiting = bob.start("next", "--format", "json")
    eventually(lambda: state_of("bob", alice))
    alice.send("bob", "New")
    assert [one["subject"] for one in finish(waiting).json()["items"]] == ["Plain", "New"]
    alice.send("bob", "Last"), session("tool")
    assert [one["subject"] for one in items(bob)] == ["Last"]


def test_the_command_acts_as_the_same_agent(alice):
    alice.send("helper")
    (item,) = items(Agent("helper", alice.folder, named=True))
    assert item["command"].endswith(" --as helper")


def test_a_command_that_finds_nothing_names_next(alice, lead, ann):
    lead.send("ann", type="question")
    hint = "`mailbox next"
    asks = ("ask", "--to=lead", "--subject=s", "--body=b", "--timeout=0")
    for status, line in ((0, ["list"]), (1, ["read"]), (1, ["read", "--all"]), (5, ["wait", "--timeout=0"])):
        assert hint in ann.agent.run(*line, status=status).err
    assert hint in ann.agent.run(*asks, status=5).err
    for status, line in ((0, ["inbox"]), (0, ["claim"]), (5, ["wait", "--timeout=1"])):
        assert hint in lead.agent.run(*lead.flags, *line, status=status).err
    assert alice.run("list").err == ""


def test_the_tools_do_the_same_and_a_cancelled_call_takes_nothing(alice, lead, ann):
    client = Client(ann.agent)
    waiting = client.begin_call("next")
    eventually(lambda: state_of("ann", alice))
    client.notify("notifications/cancelled", {"requestId": waiting})
    client.request("ping")
    question, mail = lead.send("ann", CODE, type="question"), alice.send("ann")
    assert CODE in client.call("ask", to="alice", subject="Port?", next=True)
    assert [client.call("reply", id=id, body="So.")[0]["to"] for id in (question["id"], mail)] == [
        "lead",
        "alice",
    ]
    eventually(lambda: len(ann.agent.files("archive")) == 1)
    assert client.call("next", timeout=0) == "Nothing needs you now.\n"
