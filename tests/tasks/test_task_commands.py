"""Each `task` command, and what agents hear of it."""

import json
import shutil

import pytest

from ainbox import ConflictError, InvalidValueError, NotFoundError

from support import git, repository
from support.hooks import HostSession
from support.mcp_client import Client
from support.team import obey, problems

PLAN = """\
- {key: api, title: Build the API, body: Two routes, after: [schema], files: [src/], review: lead}
- {key: schema, title: Design the schema, files: [db/schema.sql]}
"""


@pytest.fixture
def team(agent, tmp_path):
    """A lead and two workers, each in a worktree of one repository."""
    main = repository(tmp_path / "lead")
    for name in ("ann", "bob"):
        git(main, "worktree", "add", tmp_path / name)
    members = [agent(name, folder=tmp_path / name) for name in ("lead", "ann", "bob")]
    for member in members:
        member.api().who()
    return members


def heard(agent, **options):
    return [item.subject for item in agent.api().next(timeout=0, **options).items]


def holders(agent):
    return {one.pattern: one.holder for one in agent.api().reservations.list()}


@pytest.mark.parametrize("exchange_kind", ["folder", "nats"])
def test_a_plan_is_worked_through_with_two_commands(exchange_kind, request):
    if exchange_kind == "nats":
        request.getfixturevalue("over_nats")
    lead, ann, bob = request.getfixturevalue("team")
    added = json.loads(lead.run("task", "plan", "-", "--format", "json", stdin=PLAN).out)
    assert [(one["key"], one["state"]) for one in added] == [("api", "blocked"), ("schema", "ready")]
    assert "mailbox task done --id schema --body RESULT --as ann" in ann.run("next", "--take").out
    assert (heard(ann, take=True), holders(bob)) == ([], {"db/schema.sql": "ann"})
    bob.run("task", "take", status=1)
    assert "schema" in bob.run("task", "take", "--id", "api", status=4).err
    waiting = bob.start("next", "--take", "--timeout", 60)
    ann.run("task", "done", "--id", "schema", stdin="Two tables. " * 200_000)
    printed = waiting.communicate(timeout=60)[0].decode()
    commit = git(ann.folder, "rev-parse", "HEAD")
    assert f"Two routes\nFiles: src/**\nAfter schema, done by ann in {commit[:10]} on ann: Two tab" in printed
    assert bob.json("task", "done", "--id", "api", "--body", "One route")["state"] == "review"
    review = lead.run("next").out
    assert (
        "To review: api: Build the API\nTo send it back: mailbox task reject --id api --body REASON --as lead"
        in review
    )
    assert heard(lead) == ["Done: schema: Design the schema"]
    bob.run("task", "approve", "--id", "api", status=4)
    lead.run("task", "reject", "--id", "api", "--body", "One is missing")
    assert "Sent back to you: api: Build the API\nOne is missing\n" in bob.run("next", "--take").out
    bob.api().tasks.done("api", "Both")
    lead.run("task", "reject", "--id", "api", "--body", "One is missing", status=4)
    lead.run("task", "approve", "--id", added[0]["id"][:6])
    assert (heard(lead), holders(lead), lead.json("task", "list")) == ([], {}, [])
    assert [heard(bob), heard(bob, take=True), heard(bob, take=True)] == [[], ["No task is left"], []]
    assert f"[by bob in {commit[:10]} on bob; approved by lead: Both]" in lead.run("task", "list").out


def test_a_handoff_moves_the_files_and_stops_the_former_owner_first(team):
    lead, ann, bob = team
    lead.run("task", "add", "--title", "Parse", "--key", "p", "--files", "a.py", "--files", "b.py")
    ann.api().reservations.reserve("a.py")
    assert "When it is done: mailbox task done --id p" in ann.run("task", "take").out
    ann.run("reserve", "b.py")
    (ann.folder / "a.py").touch()
    for _ in range(2):
        assert ann.run("task", "note", "--id", "p", "--body", "Half").out == "Saved checkpoint 1 of p\n"
    assert heard(lead) == []
    assert "task p" in bob.run("reserve", "a.py", status=4).err
    assert "task handoff --id p" in bob.run("release", "--force", "a.py", status=4).err
    lead.api().send("ann", "Older mail", now=True)
    handed, repeated = (lead.json("task", "handoff", "--from", "ann", "--to", "bob") for _ in range(2))
    assert (handed["key"], handed["owner"], handed["others"], repeated) == ("p", "bob", [], None)
    assert sorted((one.pattern, one.holder) for one in bob.api().reservations.list()) == [
        ("a.py", "bob"),
        ("b.py", "bob"),
    ]
    for verb in ("note", "done", "fail"):
        ann.run("task", verb, "--id", "p", "--body", "Late", status=4)
    assert heard(ann) == ["Stop work on p: Parse", "Older mail"]
    assert "on ann, with uncommitted changes: Half" in bob.run("next").out
    lead.run("task", "cancel", "--id", "p")
    assert (heard(bob), heard(lead), holders(lead)) == (["Stop work on p: Parse"], [], {})


