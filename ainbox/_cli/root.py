"""The `mailbox` group, which imports only the command that runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from ainbox._core.errors import MailboxError, UsageError
from ainbox._core.message.names import nearest
from ainbox._core.system.text import clip
from ainbox._plugins.hookspecs import Command
from ainbox._plugins.manager import Plugin, Plugins, import_target
from ainbox._version import __version__

from . import command_sets, interrupts
from .invocation import Invocation
from .options import refuse_empty_values, show_help, with_common_options

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

DAILY = (
    "next",
    "reply",
    "send",
    "ask",
    "task",
    "reserve",
    "release",
    "teammate",
    "status",
    "tell",
    "init",
    "doctor",
)
"""The commands that the help puts first. Of the other built-in ones, it gives only the names."""
KEPT_FOR_0_2 = ("list", "read", "archive", "sync")
"""`next` does the work of these."""


class UnknownCommandError(UsageError):
    name = ""


def no_such_command(name: str, offered: Iterable[str], listing: str) -> UnknownCommandError:
    similar = " or ".join(f"`{one}`" for one in nearest(name, offered))
    hint = f"Did you mean {similar}?" if similar else f"`{listing}` lists them."
    error = UnknownCommandError(f"There is no command {clip(name)!r}", hint)
    error.name = name
    return error


def _by_section(commands: Iterable[Command]) -> dict[str, list[Command]]:
    sections: dict[str, list[Command]] = {}
    for command in commands:
        sections.setdefault(command.section, []).append(command)
    return sections


def write_sections(formatter: click.HelpFormatter, commands: Iterable[Command]) -> None:
    for title, members in _by_section(commands).items():
        with formatter.section(title):
            formatter.write_dl([(command.name, command.summary) for command in members])


def _write_names(formatter: click.HelpFormatter, title: str, rows: dict[str, str]) -> None:
    width = max(map(len, rows), default=0)
    with formatter.section(title):
        for label, names in rows.items():
            start = f"  {label:{width}}  "
            # click would also wrap a name at its hyphen.
            lines = click.wrap_text(names.replace("-", "\0"), formatter.width, start, " " * len(start))
            formatter.write(lines.replace("\0", "-") + "\n")


def _write_overview(formatter: click.HelpFormatter, plugins: Plugins) -> None:
    listed = list(plugins.commands())
    built_in = {command.name: command for plugin, command in listed if plugin.package is None}
    with formatter.section("Every day"):
        formatter.write_dl([(name, built_in[name].summary) for name in DAILY if name in built_in])
    rest = _by_section(one for name, one in built_in.items() if name not in (*DAILY, *KEPT_FOR_0_2))
    names = {title: " ".join(one.name for one in members) for title, members in rest.items()}
    _write_names(formatter, "More", names)
    write_sections(formatter, (command for plugin, command in listed if plugin.package is not None))
    older = {"AInbox 0.2": " ".join(KEPT_FOR_0_2)}
    for one in command_sets.offered(plugins):
        older[one.title] = f"With {one.usage}: {' '.join(one.names)}"
    _write_names(formatter, "Kept for older tools", older)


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
        _write_overview(formatter, _plugins(ctx))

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
