"""What docs/output.md promises of every command outside runs. They run in this process, to be cheap."""

import json
import re
import shlex
from collections import defaultdict
from pathlib import Path

import click
import pytest

from ainbox._cli import main, root

ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}")
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
OTHER_SPELLINGS = {"thread", "thread_id", "sender", "sender_id", "recipient", "recipient_id", "agent"}
FIXED_BY_0_2 = {"pollIntervalMs", "autoSyncIntervalMs", "allowlistEnforced"}
LISTINGS = """
    list; search; archive --all; group; group list; release; reservations; reservations list
    list-polls; list-elections; list-motions; task list; teammate; teammate list
"""
# These serve until they are ended, speak a host's protocol, or need pip or an outside service.
TRIED_ELSEWHERE = {"notify", "watch", "mcp", "web", "hook", "waker", "plugins install", "plugins uninstall"}
TRIED_ELSEWHERE |= {f"teammate {verb}" for verb in ("start", "log", "stop", "open", "supervise")}
# ID stands for the id that was last printed by a line with a star.
TOUR = """
    init; config --set auto_sync yes; config; name; who; sync; help; completion ZSH; plugins; plugins list
    keys init; keys; keys list; keys rotate; keys trust alice; group add g bob; group remove g
    *send --to alice --subject s --body b --expires-at 1h; status --id ID; resend --id ID; wait; list
    search b --folder Inbox; read; archive --id ID; reply --id ID --body b; next; thread --id ID
    *ask --to bob --subject q --body b --timeout 0; reserve x --timeout 1s; status; brief; log
    --as carol step-in --id ID --body b; ask --id ID; prune --older-than 0s --folder sent --folder archive
    *send --to bob --subject s --body b --urgent; retract --id ID; tell --to bob --body b
    reservations; reservations check x; release
    *create-poll --question q --option x,y --deadline 1h; vote-poll --id ID --option x
    close-poll --id ID; wait-poll --id ID; show-poll --id ID; list-polls
    *create-election --role r --candidate x,y; vote-election --id ID --candidate x
    close-election --id ID; wait-election --id ID; show-election --id ID; list-elections
    *create-motion --title t --scope s --participant alice,bob; vote-motion --id ID --vote yes
    close-motion --id ID --status accepted; wait-motion --id ID; show-motion --id ID; list-motions
    gate --scope s
    *task add --title t --body b --review bob; task take; task note --id ID --body b; task show --id ID
    task fail --id ID --body b; task handoff --id ID; task take --id ID; task done --id ID --body b
    --as bob task reject --id ID --body b; task done --id ID --body c; --as bob task approve --id ID --body b
    *task plan plan.yaml; task cancel --id ID
    channel; channel status; channel show; channel disable; channel enable; channel set-poll-interval 500
    channel set-auto-sync 0; channel enforce-allowlist on; channel set-allowlist add bob; channel reset
    exchange move ./other; doctor; uninstall --dry-run
"""


def lines_of(table):
    return [line.strip() for line in re.split("[;\n]", table.strip())]


def commands(context=None):
    context = context or click.Context(root.build())
    for name in context.command.list_commands(context):
        child = click.Context(context.command.get_command(context, name), parent=context, info_name=name)
        yield child.command_path.strip(), child.command
        if isinstance(child.command, click.Group):
            yield from commands(child)


def entries(value):
    for key, item in value.items() if isinstance(value, dict) else ():
        yield key, item
        yield from entries(item)
    for item in value if isinstance(value, list) else ():
        yield from entries(item)


@pytest.fixture
def run(sandbox, monkeypatch, capsys):
    monkeypatch.chdir(sandbox.workspace("alice"))
    monkeypatch.setenv("PATH", "")  # Else `doctor` and `uninstall` would start the hosts that they find.
    monkeypatch.setenv("MAILBOX_DISABLE_PLUGINS", "all")
    return lambda line: (main.run(shlex.split(line)), *capsys.readouterr())


def test_a_flag_takes_the_same_kind_of_value_everywhere(run):
    values = defaultdict(set)
    for path, command in commands():
        for option in command.params:
            assert not getattr(option.type, "case_sensitive", False), (path, option)
            if isinstance(option, click.Option):
                assert option.help.endswith("."), (path, option)
                assert ("--timeout" in option.opts) == (option.name == "timeout"), (path, option)
                values[option.opts[0]].add(option.metavar)
    assert {flag: kinds for flag, kinds in values.items() if len(kinds) > 1} == {"--from": {"NAME", "URL"}}


def test_misuse_is_one_line_or_one_object_that_names_the_next_step(run):
    for path, _ in commands():
        status, out, err = run(f"{path} --format=xml")
        assert (status, out) == (2, "")
        assert re.fullmatch(rf"Error: .*\. See `mailbox {path} --help`\.\n", err)
        status, out, err = run(f"{path} --format JSON --as")
        assert (status, err) == (2, "")
        assert [key for key, value in json.loads(out)["error"].items() if value] == [
            "code",
            "message",
            "hint",
        ]
    assert run("list --json")[2].endswith(" Use --format json.\n")
    assert run("read 3f9c21aa")[2].endswith(" write `--id 3f9c21aa`.\n")


def test_every_command_prints_json_in_one_vocabulary(run):
    Path("plan.yaml").write_text("- {title: t, body: b}")
    for line in lines_of(LISTINGS):
        assert run(f"{line} --format json") == (0, "[]\n", "")
    last = ""
    for line in lines_of(TOUR):
        status, out, _ = run(f"{line.lstrip('*').replace('ID', last)} --format json")
        assert status == (5 if "--timeout 0" in line else 0), (line, out)
        last = ID.search(out)[0] if line.startswith("*") else last
        for key, value in entries(json.loads(out)):
            assert re.fullmatch("[a-z_]+", key) or key in FIXED_BY_0_2, (line, key)
            assert key not in OTHER_SPELLINGS, (line, key)
            if key.endswith("_at") or key in ("at", "since", "before", "deadline", "last_seen"):
                assert value is None or TIME.fullmatch(value), (line, key)
            assert value != "" or key in ("description", "reason"), (line, key)
    tried = "\n".join([*lines_of(TOUR), *lines_of(LISTINGS), *TRIED_ELSEWHERE])
    assert [path for path, _ in commands() if not re.search(rf"(?m)(^\*?| ){path}( |$)", tried)] == []
