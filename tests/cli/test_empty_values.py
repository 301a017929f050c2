"""An empty value, as from an unset shell variable, never stands for a default that does harm."""

import json

import click
import pytest

from ainbox import InvalidValueError, Mailbox
from ainbox._cli import main, root
from ainbox._runs.group import group as run_commands

from support import drop

TEXTS = {"--body", "--subject", "--description", "--reason"}
HARMLESS = {"create-motion --scope", "watch --exec", "search words", "help names", "config --set"}
HARMLESS |= {"send --correlation-id", "ask --correlation-id"}


def parameters(context):
    for name in context.command.list_commands(context):
        child = click.Context(context.command.get_command(context, name), parent=context, info_name=name)
        for parameter in child.command.params:
            if not getattr(parameter, "is_flag", False):
                yield child.command_path.strip(), child.command, parameter
        if isinstance(child.command, click.Group):
            yield from parameters(child)


def words_giving(blank, command, parameter):
    if isinstance(parameter, click.Option):
        return [parameter.opts[0], blank]
    earlier = command.params[: command.params.index(parameter)]
    arguments = [one for one in earlier if isinstance(one, click.Argument)]
    return [*(getattr(one.type, "choices", ["x"])[0] for one in arguments), blank]


@pytest.mark.parametrize("blank", ["", " \t"])
@pytest.mark.parametrize("in_a_run", [False, True], ids=["ordinary", "run"])
def test_every_option_and_argument_refuses_it(alice, monkeypatch, capsys, blank, in_a_run):
    monkeypatch.chdir(alice.folder)
    monkeypatch.setenv("MAILBOX_DISABLE_PLUGINS", "all")
    tried = 0
    for path, command, parameter in parameters(click.Context(run_commands if in_a_run else root.build())):
        flag = parameter.opts[0]
        if flag in {*TEXTS, "--as"} or f"{path} {flag}" in HARMLESS:
            continue
        start = ["--run", "job"] if in_a_run else ["--format", "json"]
        status = main.run([*start, *path.split(), *words_giving(blank, command, parameter)])
        cause = json.loads(capsys.readouterr().out)["error"]["message"]
        is_text = parameter.type.name == "text"
        assert status == (3 if is_text and not in_a_run else 2), (path, flag, cause)
        assert ("is empty" if is_text else "Invalid value") in cause, (path, flag, cause)
        tried += 1
    assert tried > 50
    assert list(alice.folder.iterdir()) == []


@pytest.mark.parametrize(
    "command", [("read",), ("sync", "--push-only"), ("config", "--set", "auto_sync", "on")]
)
def test_an_empty_name_is_nobody(bob, command):
    drop(bob.box / "inbox")
    assert "empty" in bob.fails(3, "--as", "", *command)
    assert bob.subjects(env={"MAILBOX_AGENT_ID": ""}) == ["Hello"]


@pytest.mark.parametrize("key", ["encrypt", "require_signed"])
def test_it_turns_no_protection_off(alice, key):
    alice.run("config", "-g", "--set", key, "true")
    assert "empty" in alice.fails(3, "config", "-g", "--set", key, "")
    assert alice.json("config")[key] is True


def test_where_it_is_harmless_it_works(alice):
    alice.run("send", "--now", "--to", "alice", "--subject", "", "--body", "")
    assert len(alice.json("search", "")) >= 1
    motion = ("create-motion", "--title", "t", "--participant", "alice", "--scope", "", "--description", "")
    made = alice.json(*motion)
    assert made["scope"] == "cluster"
    alice.run("vote-motion", "--id", made["id"], "--vote", "yes", "--reason", "")
    alice.fails(3, "gate", "--scope", "")


def test_an_empty_thread_is_none_when_sending(alice, bob):
    alice.run("send", "--now", "--to", "bob", "--subject", "Told", "--correlation-id", "")
    asked = alice.run(
        "ask", "--to", "bob", "--subject", "Asked", "--correlation-id", "", "--timeout", 0, status=None
    )
    assert sorted(bob.subjects()) == ["Asked", "Told"], asked.err


@pytest.mark.parametrize(
    "call",
    [
        lambda box: Mailbox(""),
        lambda box: Mailbox(box.workspace, ""),
        lambda box: Mailbox(box.workspace, shared=""),
        lambda box: box.read(id=""),
        lambda box: box.read(correlation_id=""),
        lambda box: box.archive(""),
        lambda box: box.archive(None),
        lambda box: box.thread(""),
        lambda box: box.answer("", timeout=0),
        lambda box: box.wait(sender="", timeout=0),
        lambda box: box.send("alice", "s", expires_at=""),
        lambda box: box.send("alice", "s", send_key=""),
        lambda box: box.reply("aaaa", expires_at=""),
        lambda box: box.reply_all("aaaa", expires_at=""),
    ],
)
def test_the_api_refuses_it(bob, call):
    drop(bob.box / "inbox")
    with pytest.raises(InvalidValueError, match="empty"):
        call(bob.api())
    assert (len(bob.files("inbox")), bob.files("outbox")) == (1, [])
