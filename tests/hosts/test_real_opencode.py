"""The real OpenCode, with only the model scripted. It is slow to start, so each test shows many things."""

import json
import shutil
import time

import pytest

from ainbox._hosts import marketplace, shim
from ainbox._hosts.waking.waker import NOTICE

from support import MAILBOX, eventually, repository
from support.scripted_model import RateLimit, Say, Shell, Subagent, Tool, announced_command, once
from support.team import status
from support.terminal import Terminal
from support.waking import configure, ready

pytestmark = pytest.mark.linux

SETTINGS = """\
{
  "$schema": "https://opencode.ai/config.json",
  // Ask for all but these.
  "permission": {"*": "ask", "bash": {"*": "ask", "true": "allow"}, "ainbox_rep*": "deny",},
}
"""


@pytest.fixture
def opencode(real):
    return real("opencode")


@pytest.fixture
def worker(agent, tmp_path):
    return agent("worker", folder=repository(tmp_path / "worker"))


def set_up(host, worker, *flags):
    return worker.run("init", "--private", "-g", *flags, command=host.scrubbed(MAILBOX)).out


def test_a_session_is_told_of_mail_has_a_name_and_respects_reservations(opencode, model, alice, worker):
    assert "OpenCode: marketplace added; ainbox installed" in set_up(opencode, worker)
    alice.send("worker", "Early")
    worker.run("reserve", "taken.txt", "--as", "carol")
    write = {"content": "x"}
    helper = model.script(
        "Help out",
        Shell("mailbox list --as helper"),
        once(lambda: [alice.send(to, f"For {to}") for to in ("helper", "reviewer")], Shell("true")),
    )
    script = model.script(
        "First job",
        once(lambda: alice.send("worker", "Mid-turn"), Shell("true")),
        Tool("write", {**write, "filePath": "taken.txt"}),
        Tool("write", {**write, "filePath": "free.txt"}),
        Shell("mailbox name reviewer"),
        once(
            lambda: alice.send("reviewer", "Renamed"), Tool("ainbox_send", {"to": "alice", "subject": "Tool"})
        ),
        Subagent("Help out"),
    )
    events = opencode.prompt("First job", worker.folder, "--format=json").out.splitlines()

    first = script.at(0)
    for expected in (
        'name is "worker"',
        "Early",
        "`mailbox who` lists agents",
        "mailbox-lead",
        "orchestrator",
    ):
        assert expected in first.text
    assert "Mid-turn" in script.at(1).news
    assert "carol holds" in script.at(2).news
    assert [path.name for path in worker.folder.glob("*.txt")] == ["free.txt"]
    assert [(one["from"], one["subject"]) for one in alice.json("list")] == [("reviewer", "Tool")]
    assert "Renamed" in script.at(5).news
    assert "is your parent's" in helper.at(0).opening
    assert "For helper" in helper.at(2).news
    assert "For reviewer" not in helper.at(2).text
    assert "For reviewer" in script.at(6).news

    # Resumed with a slash command, and with a model whose only edit tool is `apply_patch`.
    patch = "*** Begin Patch\n*** Add File: taken.txt\n+x\n*** End Patch"
    script.steps += (
        Say("Done."),
        Tool("apply_patch", {"patchText": patch}),
        Tool("ainbox_teammate", {"action": "list"}),
    )
    configure(opencode.home, teammates="true")
    resume = (f"--session={json.loads(events[0])['sessionID']}", "--model=scripted/gpt-5")
    done = opencode.prompt("Greet", worker.folder, *resume, "--command=mailbox-send")
    assert "Send this to another agent: Greet" in script.at(7).news
    assert 'name is "reviewer"' in script.at(7).news
    assert "carol holds" in script.at(8).news
    assert not (worker.folder / "taken.txt").exists()
    assert "permission requested: ainbox_teammate" in done.err


