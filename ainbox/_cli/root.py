"""The `mailbox` group, which imports only the command that runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from ainbox._core.errors import MailboxError, UsageError
from ainbox._core.message.names import nearest
from ainbox._core.system.text import clip
from ainbox._plugins.hookspecs import Command, Companion
from ainbox._plugins.manager import Plugin, Plugins, import_target
from ainbox._version import __version__

from . import interrupts
from .command_sets import write_overview
from .invocation import Invocation
from .options import refuse_empty_values, show_help, with_common_options

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_LAST_SECTION = "Setup"


class UnknownCommandError(UsageError):
    name = ""


def no_such_command(name: str, offered: Iterable[str], listing: str) -> UnknownCommandError:
    similar = " or ".join(f"`{one}`" for one in nearest(name, offered))
    hint = f"Did you mean {similar}?" if similar else f"`{listing}` lists them."
    error = UnknownCommandError(f"There is no command {clip(name)!r}", hint)
    error.name = name
    return error


def write_sections(formatter: click.HelpFormatter, commands: Iterable[Command]) -> None:
    sections: dict[str, list[list[Command]]] = {}
    for command in commands:
        rows = sections.setdefault(command.section, [])
        if isinstance(command, Companion):
            rows[-1].append(command)
        else:
            rows.append([command])
    for title in sorted(sections, key=lambda title: title == _LAST_SECTION):
        with formatter.section(title):
            width = max(len(first.name) for first, *_ in sections[title])
            for first, *companions in sections[title]:
                formatter.write_dl([(first.name.ljust(width), first.summary)])
                if companions:  # click would wrap these at their hyphens.
                    formatter.write(f"    {', '.join(companion.name for companion in companions)}\n")


def _plugins(ctx: click.Context) -> Plugins:
    return ctx.ensure_object(Invocation)._plugins


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [command.name for _, command in _plugins(ctx).commands()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        plugins = _plugins(ctx)
        offered = []
        for plugin, command in plugins.commands():
            if command.name == cmd_name:
                invocation = ctx.ensure_object(Invocation)
                invocation._running, invocation._command_name = plugin, cmd_name
                invocation._command = _load(plugins, plugin, command)
                interrupts.release()
                return invocation._command
            offered.append(command.name)
        if ctx.resilient_parsing:
            return None
        raise no_such_command(cmd_name, offered, "mailbox help")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_sections(formatter, (command for _, command in _plugins(ctx).commands()))
        write_overview(formatter, _plugins(ctx))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem  # Only completion pays for loading it.

        commands = [command for _, command in _plugins(ctx).commands() if command.name.startswith(incomplete)]
        items = [CompletionItem(command.name, help=command.summary) for command in commands]
        return items + click.Command.shell_complete(self, ctx, incomplete)


def _load(plugins: Plugins, plugin: Plugin, command: Command) -> click.Command:
    with plugins.guard(plugin):
        loaded = import_target(command.target)
        if not isinstance(loaded, click.Command):
            raise TypeError(f"{command.target} is not a click command")
        loaded.help = loaded.help or command.summary
        if plugin.package is None:
            refuse_empty_values(loaded)
        return with_common_options(loaded)
    raise MailboxError(f"The command {command.name!r} cannot be loaded", "`mailbox plugins` shows why.")


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        ctx.ensure_object(Invocation).show(f"mailbox {__version__} (AInbox)", {"version": __version__})
        ctx.exit()


@click.pass_context
def _without_command(ctx: click.Context) -> None:
    if ctx.invoked_subcommand is None:
        show_help(ctx)


def version_option() -> click.Option:
    return click.Option(
        ["--version"], is_flag=True, help="Show the version.", expose_value=False, callback=_show_version
    )


def build() -> click.Command:
    root = Root(
        "mailbox",
        help="A mailbox for coding agents. `next` prints what needs you, and `reply` answers it. "
        "Messages are markdown files; there is no server.",
        epilog="`mailbox help COMMAND` explains a command.",
        params=[version_option()],
        callback=_without_command,
        invoke_without_command=True,
    )
    return with_common_options(root)
