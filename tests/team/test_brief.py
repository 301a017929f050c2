import re

import pytest

from ainbox._ballots import api as ballots

from support import drop, read_only
from support.mcp_client import Client
from support.runs import Member
from support.team import asked, obey

NOTES = "## Progress\n\nThe lexer is done.\n\n## Next action\n\nWrite the {}.\n"


@pytest.fixture
def run(agent, tmp_path):
    """A lead, and ann with a task that she has accepted."""
    lead, ann = (Member(agent(name), tmp_path / "runs.db", "job") for name in ("lead", "ann"))
    lead.does("run-create", "--label", "The parser job")
    task = lead.assign("ann", "Write the parser.")
    ann.does("accept", "--id", task["id"])
    for step in ("grammar", "tests"):
        ann.does("checkpoint", "save", "--task", task["id"], body=NOTES.format(step))
    return lead, ann, task


def sections(text):
    parts = re.split(r"^(\w[\w ]*):\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_with_nothing_to_tell_it_is_one_line(alice):
    assert re.fullmatch(
        r'AInbox: your mailbox name is "alice", in ".*"\. Nothing awaits you\.\n', alice.run("brief").out
    )


def test_a_lead_gets_back_its_role_team_tasks_and_open_questions(run, bob):
    lead, ann, task = run
    me = lead.agent
    ann.reply(task, "question", "Tabs or spaces?")
    asked(me, "bob", "Is CI green?")
    asked(bob, "lead", "May I merge?")
    ballots.create(bob.api(), "motion", "Deploy on Friday", participants=["lead", "bob"], scope="deploy")
    me.run("reserve", "docs/", "--reason", "The manual")
    (me.box / "draft" / "plan.md").write_text("Notes")
    text = me.run("brief").out
    assert text.startswith('AInbox: your mailbox name is "lead"')
    expected = {
        "Team": ['you lead the run "job" ("The parser job"), with "ann"', '"bob"'],
        "Tasks": [f'"ann" has {task["id"]} (blocked): "Write the parser."; checkpoint 2'],
        "Questions that you owe": ["Tabs or spaces?", "May I merge?"],
        "You await": ["Is CI green?"],
        "Votes due": ["Deploy on Friday"],
        "Gates": ['"deploy" is shut'],
        "Reservations": ['you hold "docs/**" for "The manual"'],
        "Drafts": ["plan.md"],
        "Unread mail": ["May I merge?", 'in the run "job"'],
    }
    told = sections(text)
    assert list(told) == list(expected)
    assert [word for heading in told for word in expected[heading] if word not in told[heading]] == []
    assert "Motion open" not in text
    assert re.findall(r"`mailbox -.*", text) == []  # Permission rules match the command's name.
    assert len(me.files("archive")) == 0

    for heading in ("Team", "Questions that you owe", "Votes due"):
        for command in re.findall("`(.*)`", told[heading]):
            obey(command.replace("yes|no", "yes"), me.folder)
    assert {"Questions that you owe", "Votes due"}.isdisjoint(sections(me.run("brief").out))


def test_a_handoff_is_told_to_both_sides_with_the_latest_checkpoint(run, agent):
    lead, ann, task = run
    assert re.search('checkpoint 2 at ".*" says next: "Write the tests."', ann.agent.run("brief").out)
    lead.hand_off(task, "ben")
    before, after = (sections(one.run("brief").out) for one in (ann.agent, agent("ben")))
    assert 'was handed to "ben". Do no more work on it' in before["Handoff"]
    assert "Tasks" not in before
    assert 'you succeed "ann"' in after["Handoff"]
    assert "Write the tests." in after["Tasks"]
    assert 'teammate of the lead "lead"' in after["Team"]


def test_however_much_there_is_it_stays_short_and_counts_the_rest(run, bob):
    me, long = run[0].agent, "🙂</x>` " * 100
    for number in range(25):
        asked(bob, "lead", long)
        drop(me.box / "inbox", id=f"bbbb0000-{number:04}", to="lead", subject=long)
        drop(me.box / "draft", id=f"draft-{number}")
        run[0].assign(f"worker-{number}", long)
    me.run("reserve", *(f"{'folder/' * 10}{number}.py" for number in range(25)))
    text = me.run("brief").out
    assert len(text.encode("utf-16-le")) // 2 < 3000
    assert "</x>" not in text
    told = {
        section["topic"]: (len(section["lines"]), section["more"]) for section in me.json("brief")["sections"]
    }
    assert all(shown for shown, _ in told.values())
    totals = {topic: sum(counts) for topic, counts in told.items()}
    assert totals.pop("mail") == 50 + 1  # What awaits it in the run is one line.
    assert totals == {"role": 2, "task": 26, "owed": 25, "reservation": 25, "draft": 25}


@pytest.mark.posix
def test_without_the_exchange_it_tells_what_is_here(run, home):
    me = run[0].agent
    drop(me.box / "inbox", to="lead")
    shared = home / ".mailbox" / "shared"
    shared.mkdir(exist_ok=True)
    with read_only(shared) as bound:
        shared.chmod(0)
        result = me.run("brief", **bound)
        assert "Cannot use the exchange" in me.fails(6, "status", **bound)
        shared.chmod(0o700)
    assert list(sections(result.out)) == ["Team", "Tasks", "Unread mail"]
    assert "The brief has gaps" in result.err


def test_it_names_the_team_and_is_a_tool(alice):
    alice.run("init", "--team", "red")
    assert 'you are in the team "red"' in Client(alice).call("brief")
