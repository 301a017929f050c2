"""A host without marketplaces. One plugin, which it runs from our copy, stands for all of ours."""

from __future__ import annotations

import os
from abc import abstractmethod

from .host import PLUGINS, Host, Run

PLUGIN = PLUGINS[0]


class OnePluginHost(Host):
    plugins = (PLUGIN,)

    @abstractmethod
    def add_marketplace(self, run: Run, folder: str) -> None:
        """Makes the host load the plugin at `plugin_in(folder)`."""

    @abstractmethod
    def remove_marketplace(self, run: Run) -> None: ...

    def install(self, run: Run, plugin: str) -> None:
        """`add_marketplace` is all that it takes."""

    update = install

    def plugin_in(self, marketplace: str) -> str:
        return os.path.join(marketplace, "plugins", self.name, PLUGIN)

    def marketplace_of(self, plugin: str) -> str:
        """The reverse of `plugin_in`. Any other path stays as it is."""
        return plugin.removesuffix(os.sep + self.plugin_in(""))
