"""Runs among an agent's notices, and as other features see them."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from ainbox._core.config import trust
from ainbox._core.system.caches import change_stamp, is_settled
from ainbox._plugins.notices import notices_for, triggers_for
from ainbox._runs import api

from support import eventually, read_only
from support.hooks import HostSession
from support.runs import Member, connected, data_of, let_leases_lapse, replying, sql

_ASKING = """
import sys
from ainbox import Mailbox
from ainbox._plugins.notices import notices_for, triggers_for
triggers_for(Mailbox()), notices_for(Mailbox())
print("sqlite3" in sys.modules)
"""


def kinds(one):
    return [notice.kind for notice in one.agent.notices()]


def stamps_of(one):
    paths = triggers_for(one.agent.api()).paths

    def stamps():
        eventually(lambda: all(is_settled(change_stamp(path)) for path in paths))
        return [change_stamp(path) for path in paths]

    return stamps


def test_a_task_is_a_notice_until_it_is_accepted_and_again_if_its_owner_is_quiet(lead, member, db):
    ann, task = member("ann"), lead.assign("ann", "Write the parser.\nBy noon.")
    (new,) = ann.agent.notices()
    assert (new.kind, new.sender, new.preview) == ("run-message", "lead", task["body"])
    assert new.summary == "task in the run job: Write the parser."
    ann.agent.run(*shlex.split(new.command)[1:])
    assert kinds(ann) == kinds(lead) == []
    sql(db, "UPDATE messages SET created_at = created_at - 700000, acked_at = acked_at - 700000")
    sql(db, "DELETE FROM ainbox_activity")
    (open_,) = ann.agent.notices()
    assert open_.kind == "run-task"
    assert open_.key != new.key
    assert data_of(ann.agent.run(*shlex.split(open_.command)[1:]))["packet"]["task_message_id"] == task["id"]
    ann(*replying(task, "result"))
    assert (kinds(ann), kinds(lead)) == ([], ["run-message"])


def test_notices_come_from_every_database(lead, ann, agent, tmp_path):
    other = Member(agent("boss"), tmp_path / "other.db", "job")
    other.does("run-create", "--label", "Other")
    lead.assign("ann")
    other.assign("ann")
    assert sorted(notice.sender for notice in ann.agent.notices()) == ["boss", "lead"]


def test_a_session_gets_the_notices_of_the_name_it_first_used_in_a_run(lead, member):
    """The teammate works in the lead's folder, so its mail name is the lead's."""
    ann, task = member("ann"), lead.assign("ann")
    leads, anns = HostSession(lead.agent, id="first"), HostSession(lead.agent, id="second")
    leads.shell(*lead.flags, "tasks")
    anns("start")
    anns.settle()
    anns.shell(*ann.flags, "accept", "--id", task["id"])
    leads.shell(*ann.flags, "inbox")  # As its subagent would.
    stop = lead.hand_off(task, "ben")["stop_message"]
    note = ann.send("lead")
    for session, own, other in ((anns, stop, note), (leads, note, stop)):
        shown = session("tool")
        assert own["id"] in shown
        assert other["id"] not in shown


def test_a_session_hears_of_a_run_in_which_its_mail_name_has_no_part(lead, ann, alice):
    session = HostSession(alice)
    alice.run("init")
    session("start")
    session.settle()
    session.shell(*ann.flags, "inbox")
    assert lead.send("ann")["id"] in session("tool")
    assert alice.notices() == []
    assert "--as ann" in session.shell("brief").out
    assert "--as ann" not in session.shell("--as", "helper", "brief").out


def test_a_handoff_is_the_first_notice_and_the_lost_task_is_none(lead, ann, ben, db):
    task = lead.assign("ann")
    for _ in range(5):
        lead.send("ben")
    sql(db, "UPDATE messages SET created_at = created_at - 60000")
    lead.hand_off(task, "ben")
    assert [notice.preview[:9] for notice in ben.agent.notices()] == ["Take over", *["Hi."] * 5]
    assert [notice.preview[:9] for notice in ann.agent.notices()] == ["Stop work"]


def test_messages_beyond_a_hundred_are_only_counted(lead, ann):
    for _ in range(103):
        lead.send("ann")
    assert sorted(notice.count for notice in ann.agent.notices()) == [*[1] * 100, 3]


def test_a_lease_falls_due_and_its_message_is_announced_again(lead, ann, db):
    lead.send("ann")
    (first,) = ann.agent.notices()
    until = ann("claim", "--lease-seconds", 3600)["message"]["lease_until"]
    assert kinds(ann) == []
    assert 0 <= triggers_for(ann.agent.api()).due.timestamp() * 1000 - until < 1000
    let_leases_lapse(db)
    assert ann.agent.notices()[0].key != first.key
    assert triggers_for(ann.agent.api()).due is None


def test_asking_moves_no_timestamp_and_every_change_does(lead, member, db):
    ann = member("ann")
    stamps = stamps_of(ann)
    before = stamps()
    task, _ = lead.assign("ann"), lead.send("ann")
    assert stamps() != before
    stamps = stamps_of(ann)
    with connected(db) as bystander:
        bystander.execute("SELECT * FROM runs").fetchall()  # Its connection keeps writes in SQLite's log.
        for change in (lambda: ann("accept", "--id", task["id"]), lambda: lead.send("ann")):
            before = stamps()
            assert ann.agent.notices()
            assert stamps() == before
            change()
            assert stamps() != before
    before = stamps()
    assert ann.agent.notices()
    assert api.tasks(api.runs(ann.agent.api())[0])
    assert stamps() == before
    sql(db, "UPDATE messages SET state = 'acked'")
    assert stamps() != before


def test_an_agent_without_runs_does_not_import_sqlite(lead, alice):
    asking = [sys.executable, "-c", _ASKING]
    assert [one.run(command=asking).out.strip() for one in (alice, lead.agent)] == ["False", "True"]


def test_a_run_command_lets_hooks_act_in_its_workspace(lead, member):
    ann, task = member("ann"), lead.assign("ann")
    assert trust.settings_of(str(ann.agent.folder)) is None
    ann("accept", "--id", task["id"])
    assert trust.settings_of(str(ann.agent.folder)) == {}


def test_a_damaged_database_is_a_warning_and_a_removed_one_is_nothing(lead, ann, db):
    lead.send("ann")
    db.write_text("damaged" * 100)
    warnings = []
    mailbox = ann.agent.api(on_warning=warnings.append)
    assert (triggers_for(mailbox).due, notices_for(mailbox), api.runs(mailbox)) == (None, [], [])
    db.unlink()
    assert notices_for(ann.agent.api(on_warning=warnings.append)) == []
    assert [str(db) in warning for warning in warnings] == [True]


@pytest.mark.linux
def test_a_sandboxed_shell_gets_notices_and_a_copy_of_its_workspace_does_not(agent, home, tmp_path):
    lead = agent("lead")
    with read_only(home) as bound:
        for line in (
            ("run-create", "--label", "L"),
            ("assign", "--to", "lead", "--send-key", "k", "--body", "Go."),
        ):
            assert lead.run("--run", "job", *line, **bound).err == ""
    assert [notice.kind for notice in lead.notices()] == ["run-message"]

    clone = agent("lead", folder=Path(shutil.copytree(lead.folder, tmp_path / "clone")))
    assert clone.notices() == []
    (entry,) = (clone.box / "state" / "runs").rglob("*.json")
    entry.write_text(
        json.dumps({**json.loads(entry.read_text()), "database": str(clone.box / "runs.sqlite3")})
    )
    assert clone.notices() == api.runs(clone.api(), everyones=True) == []
    clone.run("--run", "job", "inbox")
    assert len(clone.notices()) == 1


def test_the_api_shows_runs_tasks_questions_and_messages(lead, ann, ben, alice, db):
    task, other = lead.assign("ann"), lead.assign("ben")
    question = ann.reply(task, "question")
    lead.reply(ben.reply(other, "question"), "answer")
    ann.does("checkpoint", "save", "--task", task["id"], body="Half done.")
    (run,) = api.runs(ann.agent.api())
    assert (run.database, run.id, run.lead, run.members) == (str(db), "job", "lead", ["ann", "ben", "lead"])
    assert (api.runs(alice.api()), api.runs(alice.api(), everyones=True)) == ([], [run])
    blocked = api.tasks(run)[0]
    assert (blocked.owner_id, blocked.state, blocked.checkpoint.version) == ("ann", "blocked", 1)
    assert [one.id for one in api.open_questions(run)] == [question["id"]]
    latest, omitted = api.history(run, 2)
    assert ([one.type for one in latest], omitted) == (["answer", "message"], 4)
    lead.hand_off(task, "cat")
    assert api.open_questions(run) == []


def test_a_command_as_data_prints_nothing_and_reads_no_file(lead, capfd):
    send = ("send", "--to", "lead", "--type", "message", "--send-key", "k")
    assert lead.envelope(*send, body="Hi.")["data"] == lead(*send, stdin="Hi.")
    for line in ((*send, "--body-file", __file__), ("nonsense",), ("claim", "--id", "\0")):
        assert lead.envelope(*line)["error"]["code"] == "invalid_input"
    assert "--lease-seconds" in lead.does("claim", "--help")["help"]
    assert capfd.readouterr() == ("", "")
