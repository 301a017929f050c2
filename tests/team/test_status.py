import re
import shutil
import signal
import time
from contextlib import closing
from datetime import timedelta

import pytest

from ainbox._api import context_of
from ainbox._ballots import api as ballots
from ainbox._core.config import trust
from ainbox._core.exchange.presence import Heartbeat

from support import drop, eventually, finish, letter
from support.runs import Member
from support.team import asked, kill, obey, problems, rewrite, snapshot, states, status, waiting, waits


@pytest.fixture
def person(agent):
    return agent("person")


def unread(one):
    return {agent["name"]: (agent["unread"], agent["uncollected"]) for agent in status(one)["agents"]}


def test_an_empty_team(person, home):
    assert person.run("status").out == "No agents are known yet\n"
    assert person.json("status") == {"agents": [], "waits": [], "findings": []}
    assert not (home / ".mailbox").exists()


@pytest.mark.posix
def test_of_a_killed_a_suspended_and_an_idle_waiter_only_the_last_is_alive(agent, person):
    killed, suspended, idle = (waiting(agent(name)) for name in ("killed", "suspended", "idle"))
    killed.kill()  # Not reaped: a zombie is no more alive.
    suspended.send_signal(signal.SIGSTOP)
    eventually(lambda: states(person) == {"killed": "gone", "suspended": "gone", "idle": "waiting"})
    shown = person.run("status").out
    assert "its wait was killed" in shown
    assert "its wait is suspended" in shown
    suspended.send_signal(signal.SIGCONT)
    eventually(lambda: states(person)["suspended"] == "waiting")
    idle.send_signal(signal.SIGINT)
    idle.wait()
    agent("killed").run("list")
    assert states(person) == {"killed": "unknown", "suspended": "waiting", "idle": "unknown"}


def test_on_another_machine_only_the_heartbeat_tells(alice, person, monkeypatch):
    kill(waiting(alice))
    rewrite(person, "agents", "alice", lambda value: value["waiters"][0]["process"].update(scope="elsewhere"))
    assert states(person) == {"alice": "waiting"}
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert states(person) == {"alice": "gone"}


def test_a_heartbeat_goes_on_and_is_taken_back(alice, person, monkeypatch):
    with closing(Heartbeat(context_of(alice.api()), "a test")) as heartbeat:
        heartbeat.beat()
        later = time.time() + 60
        monkeypatch.setattr(time, "time", lambda: later)
        assert states(person) == {"alice": "gone"}
        heartbeat.beat()
        assert states(person) == {"alice": "waiting"}
    assert states(person) == {"alice": "unknown"}


def test_unread_mail_is_counted_wherever_it_lies(alice, bob, agent, person):
    lodger = agent("lodger", folder=bob.folder)
    for to in ("bob", "bob", "bob", "lodger"):
        alice.api().send(to, "Hello", now=True)
    bob.api().read()
    lodger.api().sync()
    alice.api().send("bob", "Not pulled", now=True)
    assert unread(person) == {"alice": (0, 0), "bob": (3, 1), "lodger": (1, 0)}
    drop(bob.box / "inbox")
    assert unread(person)["bob"] == (4, 1)
    bob.api().list()
    rewrite(person, "agents", "bob", lambda value: value["places"][0].update(machine="elsewhere"))
    shutil.rmtree(bob.folder)
    assert unread(person)["bob"] == (4, 0)
    assert states(person) == {"alice": "unknown", "bob": "unknown", "lodger": "gone"}


@pytest.mark.parametrize("answering", ["reply", "as 0.2 does"])
def test_a_question_is_a_wait_until_it_is_answered(alice, bob, person, exchange, answering):
    question = asked(alice, "bob")
    alice.api().reply(question, "It is urgent.")
    bob.api().send("alice", "Something else", now=True)
    assert waits(person) == [("alice", "bob", "question")]
    if answering == "reply":
        bob.api().reply(question, "8080")
    else:
        answer = letter(to="alice", extra=f"correlation_id: {question}\n").replace("from: alice", "from: bob")
        drop(exchange, answer)
        alice.api().sync()
    assert waits(person) == []


def test_a_question_shows_its_subject_only_from_a_workspace_of_this_users(alice, person):
    question = asked(alice, "bob")
    assert f'an answer to "Which port?" ({question})' in person.run("status").out
    shutil.rmtree(trust.records_folder())
    assert [wait["what"] for wait in status(person)["waits"]] == [f"an answer to {question}"]


def test_a_circle_is_pointed_out_and_its_command_breaks_it(alice, bob, agent, person):
    carol = agent("carol", folder=bob.folder)
    bob.run("reserve", "parser.py")
    asking = waiting(alice, "ask", "--to", "carol", "--subject", "Which port?", "--body", "")
    waiting(carol, "reserve", "parser.py", "--wait", 100)
    assert problems(person, "circle") == []
    ballots.create(bob.api(), "poll", "Ship?", choices=["yes", "no"], participants=["alice", "bob"])
    assert sorted(waits(person)) == [
        ("alice", "carol", "question"),
        ("bob", "alice", "vote"),
        ("carol", "bob", "reservation"),
    ]
    (circle,) = problems(person, "circle")
    assert circle["agents"] == ["alice", "carol", "bob"]
    assert f"    $ {circle['command']}\n" in person.run("status", "--as=person").out
    obey(circle["command"].replace("ANSWER", "8080"), person.folder)
    answer = finish(asking).out
    assert "from: person" in answer
    assert answer.endswith("8080\n")
    assert problems(person, "circle") == []
    assert "No open question" in person.fails(1, *circle["command"].split()[1:])


