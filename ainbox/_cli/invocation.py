"""What a command is given."""

from __future__ import annotations

from functools import cached_property

import click

from ainbox._api import Mailbox
from ainbox._core.message.names import PERSON
from ainbox._plugins.manager import Plugin, Plugins

from . import output


class Invocation:
    """One run of `mailbox`. A click command receives it with `@click.pass_obj`."""

    def __init__(self) -> None:
        self._agent: str | None = None
        self._json = False
        self._asks_for_text = False
        self._plugins = Plugins(output.warn)
        self._running: Plugin | None = None
        self._command: click.Command | None = None
        self._command_name = ""

    @cached_property
    def mailbox(self) -> Mailbox:
        """The mailbox of the current folder, for the name that `--as` or the settings give."""
        return self._mailbox_in(None)

    def show(self, text: str, data: object) -> None:
        """Print the result: `text`, or with `--format json`, `data`."""
        self._show(text, data, exact=self._is_third_party)

    def warn(self, text: str) -> None:
        """Print one line to stderr."""
        output.warn(text)

    @property
    def _is_third_party(self) -> bool:
        return bool(self._running and self._running.package)

    def _show(self, text: str, data: object, *, exact: bool) -> None:
        """`exact` is for text that a program may need unchanged, such as a message's body."""
        if self._json:
            output.write_json(data)
        else:
            output.write(text, exact=exact)

    def mailbox_in(self, workspace: str) -> Mailbox:
        """Like `mailbox`, for another workspace than that of the current folder."""
        return self._mailbox_in(workspace)

    def _mailbox_in(self, workspace: str | None) -> Mailbox:
        is_of_folder = workspace is not None and self._agent == PERSON  # As in `init` and `config --set`.
        return Mailbox(
            workspace, None if is_of_folder else self._agent, on_warning=output.warn, _plugins=self._plugins
        )