def test_allow_yields_to_the_users_rules_and_uninstall_leaves_their_files(opencode, model, alice, worker):
    def mailbox(*arguments, **options):
        return worker.run(*arguments, command=opencode.scrubbed(MAILBOX), **options).out

    def files():
        return {path: path.read_bytes() for path in opencode.settings.rglob("*.js*")}

    (opencode.settings / "opencode.jsonc").write_text(SETTINGS)
    before = files()
    set_up(opencode, worker, "--allow")
    alice.run("list")
    script = model.script(
        "First job",
        Tool("ainbox_send", {"to": "alice", "subject": "Tool"}),
        once(lambda: shutil.rmtree(shim.folder()), Shell("true")),  # The hooks fail from here on.
        Shell("mailbox who"),
    )
    done = opencode.prompt("First job", worker.folder)
    assert alice.subjects() == ["Tool"]
    assert "ainbox_reply" not in [tool["function"]["name"] for tool in script.at(0).body["tools"]]
    assert "(no output)" in script.at(2).news
    assert "permission requested: bash (mailbox who)" in done.err

    assert "OpenCode: ainbox 0." in mailbox("doctor", status=None)
    shutil.rmtree(marketplace.folder())
    assert "its marketplace is gone" in mailbox("doctor", status=1)
    mailbox("uninstall")
    assert files() == before


def test_the_interface_shows_as_blocked_is_held_at_stop_and_is_woken(opencode, model, alice, worker, home):
    def state():
        (found,) = (one for one in status(alice)["agents"] if one["name"] == "worker")
        return found["state"], found["blocked_by"]

    def press(keys):
        """A dialog ignores keys that come too soon."""
        terminal.press(keys)
        time.sleep(0.5)

    configure(home, wake="true")
    (opencode.settings / "opencode.json").write_text('{"permission": {"bash": {"touch *": "ask"}}}')
    set_up(opencode, worker)
    options = [{"label": label, "description": "A port"} for label in ("80", "8080")]
    script = model.script(
        "First job",
        Shell("touch made; until [ -e go ]; do sleep 0.1; done"),
        Tool("question", {"questions": [{"question": "Which port?", "header": "Port", "options": options}]}),
        once(lambda: alice.send("worker", "Late", body="x" * 2000), Say("Finished.")),
        announced_command,
        Say("Read."),
        Say("Woken."),
        once(lambda: alice.send("worker", "Unseen", body="x" * 2000), Shell("echo > busy; sleep 60")),
    )
    second = model.script("Second job")
    compacted = model.script("What did we do so far?", *[RateLimit()] * 3)
    command = [opencode.program, "--agent=plan", "--prompt=First job"]
    with Terminal(command, worker.folder, opencode.env) as terminal:
        eventually(lambda: script.requests)
        eventually(lambda: state() == ("blocked", "permission"))
        eventually(lambda: (worker.folder / "made").exists() or press("\r"))
        eventually(lambda: state() == ("working", None))  # While the command still runs.
        (worker.folder / "go").touch()
        eventually(lambda: state() == ("blocked", "question"))
        eventually(lambda: len(script.requests) > 2 or press("\r"))
        ready("worker")
        assert "still unhandled" in script.at(3).news
        alice.send("worker", "Wake")
        eventually(lambda: len(script.requests) > 5)
        assert NOTICE in script.at(5).news
        assert '"Wake"' in script.at(5).news
        assert "Plan mode" in script.at(5).news
        eventually(lambda: state() == ("idle", None))
        alice.send("worker", "Again")
        eventually((worker.folder / "busy").exists)
        eventually(lambda: state() == ("idle", None) or press("\x1b"))
        press("\x18n")  # A new session.
        press("Second job")
        eventually(lambda: second.requests or press("\r"))
        assert len(script.requests) == 7  # An interrupted turn is neither held nor woken.
        assert "has taken that name" not in second.at(0).text
        ready("worker")
        press("\x18c")  # Compact it.
        eventually(lambda: len(second.requests) > 1)
        eventually(
            lambda: any(
                '"has_forgotten": true' in path.read_text()
                for path in home.glob(".mailbox/state/hooks/*.json")
            )
        )
        alice.send("worker", "Once more")
        eventually(lambda: state() == ("blocked", "rate_limit"))
        assert "`mailbox brief` tells this again" in compacted.requests[0].news
