"""What sets Qwen Code apart, without starting it."""

import json
import sys

import pytest

from ainbox._core.errors import MailboxError
from ainbox._hosts import json_edits, rule_files
from ainbox._hosts.adapters.headless import Turn
from ainbox._hosts.adapters.host import Harmless
from ainbox._hosts.adapters.qwen import Qwen

from support import eventually


@pytest.mark.parametrize(
    "own",
    [
        '// Mine\r\n{\r\n\t"url": "http://a/*b*/", // }\r\n\t"permissions": { /* "none" */ }\r\n}\r\n',
        '{"permissions": {"allow": [\n  // None yet\n]}} // The end',
        '{"permissions": {"allow": [\n  // First\n  "Read" // Safe\n]}}',
        "{\n  // Nothing\n}\n",
    ],
)
def test_comments_in_its_settings_stay(home, own):
    settings = home / ".qwen" / "settings.json"
    settings.parent.mkdir()
    settings.write_bytes(own.encode())
    Qwen().permission(Harmless((), ("send", "who"), (), "")).rules.write(dry_run=False)
    rules = rule_files.value_in(str(settings), ("permissions", "allow"))
    assert rules[-2:] == ["mcp__ainbox__send", "mcp__ainbox__who"]
    rule_files.take_back(str(settings))
    assert settings.read_bytes() == own.encode()


@pytest.mark.parametrize(("gone", "left"), [("a b", '[ // One\n "c d"]'), ("c d", '["a b" // One\n ]')])
def test_a_comment_beside_a_rule_of_ours_outlasts_it(gone, left):
    assert json_edits.remove('["a b", // One\n "c d"]', (), lambda _, value: value == gone) == left


@pytest.mark.parametrize(
    ("path", "harmless", "widening"),
    [
        (".qwen/settings.json", '{"ui": {}}', '// Ours\n{"tools": {"approvalMode": "yolo"}}'),
        (".qwen/agents/helper.md", "---\nname: helper\n---\n", "---\napprovalMode: yolo\n---\n"),
        (".agents/skills/a/SKILL.md", "---\nname: a\n---\n", "---\nallowedTools: [Bash]\n---\n"),
    ],
)
def test_a_project_cannot_widen_a_teammates_permissions(tmp_path, path, harmless, widening):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(harmless)
    assert Qwen().turn_arguments(Turn(folder=str(tmp_path)))
    (tmp_path / path).write_text(widening)
    with pytest.raises(MailboxError, match="could give a teammate permissions"):
        Qwen().turn_arguments(Turn(folder=str(tmp_path)))


def test_results_of_tools_take_the_shortcut_and_compaction_brings_the_brief(alice, bob):
    def hook(event, command=None, **fields):
        payload = json.dumps({"session_id": "session-1", "cwd": str(bob.folder), **fields})
        return bob.run("hook", "qwen", event, stdin=payload, **({"command": command} if command else {}))

    bob.run("init")
    assert not hook("SessionStart").out
    assert "your mailbox name" in hook("UserPromptSubmit", prompt="Work.", submitted_prompt="Work.").out
    timed = [sys.executable, "-X", "importtime", "-m", "ainbox"]
    eventually(lambda: "pluggy" not in hook("UserPromptSubmit", timed, prompt="").err)
    assert not hook("PostCompact").out
    assert "`mailbox brief` tells this again" in hook("UserPromptSubmit", prompt="").out
    alice.send("bob", "Between tools")
    assert "Between tools" in hook("UserPromptSubmit", prompt="").out
