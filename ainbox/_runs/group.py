"""`mailbox --run RUN`, from a shell or from inside another program."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

from ainbox._api import Mailbox, context_of
from ainbox._cli.help import explain
from ainbox._cli.invocation import Invocation
from ainbox._cli.main import expected_failure
from ainbox._cli.options import refuse_empty_values, with_common_options
from ainbox._cli.root import no_such_command, version_option, write_sections
from ainbox._core.errors import InvalidValueError
from ainbox._plugins.manager import import_target

from . import envelope
from .call import Call
from .command_lines import COMMANDS
from .options import checked_name, checked_text

_HELP = """\
A run is one lead and its teammates on one job, in a SQLite file.

Every command prints one JSON object, with `data` or `error`, unless you give --format text.
Exit status: 1 storage_error, 2 invalid_input, 3 not_found, 4 conflict, 5 timeout, 6 busy, 130 interrupted.
"""
_DATABASE_HELP = "An absolute path. Default: .mailbox/runs.sqlite3 in the main checkout."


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
        option = partial(click.Option, hidden=hidden, expose_value=False)
        command.params += [
            option(["--run"], metavar="RUN", help="The id of the run.", callback=_set_run),
            option(["--db"], metavar="PATH", help=_DATABASE_HELP, callback=_set_database),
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


class _CapturingInvocation(Invocation):
    def __init__(self, host: Mailbox) -> None:
        super().__init__()
        self.envelope: dict[str, Any] = {}
        self._host = host

    def show(self, text: str, data: Any) -> None:
        self.envelope = envelope.success(data)

    def warn(self, text: str) -> None:
        context_of(self._host).warn(text)

    def _mailbox_in(self, workspace: str | None) -> Mailbox:
        return self._host


def execute(mailbox: Mailbox, arguments: Sequence[str], body: str = "") -> dict[str, Any]:
    """The envelope of `mailbox ARGUMENTS`, such as `--run R claim`, for failures too. Nothing is printed.

    `body` stands in for stdin, and `--body-file` is refused. Help comes as `data.help`.
    """
    invocation = _CapturingInvocation(mailbox)
    ctx = click.Context(group, info_name="mailbox --run RUN", obj=invocation)
    call = Call.of(ctx)
    call.body, call.deliver = body, invocation.envelope.update
    try:
        if any("\0" in argument for argument in arguments):
            raise InvalidValueError("An argument has a NUL character", "Remove it.")
        with suppress(click.exceptions.Exit), ctx:
            group.parse_args(ctx, list(arguments))
            group.invoke(ctx)
    except Exception as error:
        if (failure := expected_failure(error, invocation)) is None:
            raise
        return envelope.failure(failure)
    return invocation.envelope
