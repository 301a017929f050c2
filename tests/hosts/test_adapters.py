"""What a host needs outside its adapter, because commands and the idle hook do not load the adapters."""

import json
import re
from contextlib import nullcontext
from pathlib import Path

import pytest

from ainbox._core.config.host_sessions import SHELL_VARIABLES
from ainbox._core.errors import MailboxError
from ainbox._hosts.adapters.headless import Report, Turn
from ainbox._hosts.hooks import idle
from ainbox._hosts.plugin import ainbox_hosts

from support import ROOT

HOSTS = {host.name: host for host in ainbox_hosts()}


def test_each_host_has_a_row_of_variables_and_a_generated_plugin():
    assert SHELL_VARIABLES.keys() == HOSTS.keys()
    assert {folder.name for folder in (ROOT / "plugins").iterdir()} == HOSTS.keys()


@pytest.mark.parametrize("name", HOSTS)
def test_the_idle_hook_knows_the_events_before_a_tool(name):
    for event, moment in HOSTS[name].moments.items():
        assert (event in idle.BEFORE_A_TOOL) == (moment in ("before_shell", "before_edit")), event


def test_the_wheel_carries_each_manifest():
    carried = json.loads(re.search(r"(?m)^only-include = (.*)", (ROOT / "pyproject.toml").read_text())[1])
    for host in HOSTS.values():
        assert host.manifest.startswith(tuple(f"{folder}/" for folder in carried))


@pytest.mark.parametrize(
    ("name", "file", "text", "is_refused"),
    [
        ("codex", ".codex/config.toml", '# Ours\r\nmodel = "gpt-5.1" # new\r\n\r\n', False),
        ("codex", ".codex/config.toml", 'model = "a"\n"sandbox\\u005fmode" = "danger-full-access"', True),
        ("codex", ".codex/rules/all.rules", "", True),
        ("copilot", ".claude/settings.json", '{"permissions": {}}', False),
        ("copilot", ".claude/settings.local.json", '{"\\u0068ooks": {"Stop": [1]}}', True),
        ("copilot", ".claude/settings.json", '\ufeff{"hooks": {}} // None', False),
        ("copilot", ".claude/settings.json", "{}", False),
        ("copilot", ".claude/settings.json", "{hooks: 1}", True),
        ("codex", ".codex/config.toml", "\ufeffpersonality = 'none'\nproject_doc_max_bytes = 9", False),
        ("codex", ".codex/rules/README.md", "", False),
        ("gemini", ".gemini/settings.json", '{"general": {"vimMode": 1}, "tools": {"exclude": []}}', False),
        ("gemini", ".gemini/settings.json", '{"context": {"includeDirectories": ["~"]}}', True),
        ("gemini", ".gemini/.env", "# Ours\r\nGOOGLE_CLOUD_PROJECT=ours\r\n", False),
        ("gemini", ".gemini/.env", "GEMINI_MODEL=a\nGEMINI_SANDBOX=false", True),
        ("qwen", ".qwen/settings.json", '{"permissions": {"deny": ["Bash"]}}', False),
        ("gemini", ".gemini/settings.json", '{"context": {"fileName": "AGENTS.md"}}', False),
        ("gemini", ".gemini/settings.json", '// Ours\n{"tools": {"exclude": [], "core": ["a"]}}', True),
        ("gemini", ".gemini/policies/all.toml", "", True),
    ],
)
def test_a_turn_is_refused_below_settings_that_could_widen_it(tmp_path, name, file, text, is_refused):
    for folder in (".git", "below", Path(file).parent):
        (tmp_path / "project" / folder).mkdir(parents=True)
    (tmp_path / "project" / file).write_bytes(text.encode())
    with pytest.raises(MailboxError, match="could give a teammate") if is_refused else nullcontext():
        assert HOSTS[name].turn_arguments(Turn(folder=str(tmp_path / "project" / "below")))


@pytest.mark.parametrize(
    ("name", "output", "failure", "step"),
    [
        ("copilot", "Error: No authentication information found.", "login", "copilot login"),
        ("codex", '{"type": "turn.failed", "error": {"message": "last status: 429"}}', "rate_limit", "Wait"),
        ("gemini", "you must specify the GEMINI_API_KEY environment variable.", "login", "sign in"),
        ("gemini", "\x1b[31mGemini CLI is not running in a trusted directory.", "untrusted", "trust"),
    ],
)
def test_a_failed_turn_has_a_next_step(name, output, failure, step):
    """The words are those of the real hosts."""
    report = Report(HOSTS[name], Turn())
    report.read(output)
    report.end(1)
    assert report.failure == failure
    assert step in report.next_step()
    assert "\x1b" not in report.error
