"""Run messages among the results."""

import pytest

from support import drop
from support.runs import Member


@pytest.fixture
def run(agent, tmp_path):
    lead, ann, ben = (Member(agent(name), tmp_path / "team.db", "job") for name in ("lead", "ann", "ben"))
    lead.does("run-create", "--label", "The job")
    for teammate in (ann, ben):
        teammate.does("register", "--role", "teammate", "--lead", "lead")
    return lead, ann, ben


def found(member, *arguments):
    return {hit["id"] for hit in member.agent.json("search", *arguments)}


def test_each_member_finds_what_it_may_see_as_it_comes(run, tmp_path):
    lead, ann, ben = run
    task = lead.assign("ann", "Write the parser.\nIn C++.")
    (hit,) = ann.agent.json("search", "c++")
    assert (hit["id"], hit["folder"], hit["run"], hit["path"]) == (
        task["id"],
        "run",
        "job",
        str(tmp_path / "team.db"),
    )
    assert (hit["from"], hit["snippet"]) == ("lead", "Write the parser. In C++.")
    assert found(ben, "parser") == set()
    aside = ann.send("ben", "The parser is slow.")
    drop(ann.agent.box / "archive", id="mail", to="ann", body="parser")
    assert found(ben, "parser") == {aside["id"]}
    assert found(lead, "parser") == found(ann, "parser", "--folder", "run") == {task["id"], aside["id"]}
    assert found(ann, "parser", "--correlation-id", task["thread_id"]) == {task["id"]}
    assert len(found(ann, "parser")) == 3
    assert [message["state"] for message in ann.inbox()] == ["pending"]


@pytest.mark.parametrize("fate", ["damaged", "deleted"])
def test_a_lost_database_leaves_the_rest_searchable(run, tmp_path, fate):
    lead, ann, _ = run
    lead.assign("ann", "Write the parser.")
    drop(ann.agent.box / "archive", id="mail", to="ann", body="parser")
    assert len(found(ann, "parser")) == 2
    for ending in ("", "-wal", "-shm"):
        (tmp_path / f"team.db{ending}").unlink(missing_ok=True)
    if fate == "damaged":
        (tmp_path / "team.db").write_text("not a database" * 100)
        assert "Skipped the runs" in ann.agent.run("search", "parser").err
    assert found(ann, "parser") == {"mail"}
