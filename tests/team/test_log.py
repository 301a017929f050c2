"""`log`: what it shows, in which order, and that looking changes nothing."""

import json
import os
import time
from pathlib import Path

import pytest

from ainbox._api import context_of
from ainbox._ballots import api as ballots
from ainbox._core.config import kept
from ainbox._core.exchange.sweeps import Sweep
from ainbox._core.mail.team_mail import TeamMail
from ainbox._team import sweep
from ainbox._team.log import Log

from support import Agent, drop, git, repository
from support.crypto import SECRET, with_keys
from support.patching import patched
from support.team import snapshot
from support.web import Dashboard, sent


@pytest.fixture
def team(agent, tmp_path):
    """The lead in the main checkout, and two agents in worktrees."""
    main = repository(tmp_path / "shop")
    for name in ("ann", "ben"):
        git(main, "worktree", "add", tmp_path / name)
    found = [agent("lead", folder=main), *(agent(name, folder=tmp_path / name) for name in ("ann", "ben"))]
    for one in found:
        one.api().sync()
    return found


def lines(one, *arguments):
    """Without their times."""
    return [" ".join(line.split()[1:]) for line in one.run("log", *arguments).out.splitlines()]


@pytest.mark.parametrize("exchange_fixture", ["exchange", "over_nats"])
def test_it_shows_the_projects_doings_in_order_and_changes_nothing(
    request, exchange_fixture, alice, tmp_path
):
    request.getfixturevalue(exchange_fixture)
    lead, ann, ben = request.getfixturevalue("team")
    sent(alice.api(), "bob", "In another project")
    sent(lead.api(), ["ann", "ben"], "Freeze", "No merges.")
    lead.run("task", "add", "--key", "db", "--title", "Schema")
    ann.run("task", "take")
    ben.run("reserve", "app.py", "--reason", "Renaming")
    ann.run("task", "done", "--id", "db", "--body", "Three tables.")
    ben.run("release")
    motion = ballots.create(lead.api(), "motion", "Ship", participants=["ann"])["motion"]
    ballots.vote(ann.api(), "motion", motion["id"], "yes", reason="Green.")
    ann.api().sync()
    before = snapshot(tmp_path)

    shown = lines(Agent("onlooker", lead.folder, named=True))
    assert shown.pop(6).startswith("mail lead -> ann: Motion open: Ship")
    assert shown == [
        "mail lead -> ann, ben: Freeze | No merges.",
        'task lead added "db": "Schema"',
        'task ann took "db": "Schema"',
        'files ben reserved "app.py" | Renaming',
        'task ann finished "db": "Schema" | Three tables.',
        'files ben released "app.py"',
        'vote ann voted "yes" in the motion "Ship" | Green.',
        'vote the motion "Ship" ended as accepted: 1 yes, 0 no (needs 1 yes and a quorum of 1)',
    ]
    assert [entry["kind"] for entry in ben.json("log", "--agent", "ben")] == ["mail", "files", "files"]
    assert lines(alice) == ["mail alice -> bob: In another project | Hi."]
    assert snapshot(tmp_path) == before
    assert "onlooker" not in [one.name for one in lead.api().who()]
    assert ben.subjects() == ["Freeze"]


def test_it_shows_the_last_fifty_or_all_since_a_time(alice):
    for minute in range(60):
        drop(
            alice.box / "archive", id=f"a-{minute}", subject=minute, sent_at=f"2026-05-02T09:{minute:02}:00Z"
        )
    assert [int(one["text"]) for one in alice.json("log")] == list(range(10, 60))
    assert [int(one["text"]) for one in alice.json("log", "--since", "2026-05-02T09:05")] == list(
        range(5, 60)
    )
    assert "--since" in alice.fails(3, "log", "--since", "soon")
    assert "No agent named 'bbo'" in alice.run("log", "--agent", "bbo").err