def test_the_end_of_a_task_says_who_handed_it_over(team):
    lead, ann, bob = (member.api() for member in team)
    for key, giver in (("hers", ann), ("own", lead)):
        lead.tasks.add("Parse", key=key, to="ann")
        ann.tasks.take(key)
        giver.tasks.handoff(key, to="bob")
        bob.tasks.done(key, "Parsed")
    starts = sorted(item.body.partition("Result by bob")[0] for item in lead.next(timeout=0).items)
    assert starts == ["", "It was handed over by ann.\n"]


def test_take_goes_by_priority_and_passes_over_what_it_cannot_have(team):
    lead, ann, bob = (member.api() for member in team)
    lead.tasks.add("For bob", to="bob")
    lead.tasks.add("Ann reviews", review="ann")
    lead.tasks.add("Reserved", files="held.py")
    lead.tasks.add("Late", priority=1)
    lead.tasks.add("Wide", files="src/")
    narrow = lead.tasks.add("Narrow", files="src/a.py")
    bob.reservations.reserve("held.py")
    with pytest.raises(ZeroDivisionError):
        ann.tasks.take(handle=lambda task: 1 / 0)
    assert [ann.tasks.take().title, ann.tasks.take().title] == ["Wide", "Late"]
    with pytest.raises(NotFoundError):
        ann.tasks.take()
    with pytest.raises(ConflictError, match="shares files"):
        ann.tasks.take(narrow.id)
    assert [heard(team[2], take=True)[0][-7:], heard(team[2])] == ["For bob", []]
    assert "its files are held by bob" in team[0].run("task").out


def test_a_failure_names_what_is_stuck_until_it_is_reopened(team):
    lead, ann, _ = team
    lead.api().tasks.plan(PLAN + '- {key: ship, title: "Ship \\"it\\"]", after: api}')
    ann.api().tasks.take()
    ann.run("task", "fail", "--id", "schema", "--body", "No database")
    (item,) = lead.api().next(timeout=0).items
    assert "Stuck without it: api, ship" in item.body
    assert item.command.startswith("mailbox task handoff --id schema")
    assert "Stuck (2):\n  api     Build the API  [after schema (failed)]" in lead.run("task", "list").out
    graph = lead.run("task", "list", "--graph").out
    assert 't3["ship: Ship #34;it#34;#93;<br>blocked"]\n    t1 --> t2\n    t2 --> t3' in graph
    assert heard(ann, take=True) == ["No task is left that can start"]
    lead.run("task", "handoff", "--id", "schema", "--to", "ann")
    assert "Earlier result by ann" in ann.run("next", "--take").out
    assert "Blocks: api" in lead.run("task", "show", "--id", "schema").out


def test_finished_tasks_leave_the_plan_and_are_still_found(team, home):
    lead, ann, _ = (member.api() for member in team)
    text = "".join(f"- {{key: k{number}, title: Step {number}}}\n" for number in range(14))
    first = lead.tasks.plan(text)[0]
    for _ in range(14):
        ann.tasks.done(ann.tasks.take().id, "Zebra")
    (record,) = home.glob(".mailbox/shared/records/tasks/*.json")
    assert "Step 0" not in record.read_text()
    assert lead.tasks.get(first.id[:8]).result.body == "Zebra"
    assert {one.state for one in lead.tasks.plan(text)} == {"done"}
    assert lead.tasks.add("Then", after="k0").state == "ready"
    assert (len(lead.tasks.list(all=True)), len(heard(team[0])), heard(team[0])) == (15, 14, [])
    assert len(team[0].json("search", "zebra", "--limit", 20, "--folder", "task")) == 14
    with pytest.raises(ConflictError, match="other fields"):
        lead.tasks.add("Another", key="k0")
    record.write_text("{")
    assert str(record) in team[0].run("task", "add", "--title", "t", status=1).err
    assert record.read_text() == "{"


