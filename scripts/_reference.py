"""The command reference, as the commands' help gives it. The one argument is the file to write."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from ainbox._cli import command_sets, root
from ainbox._plugins.manager import DISABLING_VARIABLE, Plugins, import_target

_INTRODUCTION = """\
# Commands

<!-- Written by ./scripts/write-reference from the commands' help. -->

Every command takes the options of `mailbox` itself, before or after its name.
[Output](output.md) has the exit statuses and the JSON.
"""
_FOR_0_2 = """\
## Kept for AInbox 0.2

These work on all mail. Agents seldom need them, since [`next`](next.md) syncs, prints and archives.
"""
_COMMON_OPTIONS = ("_as", "_format", "help")


def _help(ctx: click.Context) -> str:
    command = ctx.command
    if ctx.parent:
        command.params = [parameter for parameter in command.params if parameter.name not in _COMMON_OPTIONS]
    return ctx.get_help()


def _sections(ctx: click.Context) -> Iterator[str]:
    yield f"### {ctx.command_path}\n\n```text\n{_help(ctx)}\n```\n"
    if isinstance(ctx.command, click.Group):
        yield from _children(ctx, ctx.command.list_commands(ctx))


def _children(ctx: click.Context, names: Iterable[str]) -> Iterator[str]:
    assert isinstance(ctx.command, click.Group)
    for name in names:
        if (child := ctx.command.get_command(ctx, name)) and not child.hidden:
            yield from _sections(click.Context(child, parent=ctx, info_name=name))


def _context(command: click.Command, name: str) -> click.Context:
    return click.Context(command, info_name=name, terminal_width=100, max_content_width=100)


def main() -> None:
    os.environ[DISABLING_VARIABLE] = "all"
    plugins, top = Plugins(print), _context(root.build(), "mailbox")
    rest = [one.name for _, one in plugins.commands() if one.name not in (*root.DAILY, *root.KEPT_FOR_0_2)]
    parts = [_INTRODUCTION, f"```text\n{_help(top)}\n```\n"]
    parts += ["## Every day\n", *_children(top, root.DAILY), "## More\n", *_children(top, rest)]
    parts += [_FOR_0_2, *_children(top, root.KEPT_FOR_0_2)]
    for one in command_sets.offered(plugins):
        parts += [f"## Kept for {one.title}\n"]
        parts += _sections(_context(import_target(one.group), f"mailbox {one.usage}"))
    Path(sys.argv[1]).write_text("\n".join(parts), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
