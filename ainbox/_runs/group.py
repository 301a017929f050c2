"""`mailbox --run RUN`, which imports only the command that runs."""

from __future__ import annotations

import click

from ainbox._cli.empty_values import refuse_empty_values
from ainbox._cli.help import explain
from ainbox._cli.options import with_common_options
from ainbox._cli.root import no_such_command, version_option, write_sections
from ainbox._plugins.manager import import_target

from .call import Call
from .plugin import COMMANDS
from .values import checked_name, checked_text

_HELP = """\
A run is one lead and its teammates on one job, in a SQLite file.

Every command prints one JSON object, with `data` or `error`. Exit status: 1 storage_error,
2 invalid_input, 3 not_found, 4 conflict, 5 timeout, 6 busy, 130 interrupted.
"""


def _set_database(ctx: click.Context, _: click.Parameter, path: str | None) -> None:
    if path is not None:
        checked_text(path, "--db")
        Call.of(ctx).database = path


def _set_run(ctx: click.Context, _: click.Parameter, run: str | None) -> None:
    if run is not None:
        Call.of(ctx).run = checked_name(run, "--run")


def _with_run_options(command: click.Command, *, hidden: bool = True) -> click.Command:
    """They may come before or after a command's name."""
    if not any("--run" in parameter.opts for parameter in command.params):
        command.params += [
            click.Option(
                [flag], metavar=metavar, help=help, hidden=hidden, expose_value=False, callback=callback
            )
            for flag, metavar, help, callback in (
                ("--run", "RUN", "The id of the run.", _set_run),
                (
                    "--db",
                    "PATH",
                    "An absolute path. Default: .mailbox/runs.sqlite3 in the main checkout.",
                    _set_database,
                ),
            )
        ]
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            _with_run_options(subcommand)
    refuse_empty_values(command)
    return with_common_options(command)


class _RunCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if offered := COMMANDS.get(cmd_name):
            command: click.Command = import_target(offered.target)
            command.help = command.help or offered.summary
            return _with_run_options(command)
        if cmd_name == "help":
            return _with_run_options(explain)
        if ctx.resilient_parsing:
            return None
        raise no_such_command(cmd_name, COMMANDS, "mailbox --run RUN --help")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_sections(formatter, COMMANDS.values())


group = _with_run_options(
    _RunCommands("mailbox", help=_HELP, params=[version_option()], no_args_is_help=False), hidden=False
)
