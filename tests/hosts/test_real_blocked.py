"""Real hosts at their prompts and at a rate limit, with only the model scripted."""

import time

import pytest

from ainbox._hosts import shim

from support import ROOT, eventually
from support.scripted_model import RateLimit, Say, Shell, Subagent, Tool, once
from support.team import status
from support.terminal import Terminal

pytestmark = pytest.mark.linux

PROMPT = "Get to work"
TASK = "Make the file"
TOUCH = "touch made"
OPTIONS = [{"label": label, "description": "A port"} for label in ("80", "8080")]
QUESTION = {"question": "Which port?", "header": "Port", "options": OPTIONS}


def claude(host, folder):
    """Each of these gives the host's arguments, a step that needs permission, and a question."""
    host.trust(folder)
    host.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    arguments = [PROMPT, "--plugin-dir", ROOT / "plugins/claude/ainbox", "--permission-mode", "default"]
    question = Tool("AskUserQuestion", {"questions": [{**QUESTION, "multiSelect": False}]})
    return arguments, Subagent(TASK), question


def copilot(host, folder):
    host.install(ROOT)
    host.trust(folder)
    question = Tool(
        "ask_user",
        {
            "message": "Which port?",
            "requestedSchema": {"properties": {"port": {"type": "string", "enum": ["80", "8080"]}}},
        },
    )
    return ["--interactive", PROMPT], Subagent(TASK), question


def codex(host, folder):
    host.install(ROOT)
    host.trust(folder)
    arguments = ["--no-daemon", *host.unattended, "--enable", "default_mode_request_user_input", PROMPT]
    outside = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    question = Tool("request_user_input", {"questions": [{**QUESTION, "id": "port"}]})
    return arguments, Tool("exec_command", {"cmd": TOUCH, "login": False, **outside}), question


def gemini(host, folder):
    host.install(ROOT)
    arguments = ["--skip-trust", "--model", "gemini-2.5-flash", "--prompt-interactive", PROMPT]
    return arguments, Shell(TOUCH), Tool("ask_user", {"questions": [{**QUESTION, "type": "choice"}]})


@pytest.fixture
def state(agent, bob):
    person = agent("person")
    bob.run("init")
    shim.point_at_this_program()

    def of_bob():
        (found,) = (one for one in status(person)["agents"] if one["name"] == "bob")
        return found["state"], found["blocked_by"]

    return of_bob


@pytest.mark.parametrize("set_up", [claude, copilot, codex, gemini])
def test_status_shows_what_blocks_a_session_until_it_goes_on(real, model, bob, state, set_up):
    host = real(set_up.__name__)
    host.env["PATH"] += f":{shim.folder()}"
    arguments, touching, question = set_up(host, bob.folder)
    has_limit = host.name in ("claude", "copilot")
    seen_after, answered = {}, set()

    def after(cause, step):
        def looking(request):
            eventually((bob.folder / "made").exists)  # A subagent may run in the background.
            eventually(lambda: "permission" in seen_after or not is_parents(request))
            seen_after.setdefault(cause, state())
            eventually(lambda: cause in answered)  # So that no key meets the next prompt.
            return step

        return looking

    def is_parents(request):
        return isinstance(touching, Subagent) and TASK not in request.opening

    def press_enter():
        """A dialog ignores keys that come too soon."""
        terminal.press("\r")
        time.sleep(0.5)

    model.script(TASK, Shell(TOUCH), after("permission", Say("Made.")))
    last = RateLimit() if has_limit else Say("Done.")
    model.script(
        'your mailbox name is "bob"', touching, after("permission", question), after("question", last)
    )
    with Terminal([host.program, *arguments], bob.folder, host.env) as terminal:
        for cause in ("permission", "question"):
            eventually(lambda cause=cause: state() == ("blocked", cause))
            assert (bob.folder / "made").exists() == (cause == "question")
            eventually(lambda cause=cause: cause in seen_after or press_enter())
            answered.add(cause)
        assert seen_after == dict.fromkeys(answered, ("working", None))
        if has_limit:
            eventually(lambda: state() == ("blocked", "rate_limit"))


def test_a_headless_refusal_blocks_nothing_and_a_rate_limit_ends_the_session(real, model, bob, state):
    seen = []
    model.script('your mailbox name is "bob"', Shell(TOUCH), once(lambda: seen.append(state()), RateLimit()))
    host, plugin = real("claude"), ROOT / "plugins" / "claude" / "ainbox"
    host.run(
        "-p", PROMPT, "--plugin-dir", plugin, cwd=bob.folder, status=1, env={"CLAUDE_CODE_MAX_RETRIES": "0"}
    )
    assert not (bob.folder / "made").exists()
    assert (seen[0], state()) == (("working", None), ("gone", "rate_limit"))
