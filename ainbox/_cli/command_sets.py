"""The sets of commands that plugins offer beside the ordinary ones."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import takewhile

import click

from ainbox._plugins.hookspecs import CommandSet
from ainbox._plugins.manager import Plugins, import_target

from .invocation import Invocation


def offered(plugins: Plugins) -> Iterator[CommandSet]:
    return plugins.ask("ainbox_command_sets", (CommandSet,))


def chosen(plugins: Plugins, arguments: list[str], unknown_name: str | None = None) -> CommandSet | None:
    flags = {argument.partition("=")[0] for argument in arguments}
    fitting = (
        one for one in offered(plugins) if flags.intersection(one.options) or unknown_name in one.names
    )
    return next(fitting, None)


def chosen_after(error: BaseException, invocation: Invocation, arguments: list[str]) -> CommandSet | None:
    """The set of a line that failed as an ordinary one, or was interrupted.

    An option that the ordinary command has itself chooses none, nor does text that only looks like an option.
    """
    own = list(_options_of(invocation._command))
    own_flags = {flag for option in own for flag in option.opts}
    taking_a_value = {flag for option in own if not option.is_flag for flag in option.opts}
    words = list(takewhile(lambda word: word != "--", arguments))
    options = [
        word
        for before, word, after in zip(["", *words], words, [*words[1:], "-"], strict=False)
        if word.partition("=")[0] not in own_flags
        # In `--to --run R`, it is the value of --to that is missing: nothing else would explain R.
        if before not in taking_a_value or ("=" not in word and not after.startswith("-"))
    ]
    found = chosen(invocation._plugins, options, getattr(error, "name", None))
    if found and invocation._is_third_party and invocation._command_name not in found.names:
        return None
    return found


def _options_of(command: click.Command | None) -> Iterator[click.Option]:
    if command:
        yield from (option for option in command.params if isinstance(option, click.Option))
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        yield from _options_of(subcommand)


def being_completed(plugins: Plugins) -> click.Command | None:
    command_set = chosen(plugins, os.environ.get("COMP_WORDS", "").split())
    return import_target(command_set.group) if command_set else None
