"""The Python API, as a program sees it."""

import dataclasses
import inspect
import logging
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import ainbox
import ainbox.testing
from ainbox import InvalidValueError, Mailbox, NotFoundError, StorageError, TimedOutError

from support import ROOT


def test_the_public_names_are_these_and_all_load():
    """A name may be added here, and never taken away."""
    errors = "Busy Conflict InvalidValue Mailbox NotFound Storage TimedOut Unreachable Usage"
    others = "Agent Command Event Finding Invocation Mailbox Message Removal SyncResult __version__ hookimpl"
    others += " Ballot Ballots Batch Gate Item Reservation Reservations Task TaskReport Tasks"
    assert set(ainbox.__all__) == {*(f"{name}Error" for name in errors.split()), *others.split()}
    assert all(getattr(ainbox, name) for name in ainbox.__all__)


MEMBERS = {
    "Mailbox": "agent workspace send reply reply_all retract sync list read archive thread wait ask answer "
    "next who ballots reservations tasks",
    "Tasks": "add plan list get take note done fail approve reject handoff handoff_all cancel",
    "Task": "id key title body state owner creator after files reviewer priority created_at checkpoint "
    "result verdict",
    "TaskReport": "number by at body commit branch dirty",
    "Batch": "items more",
    "Item": "kind id sender subject body command",
    "Reservations": "reserve release list resolve overlap",
    "Reservation": "pattern holder shared reason since expires_at repository task",
    "Ballots": "create get list vote close wait gate",
    "Ballot": "id kind topic status created_by deadline participants remaining_voters votes",
    "Gate": "passed reasons waiting_for",
    "Message": "id to sender subject sent_at body received_at read_at correlation_id expires_at in_reply_to "
    "fields signature encrypted",
    "Agent": "name last_seen workspace host",
    "SyncResult": "pushed pulled skipped",
    "Event": "kind message agent workspace",
    "Finding": "check status message remedy fix",
    "Removal": "what remove",
    "Command": "name summary target section",
    "Invocation": "mailbox mailbox_in show warn",
    "TimedOutError": "code message hint exit_status message_id",
    "Sandbox": "home workspace run",
}


def test_the_public_members_are_these_and_the_manual_has_each_with_its_parameters(sandbox):
    manual = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("api.md", "plugins.md"))
    spans = re.findall(r"`([^`\n]+)`", manual)
    named = set(re.findall(r"\w+", " ".join(spans)))
    calls = [re.findall(r"\w+", span) for span in spans]
    assert ainbox.testing.__all__ == ["Sandbox", "sandbox"]
    assert {*ainbox.__all__, *ainbox.testing.__all__} <= named
    samples = [
        Mailbox(),
        Mailbox().ballots,
        Mailbox().reservations,
        Mailbox().tasks,
        ainbox.Command("", "", ""),
        ainbox.Invocation(),
        TimedOutError(""),
        sandbox,
    ]
    made = {type(sample).__name__: sample for sample in samples}
    for name, expected in MEMBERS.items():
        one = made.get(name) or getattr(ainbox, name)
        fields = [field.name for field in dataclasses.fields(one)] if dataclasses.is_dataclass(one) else []
        members = {member for member in (*dir(one), *fields) if member[0] != "_"} - set(dir(Exception))
        assert members == set(expected.split()) <= named, name
        for member in members:
            if inspect.isfunction(inspect.getattr_static(one, member, None)):
                assert [member, *inspect.signature(getattr(one, member)).parameters] in calls, member


def test_a_question_and_its_answer(tmp_path):
    alice, bob = (Mailbox(tmp_path / name, shared=tmp_path / "shared") for name in ("alice", "bob"))
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(alice.ask, "bob", "Merge?")
        question = bob.wait(sender="alice", timeout=60)
        bob.reply(question.id, "Yes")
        assert asking.result().body == "Yes\n"
    assert [message.sender for message in bob.thread(question.id)] == ["alice", "bob"]
    assert {agent.name for agent in bob.who()} == {"alice", "bob"}


def test_a_timeout_says_which_question_is_open(alice, bob):
    with pytest.raises(TimedOutError) as raised:
        alice.api().ask("bob", "q", timeout=0)
    bob.api().reply(raised.value.message_id, "a")
    assert alice.api().answer(raised.value.message_id).body == "a\n"


def test_a_handler_that_fails_leaves_the_message_unread(alice):
    mailbox = alice.api()
    (sent,) = mailbox.send("alice", "s", fields={"ticket": "7"}, expires_at=timedelta(hours=1), now=True)
    with pytest.raises(ZeroDivisionError):
        mailbox.read(handle=lambda message: 1 / 0)
    assert [(message.id, message.fields) for message in mailbox.list()] == [(sent.id, {"ticket": "7"})]
    assert mailbox.archive(sent.id).read_at
    with pytest.raises(NotFoundError):
        mailbox.read()


@pytest.mark.parametrize("fields", [{"From": "eve"}, {"a: b": "c"}, {"a": "b\nfrom: eve"}])
def test_fields_cannot_forge_the_header(alice, fields):
    with pytest.raises(InvalidValueError):
        alice.api().send("bob", "s", fields=fields)


def test_the_api_raises_typed_errors_logs_warnings_and_prints_nothing(alice, bob, caplog, capsys):
    with caplog.at_level(logging.WARNING, "ainbox"):
        alice.api().send("nobody", "s")
    assert "'nobody'" in caplog.text
    bob.box.write_text("A file where the folder belongs")
    with pytest.raises(StorageError):
        bob.api().send("alice", "s")
    assert capsys.readouterr() == ("", "")


def test_a_type_checker_sees_the_types(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(
        "from ainbox import Mailbox\nsubject: int = Mailbox().list()[0].subject\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "user.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert 'expression has type "str", variable has type "int"' in report
    assert "Found 1 error" in report
