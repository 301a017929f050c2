"""All six real hosts pass a message round a ring, with only the model scripted."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import MAILBOX, ROOT
from support.scripted_model import Shell

pytestmark = pytest.mark.linux

RING = ("claude", "copilot", "codex", "gemini", "opencode", "qwen")


def sending(baton, to):
    return Shell(f"mailbox send --now --to {to} --subject Baton --body '{baton}'")


def passing_on(name, to):
    return lambda request: sending(f"{re.findall('Held by [a-z ]+', request.text)[-1]} {name}", to)


archiving = Shell("mailbox next --timeout 0")


def test_a_message_goes_round_all_six_hosts(real, model, agent):
    hosts = {name: real(name).with_mailbox() for name in RING}
    agents = {name: agent(name) for name in RING}
    for one in agents.values():
        one.run("list")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: hosts[name].install(ROOT), RING[:4]))
    for name in RING[4:]:
        agents[name].run("init", "--private", "-g", command=hosts[name].scrubbed(MAILBOX))

    def session(name, *steps):
        script = model.script(f"Job {len(model.requests)} for {name}", *steps)
        hosts[name].prompt(script.cue, agents[name].folder)
        return script

    session(RING[0], sending(f"Held by {RING[0]}", RING[1]))
    # Each learns of the message, and of all that it says, from its hooks alone.
    for name, to in zip(RING[1:], (*RING[2:], RING[0]), strict=True):
        session(name, passing_on(name, to), archiving)
    back = session(RING[0], archiving).at(1).news

    assert "mail from qwen" in back
    assert "Held by claude copilot codex gemini opencode qwen" in back
    assert [one.subjects() for one in agents.values()] == [[]] * len(RING)
