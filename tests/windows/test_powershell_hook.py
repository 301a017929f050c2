"""A plugin's hooks as Copilot runs them on Windows, on a machine without `mailbox`."""

import json
import zipfile

import pytest

from support.install import Machine, quick_to_install

pytestmark = pytest.mark.windows


def test_the_first_hook_installs_and_later_ones_reach_mailbox_and_tell_of_mail(release, tmp_path):
    machine = Machine(tmp_path / "machine")
    with zipfile.ZipFile(release / "ainbox-marketplace.zip") as archive:
        archive.extractall(machine.home, [name for name in archive.namelist() if "/copilot/" in name])
    plugin = machine.home / "ainbox-marketplace" / "plugins" / "copilot" / "ainbox"
    quick_to_install(release / "mailbox.pyz", plugin / "scripts" / "mailbox.pyz")
    hooks = json.loads((plugin / "hooks.json").read_text())["hooks"]

    def hook(event, command="ls"):
        tool = {"toolName": "powershell", "toolArgs": {"command": command}}
        payload = json.dumps({"sessionId": "one", "cwd": str(machine.project), **tool}, ensure_ascii=False)
        result = machine.powershell(hooks[event][0]["powershell"], stdin=payload, env={"PLUGIN_ROOT": plugin})
        assert not result.err
        return json.loads(result.out or "{}")

    assert hook("sessionStart") == {}
    sending = "mailbox --as é send --now --to project --subject 日本語 --body Hi"
    machine.powershell(hook("preToolUse", sending)["modifiedArgs"]["command"])
    assert "日本語" in hook("postToolUse")["additionalContext"]
    assert machine.json("read")["from"] == "é"
