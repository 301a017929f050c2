"""Calling hooks for `doctor` and `uninstall`, which report a plugin's failure and go on with the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ainbox._core.errors import MailboxError, storage_error
from ainbox._plugins.answers import Answer, checked
from ainbox._plugins.manager import Plugin, Plugins


class PluginCaller(NamedTuple):
    """Runs a plugin's code, and returns its failure instead of raising it."""

    plugins: Plugins
    plugin: Plugin

    def attempt(self, step: Callable[[], object]) -> MailboxError | None:
        with self.plugins.guard(self.plugin):
            try:
                step()
            except MailboxError as error:
                return error
            except OSError as error:
                return storage_error(error)
            return None
        return MailboxError(
            f"The plugin {self.plugin.name!r} ({self.plugin.package}) failed: {self.plugin.fault}",
            "Update or uninstall it.",
        )


def answers(
    plugins: Plugins, hook: str, expected: type[Answer], **arguments: object
) -> Iterator[tuple[PluginCaller, Answer | MailboxError]]:
    """What a plugin gave before it failed still counts."""
    for plugin in plugins.every():
        if hook in (plugin.hooks or ()):
            source = PluginCaller(plugins, plugin)
            yield from ((source, answer) for answer in _answers_of(source, hook, expected, arguments))


def _answers_of(
    source: PluginCaller, hook: str, expected: type[Answer], arguments: dict[str, object]
) -> list[Answer | MailboxError]:
    given: list[Answer | MailboxError] = []

    def collect() -> None:
        answers = (source.plugin.hooks or {})[hook](**arguments)
        given.extend(checked(hook, answers, (expected,), with_fields=False))

    failure = source.attempt(collect)
    return [*given, failure] if failure else given