@pytest.mark.posix
def test_each_wait_on_an_agent_that_is_gone_has_a_command_that_ends_it(alice, bob, agent, person, tmp_path):
    lead, gone = (Member(one, tmp_path / "runs.db", "job") for one in (alice, bob))
    lead.does("run-create", "--label", "The job")
    gone.does("accept", "--id", lead.assign("bob")["id"])
    lead.send("bob", "Tabs or spaces?", type="question")
    bob.run("reserve", "src/")
    kill(waiting(bob))
    asked(alice, "bob")
    ballots.create(alice.api(), "motion", "Merge", participants=["bob"])
    reserving = waiting(agent("carol", folder=bob.folder), "reserve", "src/a.py", "--wait", 100)
    waiting(agent("dave"), "gate", "--scope", "cluster", "--timeout", 100)
    assert sorted(waits(person)) == [
        ("alice", "bob", "question"),
        ("alice", "bob", "run-question"),
        ("alice", "bob", "vote"),
        ("carol", "bob", "reservation"),
        ("dave", "bob", "vote"),
    ]
    assert re.search(r'task from alice \(accepted, .*\): "Write the parser."', person.run("status").out)
    found = problems(person, "gone")
    assert len(found) == 6
    for finding in found:
        obey(finding["command"], person.folder)
    assert finish(reserving).status == 0
    assert (waits(person), problems(person, "gone")) == ([], [])
    assert [agent["name"] for agent in status(person)["agents"] if agent["tasks"]] == ["SUCCESSOR"]


def test_mail_that_nobody_collects_is_pointed_out(alice, bob, agent, person, monkeypatch):
    agent("engineer").api().sync()
    bob.api().sync()
    for to in ("enginer", "bob"):
        alice.api().send(to, "Hello", now=True)
    (typo,) = problems(person, "uncollected")
    assert "was engineer meant?" in typo["summary"]
    (own,) = problems(agent("enginer"), "uncollected")
    assert own["summary"] == "1 message for you unread"
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    found = problems(person, "uncollected")
    assert [finding["agents"] for finding in found] == [["bob"], ["enginer"]]
    for finding in found:
        assert "subject: Hello" in obey(finding["command"], person.folder).out
    assert status(person)["findings"] == []
    assert len(bob.files("archive")) == 1


def test_looking_changes_nothing(alice, bob, person, home, monkeypatch):
    lead = Member(alice, alice.folder / "runs.db", "job")
    lead.does("run-create", "--label", "The job")
    lead.assign("bob")
    alice.run("reserve", "a.py")
    message_id = asked(alice, "bob")
    bob.api().sync()
    drop(bob.box / "inbox")
    with monkeypatch.context() as long_ago:
        earlier = time.time() - 7200
        long_ago.setattr(time, "time", lambda: earlier)
        alice.api().send("bob", "Expired", expires_at=timedelta(hours=1), now=True)
        ballots.create(alice.api(), "poll", "Overdue", choices=["a"], participants=["bob"], deadline="1h")
    before = snapshot(home.parent)
    for one in (person, alice, bob):
        assert "alice on bob" in one.run("status").out
    alice.run("status", "--id", message_id)
    alice.run("reservations")
    assert waits(person) == [("alice", "bob", "question")]
    assert snapshot(home.parent) == before


def test_hostile_and_damaged_records_are_harmless(alice, person):
    asked(alice, "bob")
    exchange = context_of(alice.api()).exchange
    sign = {"token": "t", "what": "\x1b[2J\nx", "state": 7, "since": 1, "at": int(time.time())}
    place = {"host": "h", "workspace": "\x1b[2J\0", "project": "", "seen": 1, "warned": 0, "unread": [1]}
    here = {**exchange.get("agents", "alice").value["places"][0], "workspace": "\0"}
    for key, value in {
        "\x1b[2J": {"places": [place]},
        "odd": {
            "places": [place, here, 3],
            "waiters": [{**sign, "process": {"pid": -1}}],
            "sessions": [sign],
        },
        "worse": {"places": 1, "waiters": {}, "sessions": [{**sign, "state": "idle", "at": 10**30}]},
    }.items():
        exchange.put("agents", key, value, replacing=None)
    exchange.put(
        "questions",
        "odd",
        {"open": [{"id": "$(x)", "to": "a", "thread": "", "at": sign["at"]}]},
        replacing=None,
    )
    shown = person.run("status").out + person.run("brief").out
    assert "\x1b" not in shown
    assert "$(x)" not in shown
    assert list(states(person)) == ["alice", "bob", "odd", "person", "worse"]


def test_a_team_on_nats(over_nats, alice, bob, person):
    asking = waiting(alice, "ask", "--to", "bob", "--subject", "Which port?", "--body", "")
    assert (waits(person), unread(person)["bob"]) == ([("alice", "bob", "question")], (1, 1))
    bob.api().reply(bob.api().read().id, "8080")
    assert finish(asking).status == 0
    assert (waits(person), unread(person)) == ([], {"alice": (0, 0), "bob": (0, 0)})


def test_watch_and_a_wait_in_a_run_show_as_waiting(alice, bob, person, tmp_path):
    lead = Member(alice, tmp_path / "runs.db", "job")
    lead.does("run-create", "--label", "The job")
    lead.start("wait", "--timeout", 30)
    bob.start("watch")
    eventually(lambda: states(person) == {"alice": "waiting", "bob": "waiting"})


def test_a_question_to_the_dead_letters_is_a_wait_like_any_other(alice, person):
    asked(alice, "dlq")
    assert waits(person) == [("alice", "dlq", "question")]