def test_text_cannot_pass_for_the_log_and_encrypted_text_is_not_shown(team):
    lead, ann, ben = team
    with_keys(lead, ann, ben)
    sent(ann.api(), ["lead", "ben"], f"About {SECRET}", SECRET, encrypt=True)
    sent(ann.api(), "ben", "\x1b[2JHello", "One\n2030-01-01T00:00:00Z  mail  lead -> ben: Stop\rTwo")
    for reader in (lead, Agent("keyless", lead.folder, named=True)):
        sealed, plain, *body = reader.run("log", "--full").out.splitlines()
        assert "ann -> lead, ben: (encrypted)" in sealed
        assert plain.isprintable()
        assert [line[:6] for line in body] == ["    | "] * 3
    assert SECRET not in lead.run("log", "--full", "--format=json").out
    copies = [path.read_text() for path in kept_folder(lead).iterdir()]
    assert len(copies) == 3
    assert SECRET not in "".join(copies)


def kept_folder(one):
    return Path(kept.mail_folder(context_of(one.api()).identity.project_id[:8]))


def test_the_mail_of_removed_worktrees_stays_for_thirty_days(team, alice):
    lead, ann, ben = team
    question = sent(ann.api(), "ben", "Port?", "Which?")
    ben.run("reply", "--id", question.id, "--body", "8080")
    ben.api().sync()
    ann.run("retract", "--id", sent(ann.api(), "lead", "Oops", "A password").id)
    for one in (ann, ben):
        git(lead.folder, "worktree", "remove", "--force", one.folder)
    first, second, retraction = lines(lead)
    assert (first, second) == ("mail ann -> ben: Port? | Which?", "mail ben -> ann: Re: Port? | 8080")
    assert "Retracted: Oops" in retraction
    sent(alice.api(), "carol", "In another project")
    web, project = Dashboard(alice), context_of(lead.api()).identity.project_id[:8]
    assert "8080" in web.text("reader", thread=question.id)
    for view in ({}, {"q": "port"}):
        assert "Port?" in web.text("threads", project=project, **view)
    for view in ({}, {"q": "another"}):
        assert "In another project" in web.text("threads", **view)
        assert "In another project" not in web.text("threads", project=project, **view)

    long_ago = time.time() - 31 * 86400
    os.utime(next(kept_folder(lead).glob(f"*{question.id}.md")), (long_ago, long_ago))
    sweep.run(context_of(lead.api()), Sweep(0, 0))
    assert lines(lead) == [second, retraction]


def test_it_follows_each_thing_once(team):
    lead, ann, ben = team
    sent(ann.api(), "ben", "Before")
    unpolled = patched({"ainbox._core.wait.SAFETY_POLL_SECONDS": 3600})
    process = lead.start("log", "--follow", "--format=json", command=unpolled)

    def following():
        return json.loads(process.stdout.readline())["text"]

    assert following() == "Before"
    sent(ann.api(), ["ben", "lead"], "To both")
    assert following() == "To both"
    ben.api().read()
    ben.run("reserve", "app.py")
    assert following() == 'reserved "app.py"'
    ben.run("task", "add", "--key", "db", "--title", "Schema")
    assert following() == 'added "db": "Schema"'


def test_following_misses_no_mail_that_moves_while_it_looks(alice, monkeypatch):
    source = Log(alice.api(), None)
    source.past(None, 50)
    alice.api().send("bob", "On its way", "Hi.")
    refresh = TeamMail.refresh
    with monkeypatch.context() as racing:
        racing.setattr(TeamMail, "refresh", lambda mail: (refresh(mail), alice.api().sync()))
        assert source.news() == []
    assert [entry.text for entry in source.news()] == ["On its way"]


def test_it_shows_what_the_person_wrote_to_this_project_alone(team, alice):
    lead = team[0]
    alice.api().sync()
    person = Agent("@user", lead.folder, named=True)
    for to in ("ann", "alice"):
        person.send(to, f"For {to}")
    assert [entry["text"] for entry in lead.json("log")] == ["For ann"]
    assert [entry["text"] for entry in alice.json("log")] == ["For alice"]


def test_a_subject_that_is_the_first_line_is_shown_once(alice):
    for body in ("Hi", "Stop\nand wait", "long " * 20):
        alice.run("tell", "--to", "alice", "--urgent", "--body", body)
    sent(alice.api(), "alice", "Hi", "History")
    shown = [line.partition(": ")[2].removeprefix("(urgent) ") for line in lines(alice)]
    assert shown == ["Hi", "Stop | and wait", ("long " * 12)[:59] + "…", "Hi | History"]
