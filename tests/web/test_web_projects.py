"""One project of several on the page, and acting in it from a server that runs in another folder."""

import html
import json
import re
from pathlib import Path

import pytest

from ainbox import Mailbox
from ainbox._api import context_of

from support import git, repository
from support.web import Dashboard, asked, sent


def id_of(web, name):
    return re.search(rf'<option id="add-to-(\w+)"[^>]*>{name}<', web.html())[1]


def form_of(web, action, **view):
    """The fields that the page's one form for that action sends."""
    (fields,) = re.findall(rf"data-action=\"{action}\" data-fields='(.*?)'", web.html(**view))
    return json.loads(html.unescape(fields))


def test_every_panel_shows_one_project_and_counts_what_needs_the_person_in_others(alice, bob, dana):
    for one in (alice, bob):
        own, word = one.api(), f"of-{one.name}"
        asked(own, "dana", word)
        sent(own, "dana", f"Letter {word}")
        own.ballots.create("poll", word, choices=["a", "b"], participants=["dana"])
        own.tasks.add(word, key="job", review="dana")
        own.tasks.take("job")
        own.tasks.done("job")
        own.reservations.reserve(word)
        one.run("--run", "job", "run-create", "--label", word)
    web = Dashboard(dana)
    project = id_of(web, "alice")
    for part in ("needs", "waits", "tasks", "threads", "agents", "ballots", "runs", "reservations"):
        assert "bob" in web.text(part)
        shown = web.text(part, project=project)
        assert ("alice" in shown, "bob" in shown) == (True, False), part
    assert "bob" not in web.text("threads", project=project, q="Letter")
    assert "4 more need you outside this project" in web.html(project=project)
    assert "<title>(8) " in web.html(project=project)
    assert "No agent works in that project" in web.html(project="gone")


def test_a_message_goes_to_the_project_that_was_chosen_and_not_to_a_namesake(alice, bob, dana):
    here, there = Mailbox(alice.folder, "twin"), Mailbox(bob.folder, "twin")
    for one in (alice.api(), bob.api(), here, there):
        one.sync()
    web = Dashboard(dana, by_default=True, env={"LOGNAME": "dana"})
    project = id_of(web, "bob")
    assert "done" in web.do("tell", to=project, body="Stop at noon.\nAll of you.", urgent="on")
    assert "done" in web.do("tell", to=f"{project} twin", subject="You", body="Not you.")
    assert "no longer in bob" in web.do("tell", to=f"{project} alice", body="Hi.")["error"]
    assert (alice.api().list(), here.list()) == ([], [])
    assert [one.subject for one in there.list()] == ["You", "Stop at noon."]
    assert bob.api().list()[0].fields["urgent"] == "true"
    assert bob.json("list")[0]["from_person"]


@pytest.mark.parametrize("to", ["twin", "@thread"])
def test_a_reply_goes_to_the_agent_that_wrote_and_not_to_a_namesake(agent, alice, bob, to):
    here, there = Mailbox(alice.folder, "twin"), Mailbox(bob.folder, "twin")
    for one in (alice.api(), bob.api(), here, there):
        one.sync()
    letter = sent(there, "bob")
    web = Dashboard(agent("dana", folder=alice.folder))
    assert "done" in web.do("reply", thread=letter.id, last=letter.id, to=to, body="Go on.")
    assert ([one.body for one in there.list()], here.list()) == (["Go on.\n"], [])


def test_a_damaged_plan_hides_no_review_in_another_project(alice, bob, dana):
    bob.api().tasks.add("Damaged")
    (record,) = context_of(bob.api()).exchange.records("tasks")
    tasks = alice.api().tasks
    tasks.add("Look at this", key="job", review="dana")
    tasks.take("job")
    tasks.done("job")
    Path(record.place).write_text("{")
    web = Dashboard(dana)
    assert "Look at this" in web.text("needs")
    assert record.place in web.text("tasks")


def test_the_first_task_joins_the_plan_that_the_project_and_its_clones_will_use(agent, sandbox, alice):
    shop, clone = (agent(name, folder=repository(sandbox.workspace(name))) for name in ("shop", "clone"))
    for one in (shop, clone):
        git(one.folder, "remote", "add", "origin", "https://example.com/shop.git")
        one.api().sync()
    alice.api().tasks.add("Another plan")
    web = Dashboard(agent("dana", folder=alice.folder))
    assert "done" in web.do("add_task", project=id_of(web, "shop"), title="First", name="first")
    assert "First" in web.text("tasks", project=id_of(web, "clone"))
    assert [[task.title for task in one.api().tasks.list()] for one in (shop, clone, alice)] == [
        ["First"],
        ["First"],
        ["Another plan"],
    ]


def test_a_project_that_encrypts_gets_no_plain_text_from_the_page(alice, bob, dana):
    for one in (alice, bob):
        one.api().sync()
    alice.run("config", "--set", "encrypt", "true")
    web = Dashboard(dana)
    project = id_of(web, "alice")
    assert "encrypt is set" in web.do("add_task", project=project, title="Secret")["error"]
    assert "key" in web.do("tell", to=project, body="Secret")["error"]
    assert alice.api().tasks.list() == alice.api().list() == []


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_a_step_on_a_task_that_has_changed_is_refused(alice, dana, verdict):
    tasks = alice.api().tasks
    tasks.add("Job", key="job", review="dana")
    web = Dashboard(dana)
    free = form_of(web, "hand_over_task")
    tasks.take("job")
    assert "has changed" in web.do("hand_over_task", **free, to="bob")["error"]
    tasks.done("job", "First try")
    first = form_of(web, "review_task")
    assert "done" in web.do("review_task", **first, verdict="reject", reason="No.")
    tasks.done("job", "Second try")
    assert "newer result" in web.do("review_task", **first, verdict=verdict, reason="No.")["error"]
    assert (tasks.get("job").state, tasks.get("job").owner) == ("review", "alice")
    assert "done" in web.do("review_task", **form_of(web, "review_task"), verdict=verdict, reason="No.")
    assert tasks.get("job").state == {"approve": "done", "reject": "active"}[verdict]
