"""The table of all settings: the core's, then each plugin's. Only `config` and `doctor` need it."""

from __future__ import annotations

import re
from typing import Any

from ainbox._core.config import config_file
from ainbox._core.config.setting_type import Setting
from ainbox._core.config.settings import CORE_SETTINGS
from ainbox._core.message.header import folded_key

from .manager import Plugins

# The JSON of `config` has these beside the settings.
_RESERVED = ("mailbox", "sources", "local_config", "global_config")


def all_settings(plugins: Plugins) -> dict[str, Setting[Any]]:
    """By their names in lower case. A plugin that offers an unusable one is skipped."""
    table = {setting.name: setting for setting in CORE_SETTINGS}
    for plugin, offered in plugins.ask_each("ainbox_settings", (Setting,)):
        with plugins.guard(plugin):
            extended = dict(table)
            for setting in offered:
                if plugin.package:
                    _check(setting, extended)
                extended[folded_key(setting.name)] = setting
            table = extended
    return table


def _check(setting: Setting[Any], table: dict[str, Setting[Any]]) -> None:
    if not re.fullmatch("[a-z][a-z0-9_]*", setting.name):
        raise TypeError(f"ainbox_settings gave {setting!r}, not a Setting with a name like `my_limit`")
    if setting.name in (*table, *_RESERVED):
        raise ValueError(f"the name of the setting {setting.name!r} is taken")
    for switch in CORE_SETTINGS:
        if switch._protects and config_file.resembles(setting.name, None, switch.name):
            raise ValueError(f"the setting {setting.name!r} would be taken for a misspelt {switch.name}")
