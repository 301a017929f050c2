"""What needs the person in charge: in `status`, in `watch`, and as alerts to a server on loopback."""

import subprocess
import time

import pytest

from ainbox._api import context_of, person_mailbox
from ainbox._core.exchange import presence
from ainbox._core.exchange.liveness import Block
from ainbox._core.system import caches
from ainbox._team import notify

from support import eventually
from support.hooks import HostSession
from support.mcp_client import Lines
from support.phones import SECRET, Phone
from support.team import asked, obey, problems, status, waiting


@pytest.fixture
def phones(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Phone() as first, Phone() as second:
        yield first, second


@pytest.fixture(autouse=True)
def settings(home):
    def write(**values):
        (home / ".mailbox").mkdir(exist_ok=True)
        lines = (f"{key}: {value}\n" for key, value in {"user": "dana", **values}.items())
        (home / ".mailbox" / "config.yaml").write_text("".join(lines))

    write()
    return write


@pytest.fixture
def look(alice, monkeypatch):
    """One look of the sending process, here, so that no other runs behind the test's back."""
    monkeypatch.setattr("ainbox._team.notify_start.start", lambda context: None)
    return lambda: notify._look_and_send(person_mailbox(alice.api()))


def pass_time(monkeypatch, seconds):
    before = time.time
    monkeypatch.setattr(time, "time", lambda: before() + seconds)


def kinds(one):
    return [problem["kind"] for problem in status(one)["findings"]]


def test_a_question_and_a_vote_need_the_person_in_any_folder_until_their_commands_are_run(alice, bob):
    question = asked(alice, "@user")
    alice.run("create-poll", "--question", "Ship?", "--option", "x,y", "--participant", "dana")
    assert kinds(bob) == ["asked", "asked"]
    needs = alice.run("status").out.partition("Needs you:")[2]
    assert 'alice waits on dana for an answer to "Which port?"' in needs
    assert 'a vote in the poll "Ship?"' in needs
    for problem in problems(bob, "asked"):
        for command in problem["command"].replace("OPTION", "x").split(" && "):
            obey(command, bob.folder)
    assert kinds(bob) == []
    assert alice.json("ask", "--id", question)["from"] == "dana"


def test_a_review_needs_the_person_too(alice):
    alice.run("task", "add", "--title", "Parse", "--key", "parse", "--review", "dana")
    alice.run("task", "take")
    assert kinds(alice) == []
    alice.run("task", "done", "--id", "parse", "--body", "All green")
    (problem,) = problems(alice, "asked")
    assert "All green" in obey(problem["command"], alice.folder).out


def test_a_question_that_is_in_a_circle_is_shown_once_and_its_answer_is_the_remedy(alice, agent):
    asked(agent("@user", folder=alice.folder), "alice")
    question = asked(alice, "@user")
    (circle,) = status(alice)["findings"]
    assert (circle["kind"], circle["agents"]) == ("circle", ["alice", "dana"])
    assert f"reply --id {question}" in circle["command"]


def test_watch_tells_of_a_deadlock_in_the_shape_of_any_notice_but_not_to_a_model(alice, bob, agent):
    carol = agent("carol")
    of_model = Lines(carol.start("watch", env={"CODEX_THREAD_ID": "t1"}))
    asked(alice, "bob")
    asked(bob, "alice")
    event = Lines(carol.start("watch", "--format=json")).json()
    assert list(event) == ["event", "id", "from", "to", "subject", "kind", "at", "command", "preview"]
    assert (event["event"], event["kind"]) == ("notice", "alert")
    assert event["subject"].startswith("A circle of waits: ")
    assert event["command"] == carol.json("status")["findings"][0]["command"]
    alice.send("carol")
    assert of_model.line().startswith("received")


def test_the_last_agent_to_enter_a_circle_only_waits_and_the_phone_rings(alice, bob, phones, settings):
    asked(alice, "bob")
    bob.run("read")
    settings(notify=phones[0].url)
    waiting(bob, "ask", "--to", "alice", "--subject", "Private", "--body", "Private")
    eventually(lambda: phones[0].heard)
    assert phones[0].heard[0] in (
        f"A circle of waits: {c}" for c in ("alice -> bob -> alice", "bob -> alice -> bob")
    )
    settings()


def test_a_hook_sends_what_a_sandboxed_command_could_not(alice, phones, settings, monkeypatch):
    settings(notify=phones[0].url)
    with monkeypatch.context() as sandboxed:
        sandboxed.setattr(subprocess, "Popen", lambda *_, **__: None)  # Its child dies at once.
        asked(alice, "@user")
    HostSession(alice)("start")
    eventually(lambda: phones[0].heard)
    assert phones[0].heard == ["alice asks you a question"]


def test_racing_processes_send_each_thing_once_and_without_its_words(alice, bob, phones, settings):
    asked(alice, "@user", "Private")
    bob.run("task", "add", "--title", "Private", "--key", "private")
    bob.run("task", "take")
    bob.run("task", "fail", "--id", "private", "--body", "Private")
    settings(notify=phones[0].url)
    racers = [alice.start("notify", f"--after-activity-in={one.folder}") for one in (alice, bob, bob)]
    assert [racer.wait(60) for racer in racers] == [0, 0, 0]
    assert phones[0].heard == ["alice asks you a question\nbob has failed a task"]


def test_what_happens_anew_is_told_anew_and_text_goes_only_when_asked_for(
    alice, phones, settings, look, monkeypatch
):
    settings(notify=phones[0].url, notify_text="true")
    tasks = alice.api().tasks
    task = tasks.add("Parse").id
    for times in (1, 2):
        tasks.take(task)
        tasks.fail(task, "No luck")
        look(), look()
        assert phones[0].heard == ['alice has failed the task "Parse". Hand it over, or cancel it'] * times
        tasks.handoff(task)
        pass_time(monkeypatch, 2)


def test_the_subject_of_encrypted_mail_is_never_sent(alice, agent, phones, settings, look):
    alice.run("keys", "init")
    agent("@user", folder=alice.folder).run("keys", "init")
    alice.run(
        "ask", "--to=@user", "--subject=Private", "--body=Private", "--encrypt", "--timeout=0", status=None
    )
    settings(notify=phones[0].url, notify_text="true")
    look()
    (text,) = phones[0].heard
    assert "alice waits on dana" in text
    assert "Private" not in text


def test_a_prompt_rings_only_once_it_has_stood_for_a_while(alice, phones, settings, look, monkeypatch):
    settings(notify=phones[0].url)
    context = context_of(alice.api())
    presence.announce(context)
    presence.note_session(context, "s1", "working", None)

    def prompt():
        block = Block(by="permission", since=int(time.time()), session=caches.short_name("s1"))
        presence.note_block(context, "s1", block)
        assert len(look()) == 1  # This process is to look again,
        assert look() == []  # and no other.

    prompt()
    presence.note_block(context, "s1", None)
    pass_time(monkeypatch, 31)
    look()
    prompt()
    assert phones[0].heard == []
    pass_time(monkeypatch, 31)
    look(), look()
    assert phones[0].heard == ["alice is at a permission prompt"]


def test_a_failed_delivery_is_reported_and_tried_again_for_that_url_alone(
    alice, phones, settings, look, monkeypatch
):
    good, bad = phones
    bad.is_down = True
    settings(notify=f"{good.url} {bad.url}")
    asked(alice, "@user")
    assert len(look()) == 1
    look()
    assert bad.refused == 1
    report = alice.run("doctor", status=None).out
    assert "alerts: sending to JSON has failed 1 time" in report
    assert SECRET not in report
    bad.is_down = False
    pass_time(monkeypatch, 11)
    assert look() == []
    assert good.heard == bad.heard == ["alice asks you a question"]
    assert {one.status for one in notify.findings(context_of(alice.api()))} == {"ok"}


def test_the_url_can_be_tried_and_is_never_printed(alice, phones, home):
    phone = phones[0]
    assert "is not set" in alice.run("notify", status=None).err
    results = [alice.run("config", "--set", "notify", phone.url, status=3)]
    for format in ("text", "json"):
        results += [alice.run("config", "-g", "--set", "notify", phone.url, f"--format={format}")]
        results += [alice.run("config", f"--format={format}")]
    results += [alice.run("notify")]
    assert phone.heard == ["This is a test. Alerts will reach you here."]
    phone.is_down = True
    results += [alice.run("notify", status=1)]
    for line in (f"nosuch://{SECRET}", f"'{phone.url}", f"{phone.url}: x: y", f"[{phone.url}, {{a: b}}]"):
        (home / ".mailbox" / "config.yaml").write_text(f"notify: {line}\n")
        results += [alice.run("notify", status=3)]
    assert [result for result in results if SECRET in result.out + result.err] == []


def test_nothing_is_started_unless_the_user_has_set_it(alice, phones, settings, monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda words, **options: started.append(words))
    (alice.folder / ".mailbox").mkdir()
    (alice.folder / ".mailbox" / "config.yaml").write_text(f"notify: {phones[0].url}\n")
    asked(alice, "@user")
    assert started == []
    settings(notify=phones[0].url)
    asked(alice, "@user")
    assert len(started) == 1
