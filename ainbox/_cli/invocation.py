"""What a command is given."""

from __future__ import annotations

from functools import cached_property

from .._api import Mailbox
from .._extend.manager import Plugin, Plugins
from . import output


class Invocation:
    """One run of `mailbox`. A click command receives it with `@click.pass_obj`."""

    def __init__(self) -> None:
        self._agent: str | None = None
        self._json = False
        self._plugins = Plugins(output.warn)
        self._running: Plugin | None = None

    @cached_property
    def mailbox(self) -> Mailbox:
        """The mailbox of the current folder, for the name that `--as` or the settings give."""
        return self._mailbox_in(None)

    def show(self, text: str, data: object) -> None:
        """Print the result: `text`, or with `--format json`, `data`."""
        if self._json:
            output.write_json(data)
        else:
            output.write(text)

    def warn(self, text: str) -> None:
        """Print one line to stderr."""
        output.warn(text)

    def _mailbox_in(self, workspace: str | None) -> Mailbox:
        return Mailbox(workspace, self._agent, on_warning=output.warn, _plugins=self._plugins)
