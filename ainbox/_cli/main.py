"""One run of the command line: every expected failure becomes one line and an exit status here."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

import click

from .._core.errors import MailboxError, UnreachableError, UsageError, storage_error
from .._extend.hookspecs import CommandSet
from .._extend.manager import import_target
from . import output, root
from .invocation import Invocation

COMPLETION_VARIABLE = "_MAILBOX_COMPLETE"


class Interrupted(MailboxError):
    code = "interrupted"
    exit_status = 130


def run(arguments: list[str]) -> int:
    output.use_utf8()
    command = root.build()
    invocation = Invocation()
    if instruction := os.environ.get(COMPLETION_VARIABLE):
        from click.shell_completion import shell_complete

        from .command_sets import being_completed

        command = being_completed(invocation._plugins) or command
        return shell_complete(command, {}, "mailbox", COMPLETION_VARIABLE, instruction)
    context = None
    try:
        with command.make_context("mailbox", list(arguments), obj=invocation) as context:
            command.invoke(context)
    except click.exceptions.Exit as exit_:
        return exit_.exit_code
    except (Exception, KeyboardInterrupt) as error:
        # Only a line that cannot be an ordinary one is offered to the command sets, so those pay nothing.
        if isinstance(error, click.UsageError | root.UnknownCommandError):
            from .command_sets import chosen_after

            if command_set := chosen_after(error, invocation._plugins, arguments):
                return _run_set(command_set, arguments, invocation)
        failure = expected_failure(error, invocation, context.invoked_subcommand if context else None)
        if failure is None:
            raise
        _report(failure, as_json=invocation._json or _asks_for_json(arguments))
        return failure.exit_status
    return 0


def _run_set(command_set: CommandSet, arguments: list[str], invocation: Invocation) -> int:
    report: Callable[[MailboxError], int] = import_target(command_set.report)
    try:
        group = import_target(command_set.group)
        with group.make_context(f"mailbox {command_set.usage}", list(arguments), obj=invocation) as context:
            group.invoke(context)
    except click.exceptions.Exit as exit_:
        return exit_.exit_code
    except (Exception, KeyboardInterrupt) as error:
        failure = expected_failure(error, invocation)
        if failure is None:
            raise
        return report(failure)
    return 0


def expected_failure(
    error: BaseException, invocation: Invocation, command: str | None = None
) -> MailboxError | None:
    """None for a bug of ours, which keeps its traceback."""
    if isinstance(error, UnreachableError):
        from .._extend.tools import way_round

        return UnreachableError(error.message, error.hint + way_round(invocation._plugins, command))
    if isinstance(error, MailboxError):
        return error
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return Interrupted("Interrupted", "Nothing was lost.")
    if isinstance(error, click.UsageError):
        return _misuse(error)
    if isinstance(error, click.ClickException):
        return MailboxError(error.format_message())
    if isinstance(error, BrokenPipeError):
        return output.lost_output(error)
    if isinstance(error, OSError):
        return storage_error(error)
    if (plugin := invocation._running) and plugin.package:
        return MailboxError(
            f"The plugin {plugin.name!r} ({plugin.package}) failed: {type(error).__name__}: {error}",
            "Update or uninstall it.",
        )
    return None


def _misuse(error: click.UsageError) -> UsageError:
    """The commonest guesses get their remedy at once, which saves a call for the help."""
    if isinstance(error, click.NoSuchOption) and error.option_name == "--json":
        return UsageError(error.message, "Use --format json.")
    message, context = " ".join(error.format_message().split()), error.ctx
    takes_id = context and any("--id" in parameter.opts for parameter in context.command.params)
    if takes_id and (stray := re.search(r"extra argument \(([0-9a-f-]{4,})\)", message)):
        return UsageError(message, f"If that is an id, write `--id {stray[1]}`.")
    return UsageError(message, f"See `{context.command_path if context else 'mailbox'} --help`.")


def _asks_for_json(arguments: list[str]) -> bool:
    """A usage error can come before the option is parsed."""
    words = [word.lower() for word in arguments]
    return "--format=json" in words or ("--format", "json") in pairwise(words)


def _report(failure: MailboxError, *, as_json: bool) -> None:
    if as_json and not isinstance(failure, output.OutputError):
        with suppress(output.OutputError):
            output.write_json(
                {"error": {"code": failure.code, "message": failure.message, "hint": failure.hint}}
            )
            return
    output.note(f"Error: {failure}")
