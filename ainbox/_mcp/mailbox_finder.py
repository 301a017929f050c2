"""Finding the mailbox that the server serves. That is done for each call, since names and settings change."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable

from ainbox._api import Mailbox, trusted_mailbox
from ainbox._core.config import host_sessions, paths, trust
from ainbox._core.config.settings import Settings
from ainbox._core.errors import MailboxError, NotFoundError
from ainbox._core.mail.workspace import Workspace
from ainbox._plugins.manager import Plugins

Warn = Callable[[str], None]
_PLUGIN_ROOT_VARIABLES = ("PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT")


class UnusedWorkspaceError(MailboxError):
    code = "unused_workspace"


class MailboxFinder:
    def __init__(self, folder: str | None, agent: str | None, plugins: Plugins) -> None:
        self._chosen_folder = folder
        self._agent = agent
        self._first_caller: str | None = None
        self.plugins = plugins
        self.changed = threading.Event()
        """Set when a call starts to use the workspace."""

    def used_mailbox(
        self, warn: Warn, agent: str | None = None, session: str | None = None
    ) -> Mailbox | None:
        """None in a workspace that has not been used."""
        folder = self._folder()
        if folder is None:
            return None
        name = self._agent if agent is None else agent
        session = session or self._first_caller or host_sessions.current()
        return trusted_mailbox(folder, session, name, on_warning=warn, plugins=self.plugins)

    def mailbox_for_call(self, warn: Warn, agent: str | None, session: str | None) -> Mailbox:
        """A tool call counts as use, as a command does, unless the workspace brings settings of its own.

        The server runs outside any sandbox, and such settings could make it write to any folder.
        """
        self._first_caller = self._first_caller or session
        if session and (folder := self._folder()):
            trust.honour_request(folder, session)
        if mailbox := self.used_mailbox(warn, agent, session):
            return mailbox
        self._start_using()
        return self.mailbox_for_call(warn, agent, session)

    def _start_using(self) -> None:
        folder = self._folder()
        if folder is None:
            raise NotFoundError(
                "The server was not told which project it serves", "Start it with --workspace FOLDER."
            )
        path = paths.find_workspace(os.path.realpath(folder))
        trust.refuse_links_out(Workspace(path))
        if Settings(path).of_workspace():
            raise UnusedWorkspaceError(
                f"{path} has mailbox settings that no command has used yet",
                "If they are the user's own, `mailbox list`, run there outside any sandbox, accepts them.",
            )
        trust.remember(path, {})
        self.changed.set()

    def _folder(self) -> str | None:
        if self._chosen_folder:
            return self._chosen_folder
        current = paths.current_folder()
        if not _is_plugin_root(current):
            return current
        # Copilot starts servers in their plugin's folder.
        session = host_sessions.current()
        known = session and host_sessions.load(host_sessions.latest_id(session)).folder
        inherited = os.environ.get("PWD", "")
        return known or (inherited if os.path.isdir(inherited) and not _is_plugin_root(inherited) else None)


def _is_plugin_root(folder: str) -> bool:
    roots = filter(None, map(os.environ.get, _PLUGIN_ROOT_VARIABLES))
    return os.path.realpath(folder) in map(os.path.realpath, roots)
