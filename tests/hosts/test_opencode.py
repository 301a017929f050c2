"""What sets OpenCode apart, without starting it."""

import json
import sys

import pytest

from ainbox._core.errors import MailboxError
from ainbox._hosts.adapters.headless import Report, Turn
from ainbox._hosts.adapters.opencode import OpenCode


def test_a_plugin_of_the_users_with_our_name_is_left_alone(alice, tmp_path):
    own = tmp_path / "settings" / "opencode" / "plugins" / "ainbox.js"
    own.parent.mkdir(parents=True)
    own.write_text("export const Mine = async () => ({});\n")
    env = {"XDG_CONFIG_HOME": tmp_path / "settings", "MAILBOX_OPENCODE_BIN": sys.executable, "PATH": ""}
    assert "ainbox.js is not ours" in alice.run("init", "--private", "-g", env=env, status=1).out
    assert "OpenCode" not in alice.run("uninstall", env=env).out
    assert "Mine" in own.read_text()


@pytest.mark.parametrize(
    ("path", "widening"),
    [
        ("opencode.json", '{"permission": "allow"}'),
        ("opencode.jsonc", '// Ours\n{"agent": {"build": {"permission": "allow"}}}'),
        (".opencode/opencode.json", '{"plugin": ["./allow.js"]}'),
        (".opencode/agents/build.md", "---\npermission: allow\n---\n"),
        (".opencode/plugin/allow.js", ""),
    ],
)
def test_a_project_cannot_widen_a_teammates_permissions(tmp_path, path, widening):
    (tmp_path / "opencode.json").write_text('{"instructions": ["STYLE.md"]}')
    assert OpenCode().turn_arguments(Turn(folder=str(tmp_path)))
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(widening)
    with pytest.raises(MailboxError, match="could give a teammate permissions"):
        OpenCode().turn_arguments(Turn(folder=str(tmp_path)))


@pytest.mark.parametrize(("status", "failure"), [(401, "login"), (429, "rate_limit"), (500, "error")])
def test_the_status_of_an_error_tells_why_a_turn_failed(status, failure):
    report = Report(OpenCode(), Turn())
    error = {"name": "APIError", "data": {"message": "No.", "statusCode": status}}
    report.read(json.dumps({"type": "error", "sessionID": "ses_1", "error": error}))
    report.end(1)
    assert (report.failure, report.error) == (failure, f"{status} No.")