def test_a_reply_is_a_question_to_the_creator(team):
    lead, ann, _ = team
    lead.api().tasks.plan(PLAN)
    ann.run("reply", "--id", "schema", "--body", "Which database?")
    (item,) = lead.api().next(timeout=0).items
    assert (item.kind, item.sender, item.body) == ("question", "ann", "Which database?\n")


def test_hooks_brief_and_status_know_tasks_and_an_owner_that_is_gone(team, agent):
    lead, ann, bob = team
    session = HostSession(agent("ann", folder=ann.folder), env={"MAILBOX_AGENT_ID": "ann"})
    session("start")
    task = lead.api().tasks.add("Parse", key="p", to="ann", files="a.py")
    assert "Ready for you: p: Parse" in session("tool")
    ann.api().tasks.take()
    ann.api().reservations.reserve("other.py")
    assert not session("tool")
    assert 'you work on "p": "Parse"' in ann.run("brief").out
    shutil.rmtree(ann.folder)
    (finding,) = lead.json("status")["findings"]
    assert finding["command"] == f"mailbox task handoff --id {task.id} --as lead"
    assert "ann is gone" in (refusal := bob.run("reserve", "a.py", status=4).err)
    assert "mailbox task handoff --id p" in refusal
    assert "mailbox release --force" in bob.run("reserve", "other.py", status=4).err
    agent("outsider").run("task", "handoff", "--id", task.id)
    assert bob.api().tasks.take().key == "p"


def test_clones_share_a_plan_that_outlasts_a_new_origin_and_a_new_team(team, agent, tmp_path):
    lead = team[0]
    lead.api().tasks.add("Before", "Long. " * 100)
    git(tmp_path, "init", "clone")
    clone = agent("far", folder=tmp_path / "clone")
    assert clone.api().tasks.list() == []
    git(lead.folder, "remote", "add", "origin", "https://example.invalid/acme/app.git")
    git(clone.folder, "remote", "add", "origin", "git@example.invalid:acme/app")
    lead.api().tasks.add("After")
    assert [one.title for one in clone.api().tasks.list()] == ["Before", "After"]
    lead.run("init", "--team", "red")
    assert [one["body"] for one in lead.json("task", "list")] == ["Long. " * 100, ""]
    assert clone.api().tasks.list() == []


@pytest.mark.parametrize("setting", ["encrypt", "require_signed"])
def test_tasks_are_refused_where_mail_is_protected(team, home, setting):
    lead, ann, _ = team
    lead.api().tasks.add("Plain", to="ann")
    (home / ".mailbox" / "config.yaml").write_text(f"{setting}: true\n")
    assert setting in lead.run("task", "add", "--title", "Secret", status=3).err
    with pytest.raises(InvalidValueError, match=setting):
        ann.api().tasks.take()


def test_the_tool_does_the_same(team):
    client = Client(team[1])
    assert "Task schema is ready" in client.call("task", action="plan", body=PLAN)
    assert "Design the schema" in client.call("task", action="take")
    assert "`id`" in client.refused("task", action="done")["message"]
    done = client.call("task", action="done", id="schema", body="Yes")
    assert done == f"Task schema is done\nCommit: {team[1].api().tasks.get('schema').result.commit[:10]}"
    assert "Ready (1):" in client.call("task", action="list")


def test_the_person_gets_from_status_to_a_verdict_in_any_folder(agent, tmp_path):
    ann = agent("ann", folder=repository(tmp_path / "mill"))
    ann.api().tasks.add("Docs", key="docs", review="@user")
    ann.api().tasks.take()
    ann.api().tasks.done("docs", "Written.")
    assert "To accept" not in ann.run("task", "show", "--id", "docs").out
    elsewhere = agent("bob", folder=repository(tmp_path / "other"))
    elsewhere.api().tasks.add("A namesake", key="docs")
    (due,) = problems(elsewhere, "asked")
    accept, reject = obey(due["command"], elsewhere.folder).out.splitlines()[-2:]
    assert reject.startswith("To send it back: mailbox task reject --id ")
    assert reject.endswith(" --body REASON --as @user")
    obey(accept.removeprefix("To accept it: "), elsewhere.folder)
    assert ann.api().tasks.get("docs").state == "done"
    assert "Next step: mailbox task done --id docs" in elsewhere.run("next", "--take").out
