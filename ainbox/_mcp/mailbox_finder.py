"""Finding the mailbox that the server serves. That is done for each call, since names and settings change."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from ainbox._api import Mailbox, trusted_mailbox
from ainbox._core.config import host_sessions, identity, paths, trust
from ainbox._core.config.identity import Identity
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
        name = self._agent if agent is None else agent
        session = self._session(session)
        workspace = self._workspace(session if name is None else None)
        if workspace is None:
            return None
        return trusted_mailbox(workspace, session, name, on_warning=warn, plugins=self.plugins)

    def mailbox_to_follow(self, warn: Warn) -> Mailbox | None:
        """None for a passer-by too: it would use up the events of the session that it runs beside."""
        session = self._session(None)
        return None if session and host_sessions.is_passer_by(session) else self.used_mailbox(warn)

    def mailbox_for_call(self, warn: Warn, agent: str | None, session: str | None) -> Mailbox:
        """A tool call counts as use, as a command does, unless the workspace brings settings of its own.

        The server runs outside any sandbox, and such settings could make it write to any folder.
        """
        self._first_caller = self._first_caller or session
        caller = self._session(session)
        workspace = self._workspace(caller if agent is None and self._agent is None else None)
        if workspace is None:
            raise NotFoundError(
                "The server was not told which project it serves", "Start it with --workspace FOLDER."
            )
        Workspace(workspace).check_not_removed()
        if caller:
            trust.honour_request(workspace, caller)
            with suppress(OSError):
                host_sessions.note_use(caller)
        if mailbox := self.used_mailbox(warn, agent, session):
            return mailbox
        self._start_using(workspace)
        return self.mailbox_for_call(warn, agent, session)

    def _session(self, told: str | None) -> str | None:
        session = told or self._first_caller or host_sessions.of_server()
        return session and host_sessions.latest_id(session)

    def _workspace(self, session: str | None) -> str | None:
        folder = self._folder()
        if folder is None:
            return None
        if self._chosen_folder or session is None:
            return paths.find_workspace(os.path.realpath(folder))
        return identity.workspace_of_server(os.path.realpath(folder), session)

    def _start_using(self, path: str) -> None:
        if not os.path.lexists(Workspace(path).mailbox) and trust.admit(path) == path:
            self.changed.set()
            return
        trust.refuse_links_out(Workspace(path))
        if Settings(path).of_workspace():
            raise UnusedWorkspaceError(
                f"{path} has mailbox settings that no command has used yet",
                "If they are the user's own, `mailbox list`, run there outside any sandbox, accepts them.",
            )
        trust.remember(Identity(path), {})
        self.changed.set()

    def _folder(self) -> str | None:
        if self._chosen_folder:
            return self._chosen_folder
        if not _is_plugin_root(current := self._current_folder()):
            return current
        # Copilot starts servers in their plugin's folder.
        session = self._session(None)
        known = session and host_sessions.load(session).folder
        inherited = os.environ.get("PWD", "")
        return known or (inherited if os.path.isdir(inherited) and not _is_plugin_root(inherited) else None)

    def _current_folder(self) -> str:
        """The session may have outlived the worktree in which the server started."""
        with suppress(FileNotFoundError):
            return os.getcwd()
        session = self._session(None)
        return (session and host_sessions.load(session).workspace) or paths.current_folder()


def _is_plugin_root(folder: str) -> bool:
    roots = filter(None, map(os.environ.get, _PLUGIN_ROOT_VARIABLES))
    return os.path.realpath(folder) in map(os.path.realpath, roots)
