"""What Gemini CLI shares with its fork, Qwen Code: our plugin is an extension, linked from our copy."""

from __future__ import annotations

import os
import shutil
from typing import Any

from ainbox._core.system import files, state_files

from .host import Installed, Run, text_in
from .one_plugin import PLUGIN, OnePluginHost


class ExtensionHost(OnePluginHost):
    can_extend_path = False
    escaped_characters = "<>"

    def marketplace_source(self, run: Run) -> str | None:
        if not os.path.isdir(self._extensions(PLUGIN)):
            return None
        record = self._install_record()
        source = text_in(record, "source")
        return (self.marketplace_of(source) if record.get("type") == "link" else source) or "elsewhere"

    def installed(self, run: Run) -> dict[str, Installed]:
        """From its files: `extensions list` tells only whether one is enabled in the current folder."""
        record = self._install_record()
        folder = text_in(record, "source") if record.get("type") == "link" else self._extensions(PLUGIN)
        if not (manifest := state_files.load(os.path.join(folder, os.path.basename(self.manifest)))):
            return {}
        rules = state_files.load(self._extensions("extension-enablement.json")).get(PLUGIN)
        overrides = rules.get("overrides") if isinstance(rules, dict) else None
        everywhere = f"!/{self._home().replace(os.sep, '/').strip('/')}/*"
        is_disabled = isinstance(overrides, list) and everywhere in overrides
        return {PLUGIN: Installed(version=text_in(manifest, "version"), enabled=not is_disabled)}

    def remove_marketplace(self, run: Run) -> None:
        if self.installed(run):
            run("extensions", "uninstall", PLUGIN)
        else:  # The host refuses to remove a link whose target is gone.
            shutil.rmtree(self._extensions(PLUGIN))

    def how_to_enable(self) -> str:
        return f"Run `{self.name} extensions enable {PLUGIN}`."

    def _home(self) -> str:
        return os.path.abspath(files.home())

    def _extensions(self, *names: str) -> str:
        return os.path.join(self.config_folder(), "extensions", *names)

    def _install_record_path(self) -> str:
        return self._extensions(PLUGIN, f".{self.name}-extension-install.json")

    def _install_record(self) -> dict[str, Any]:
        return state_files.load(self._install_record_path())
