"""The command reference, as the commands' help gives it. The one argument is the file to write."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from ainbox._cli import command_sets, root
from ainbox._plugins.manager import DISABLING_VARIABLE, Plugins, import_target

_INTRODUCTION = """\
# Commands

<!-- Written by ./scripts/write-reference from the commands' help. -->

Every command takes the options of `mailbox` itself, before or after its name.
[Mail](mail.md#output-and-exit-status) has the exit statuses and the JSON.
"""
_COMMON_OPTIONS = ("_as", "_format", "help")


def _sections(ctx: click.Context) -> Iterator[str]:
    command = ctx.command
    if ctx.parent:
        command.params = [parameter for parameter in command.params if parameter.name not in _COMMON_OPTIONS]
    yield f"## {ctx.command_path}\n\n```text\n{ctx.get_help()}\n```\n"
    if isinstance(command, click.Group):
        for name in command.list_commands(ctx):
            if (child := command.get_command(ctx, name)) and not child.hidden:
                yield from _sections(click.Context(child, parent=ctx, info_name=name))


def main() -> None:
    os.environ[DISABLING_VARIABLE] = "all"
    roots = {"mailbox": root.build()}
    roots |= {
        f"mailbox {one.usage}": import_target(one.group) for one in command_sets.offered(Plugins(print))
    }
    contexts = [
        click.Context(command, info_name=name, terminal_width=100, max_content_width=100)
        for name, command in roots.items()
    ]
    sections = [section for context in contexts for section in _sections(context)]
    Path(sys.argv[1]).write_text("\n".join([_INTRODUCTION, *sections]), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
