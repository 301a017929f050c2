import sys

import pytest

from support import Agent, eventually, git
from support.hooks import HostSession
from support.mcp_client import Client

TOOLS = {
    "claude": ("PreToolUse", "tool_name", "tool_input"),
    "copilot": ("preToolUse", "toolName", "toolArgs"),
}
PATCH = (
    "*** Begin Patch\r\n*** Update File: Makefile\r\n*** Move to: {}\r\n@@\r\n-a\r\n+b\r\n*** End Patch\r\n"
)


def attempt(session, tool, arguments, **options):
    event, name_key, arguments_key = TOOLS[session.host]
    return session.hook(event, options=options, **{name_key: tool, arguments_key: arguments})


def refusal(session, tool, arguments):
    result = attempt(session, tool, arguments)
    assert not result.err
    if not result.out:
        return None
    answer = result.json().get("hookSpecificOutput", result.json())
    assert answer["permissionDecision"] == "deny"
    return answer["permissionDecisionReason"]


def edit(session, path):
    return refusal(session, "Edit", {"file_path": str(session.agent.folder / path)})


def is_idle(session):
    timing = [sys.executable, "-X", "importtime", "-m", "ainbox"]
    return "pluggy" not in attempt(session, "Edit", {"file_path": "a.py"}, command=timing).err


@pytest.fixture
def ben(ben):
    """Hosts run their hooks with no `--as`."""
    one = Agent("ben", ben.folder, named=False)
    yield one
    one.stop_all()


@pytest.fixture
def holder(ann):
    ann.run("reserve", "src", "--reason", "New grammar")
    return ann


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude", "Write", lambda path: {"file_path": path}),
        ("claude", "NotebookEdit", lambda path: {"notebook_path": path}),
        ("copilot", "edit", lambda path: {"path": path}),
        ("copilot", "apply_patch", PATCH.format),
        ("copilot", "apply_patch", lambda path: {"input": PATCH.format(path)}),
    ],
)
def test_each_edit_tool_is_refused_anothers_file_and_told_whom_to_ask(holder, ben, host, tool, arguments):
    ben.run("list")
    session = HostSession(ben, host)
    told = refusal(session, tool, arguments("src/new.py"))
    assert '"src/new.py" is reserved: ann holds "src/**" for "New grammar"' in told
    assert "mailbox ask --to ann" in told
    assert refusal(session, tool, arguments(str(ben.folder / "docs" / "guide.md"))) is None


def test_with_no_reservations_it_is_idle_and_misses_no_new_one(ann, ben):
    ben.run("list")
    ann.run("list")
    session = HostSession(ben)
    eventually(lambda: is_idle(session))
    ann.send("ben")
    assert is_idle(session)
    ann.run("reserve", "src")
    assert edit(session, "src/parser.py")
    ann.run("release")
    assert edit(session, "src/parser.py") is None
    eventually(lambda: is_idle(session))


def test_a_worktree_that_has_used_no_command_is_held_to_them_and_left_untouched(holder, ben):
    assert edit(HostSession(ben), "src/parser.py")
    assert edit(HostSession(ben), "Makefile") is None
    assert git(ben.folder, "status", "--porcelain", "--ignored") == ""


def test_a_session_edits_what_it_has_reserved_under_any_name_and_a_subagent_is_another_agent(main):
    one = Agent("main", main, named=False)
    parent, scout, nameless = (HostSession(one, subagent=id) for id in (None, "sub-1", "sub-2"))
    parent.shell("reserve", "Makefile")
    parent.shell("--as", "alias", "reserve", "docs")
    parent.shell("--as", "scout", "reserve", "src")
    scout("tool", command="mailbox --as scout reserve src")
    paths = ("Makefile", "docs/guide.md", "src/parser.py")
    assert [bool(edit(parent, path)) for path in paths] == [False, False, True]
    assert [bool(edit(scout, path)) for path in paths] == [True, True, False]
    assert [bool(edit(nameless, path)) for path in ("Makefile", "src/parser.py")] == [False, True]
    assert edit(HostSession(one, id="session-2"), "docs/guide.md")


def test_its_own_trouble_never_blocks_an_edit(holder, ben, home):
    ben.run("list")
    session = HostSession(ben)
    for arguments in (None, [], {"file_path": 7}, {"file_path": "a\0b"}, {"file_path": "/"}):
        assert attempt(session, "Edit", arguments).out == ""
    next((home / ".mailbox/shared/records/reservations").iterdir()).write_text("{")
    assert attempt(session, "Edit", {"file_path": "src/parser.py"}).out == ""


@pytest.mark.parametrize("through", ["hooks", "tools"])
def test_what_a_working_agent_holds_is_renewed(ben, through):
    (taken,) = ben.json("reserve", "src")

    def is_renewed():
        (ben.box / "state" / "reminders" / "ben.json").write_text('{"due": 1}')
        if through == "hooks":
            HostSession(ben)("tool")
        else:
            Client(ben).call("who")
        return ben.json("reservations")[0]["expires_at"] > taken["expires_at"]

    eventually(is_renewed)


def test_a_holder_outside_the_allowlist_is_named_but_not_quoted(holder, ben):
    ben.run("list")
    ben.run("channel", "enforce-allowlist", "on")
    assert 'ann holds "src/**" until' in edit(HostSession(ben), "src/new.py")


def test_the_files_of_a_task_are_kept_from_others_while_it_lasts(ann, ben):
    session, tasks = HostSession(ben), ann.api().tasks
    tasks.add("Parse", key="p", files="src/parser.py")
    eventually(lambda: is_idle(session))
    tasks.take()
    assert 'for "task p" until that task ends' in edit(session, "src/parser.py")
    tasks.handoff("p", to="ben")
    assert edit(session, "src/parser.py") is None


HOLDING = """
import os
from datetime import datetime, timezone
from ainbox import hookimpl
from ainbox.plugin import Hold

@hookimpl
def ainbox_holds():
    if os.path.exists(os.path.join(os.path.dirname(__file__), "holding")):
        yield Hold(pattern="a.py", holder="ann", task="t", since=datetime.now(timezone.utc), command="")
"""


def test_another_plugins_hold_counts_at_once_wherever_it_is_stored(ben, tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "holder-1.dist-info").mkdir(parents=True)
    (site / "holder-1.dist-info" / "METADATA").write_text("Name: holder\nVersion: 1\n")
    (site / "holder-1.dist-info" / "entry_points.txt").write_text("[ainbox]\nholder = holder\n")
    (site / "holder.py").write_text(HOLDING)
    monkeypatch.setenv("PYTHONPATH", str(site))
    ben.run("list")
    session = HostSession(ben)
    assert not any(is_idle(session) for _ in range(4))
    (site / "holding").touch()
    assert '"a.py" is reserved' in edit(session, "a.py")
