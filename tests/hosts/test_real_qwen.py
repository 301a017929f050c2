"""The real Qwen Code, with only the model scripted. It is slow to start, so each session shows much."""

import threading
import time

import pytest

from ainbox._hosts import shim
from ainbox._hosts.waking.waker import LAST_NOTICE, NOTICE

from support import MAILBOX, ROOT, eventually, repository
from support.hooks import LONG
from support.scripted_model import RateLimit, Say, Shell, Subagent, Tool, announced_command, once
from support.team import states, status
from support.terminal import Terminal
from support.waking import configure, ready, wakers

pytestmark = pytest.mark.linux

OPTIONS = [{"label": label, "description": "A port"} for label in ("80", "8080")]
QUESTION = {"question": "Which port?", "header": "Port", "options": OPTIONS, "multiSelect": False}


def writing(path):
    return Tool("write_file", {"file_path": str(path), "content": "Mine.\n"})


def test_from_init_g_through_a_session_to_uninstall(real, model, agent, alice, home, tmp_path):
    qwen = real("qwen").with_mailbox()
    project = repository(tmp_path / "project")
    agent("holder", folder=project).run("reserve", "*.py")
    settings = home / ".qwen" / "settings.json"
    rules = '"allow": ["Bash(mailbox name *)", "Bash(mailbox next *)", "Agent"],'
    rules += '"deny": ["mcp__ainbox__brief"]'
    own = f'// Mine\n{{"permissions": {{{rules}}}, /* Also mine */ {settings.read_text()[1:]}'
    settings.write_text(own)
    inside = {"command": qwen.scrubbed(MAILBOX)}
    for outcome in ("added; ainbox installed", "updated; ainbox updated"):
        assert f"Qwen Code: marketplace {outcome}\n" in alice.run("init", "-g", "--allow", **inside).out

    main = model.script(
        "Send this to another agent: the first job",
        Shell("mailbox name worker$(touch leaked)"),
        once(lambda: alice.send("worker", "Mid-turn", body=LONG), Tool("mcp__ainbox__who", {})),
        announced_command,
        writing(project / "parser.py"),
        writing(project / "notes.md"),
        Subagent("Second job"),
        # No hook but that of the prompt runs after a tool that was refused.
        once(lambda: alice.send("worker", "Later", body=LONG), Tool("mcp__ainbox__brief", {})),
        Shell("mailbox who $(touch made)"),
        Tool("mcp__ainbox__list_inbox", {}),
        Say("Finished."),
    )
    child = model.script(
        "Second job",
        once(lambda: alice.send("worker", "For the parent", body=LONG), Tool("mcp__ainbox__who", {})),
    )
    mode = ("--approval-mode", "auto-edit", "--allowed-tools", "run_shell_command(true)")
    qwen.run("-p", "/mailbox-send the first job", *mode, cwd=project)

    opening = main.at(0)
    assert 'your mailbox name is "project"' in opening.text
    assert "your mailbox name is" not in str(opening.body["messages"][0])
    assert "The `mailbox` command carries mail between you and other agents." in opening.text
    assert "ainbox:mailbox-basics" in opening.text
    assert '"you":"worker"' in main.at(2).news
    assert main.at(2).news.count('"Mid-turn"') == 1
    assert "mail from alice: Mid-turn" in main.at(3).news
    assert 'holder holds "*.py"' in main.at(4).news
    assert [(project / file).exists() for file in ("parser.py", "notes.md", "made")] == [False, True, False]
    assert (project / "leaked").exists()  # By the user's rule. This is why we write none for commands.
    assert 'the mailbox name "worker" is your parent\'s' in child.at(1).text
    assert "For the parent" not in child.at(1).text
    assert '"For the parent"' in main.at(6).news
    assert "deny rule" in main.at(7).news
    assert '"Later"' in main.at(7).news
    assert main.at(9).news.count('"subject":"Later"') == 1
    assert "2 still unhandled" in main.at(10).news
    assert main.requests[-1].step == 10
    assert states(alice)["worker"] == "gone"

    checked = alice.run("doctor", status=None, **inside).out
    assert "ok       Qwen Code: ainbox " in checked
    assert f"`Bash(mailbox name *)` in {settings} also lets agents run any program" in checked
    qwen.run("extensions", "disable", "ainbox")
    assert "`qwen extensions enable ainbox`" in alice.run("doctor", status=None, **inside).out
    alice.run("uninstall", **inside)
    assert [*qwen.plugins(), *home.glob(".qwen/[A-Z]*.md")] == []
    assert settings.read_text() == own


def test_a_terminal_session_is_blocked_and_woken_up_to_the_limit(real, model, agent, alice, bob, home):
    configure(home, wake="true", wake_limit=2)
    bob.run("init")
    shim.point_at_this_program()
    qwen, person = real("qwen").with_mailbox(), agent("person")
    qwen.install(ROOT)
    may_ask = threading.Event()
    script = model.script(
        "Stand by",
        Shell("touch made"),
        once(lambda: may_ask.wait(60), Tool("ask_user_question", {"questions": [QUESTION]})),
        Say("Waiting."),
        Shell("mailbox next --timeout 0"),
        Say("Read."),
        Shell("mailbox next --timeout 0"),
        Say("Read."),
        RateLimit(),
    )

    def blocked_by():
        return next((one["blocked_by"] for one in status(person)["agents"] if one["name"] == "bob"), None)

    def idle_after(step):
        eventually(lambda: any(request.step == step for request in script.requests))
        ready("bob")

    def entering_until(step):
        """A dialog ignores keys until it is drawn."""
        eventually(lambda: script.requests[-1].step >= step or terminal.press("\r") or time.sleep(0.5))

    allowed = ("--approval-mode", "default", "--allowed-tools", "run_shell_command(mailbox next *)")
    with Terminal([qwen.program, "-i", "Stand by", *allowed], bob.folder, qwen.env) as terminal:
        eventually(lambda: blocked_by() == "permission")
        entering_until(1)
        may_ask.set()
        eventually(lambda: blocked_by() == "question")
        entering_until(2)
        idle_after(2)
        assert blocked_by() is None
        alice.send("bob", "First")
        idle_after(4)
        assert NOTICE in script.at(3).news
        assert LAST_NOTICE not in script.at(3).news
        assert "mail from alice: First" in script.at(4).news
        alice.send("bob", "Second")
        idle_after(6)
        assert LAST_NOTICE in script.at(5).news
        terminal.press("Go on")
        eventually(lambda: "Go on" in terminal.text())
        entering_until(7)
        eventually(lambda: blocked_by() == "rate_limit")
    eventually(lambda: not wakers("bob"))
