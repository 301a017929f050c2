"""One run of the command line: every expected failure becomes one line and an exit status here.

What only completion or a failure needs is imported there, since every command starts here.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

import click

from ainbox._core.errors import MailboxError, UnreachableError, UsageError, storage_error
from ainbox._plugins.hookspecs import CommandSet
from ainbox._plugins.manager import import_target

from . import interrupts, output, root
from .command_sets import being_completed, chosen_after
from .invocation import Invocation

COMPLETION_VARIABLE = "_MAILBOX_COMPLETE"


def run(arguments: list[str]) -> int:
    output.take_over_streams()
    invocation = Invocation()
    try:
        status = _run(arguments, invocation)
        interrupts.hold()
    except (KeyboardInterrupt, click.Abort) as error:
        interrupts.hold()
        from ainbox._core.wait import CancelledError

        failure = CancelledError("Interrupted", "Nothing was lost.")
        if command_set := chosen_after(error, invocation, arguments):
            return _report_in(command_set, failure, arguments)
        return _report(failure, invocation, arguments)
    return status


def _run(arguments: list[str], invocation: Invocation) -> int:
    command = root.build()
    if instruction := os.environ.get(COMPLETION_VARIABLE):
        from click.shell_completion import shell_complete

        command = being_completed(invocation._plugins) or command
        return shell_complete(command, {}, "mailbox", COMPLETION_VARIABLE, instruction)
    context = None
    try:
        with command.make_context("mailbox", list(arguments), obj=invocation) as context:
            command.invoke(context)
    except click.exceptions.Exit as exit_:
        return exit_.exit_code
    except click.Abort:
        raise
    except Exception as error:
        # A line goes to a command set, such as that of runs, only after it has failed as an ordinary command.
        is_unusual = isinstance(error, click.UsageError | root.UnknownCommandError)
        if is_unusual and (command_set := chosen_after(error, invocation, arguments)):
            return _run_set(command_set, arguments, invocation)
        failure = expected_failure(error, invocation, context.invoked_subcommand if context else None)
        if failure is None:
            raise
        return _report(failure, invocation, arguments)
    return 0


def _run_set(command_set: CommandSet, arguments: list[str], invocation: Invocation) -> int:
    invocation._running = invocation._command = None
    try:
        interrupts.release()
        group = import_target(command_set.group)
        with group.make_context(f"mailbox {command_set.usage}", list(arguments), obj=invocation) as context:
            group.invoke(context)
    except click.exceptions.Exit as exit_:
        return exit_.exit_code
    except Exception as error:
        failure = expected_failure(error, invocation)
        if failure is None:
            raise
        return _report_in(command_set, failure, arguments)
    return 0


def _report_in(command_set: CommandSet, failure: MailboxError, arguments: list[str]) -> int:
    interrupts.hold()
    report: Callable[[MailboxError, bool], int] = import_target(command_set.report)
    return report(failure, _asks_for("text", arguments))


def expected_failure(
    error: BaseException, invocation: Invocation, command: str | None = None
) -> MailboxError | None:
    """None for a bug of ours, which keeps its traceback."""
    if isinstance(error, UnreachableError):
        from ainbox._plugins.tools import sandbox_hint

        return UnreachableError(error.message, error.hint + sandbox_hint(invocation._plugins, command))
    if isinstance(error, MailboxError):
        return error
    if isinstance(error, MemoryError):
        error.__traceback__ = error.__context__ = None  # Their frames hold what filled the memory.
        return MailboxError(
            "There is not enough memory",
            "Free some, or do less at once. A send may have been queued, so look before you repeat it.",
        )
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
    """Common mistakes get a hint of their own, which saves the caller a look at the help."""
    if isinstance(error, click.NoSuchOption) and error.option_name == "--json":
        return UsageError(error.message, "Use --format json.")
    message, context = " ".join(error.format_message().split()), error.ctx
    takes_id = context and any("--id" in parameter.opts for parameter in context.command.params)
    if takes_id and (stray := re.search(r"extra argument \(([0-9a-f-]{4,})\)", message)):
        return UsageError(message, f"If that is an id, write `--id {stray[1]}`.")
    return UsageError(message, f"See `{context.command_path if context else 'mailbox'} --help`.")


def _asks_for(format: str, arguments: list[str]) -> bool:
    """A usage error can come before the option is parsed."""
    words = [word.lower() for word in arguments]
    return f"--format={format}" in words or ("--format", format) in pairwise(words)


def _report(failure: MailboxError, invocation: Invocation, arguments: list[str]) -> int:
    interrupts.hold()
    if (invocation._json or _asks_for("json", arguments)) and not isinstance(failure, output.OutputError):
        with suppress(output.OutputError):
            output.write_json(
                {"error": {"code": failure.code, "message": failure.message, "hint": failure.hint}}
            )
            return failure.exit_status
    output.note(f"Error: {failure}")
    return failure.exit_status
