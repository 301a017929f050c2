"""The options that every command takes, before or after its name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from ainbox._core.system import clock
from ainbox._core.system.text import inert_lines

from .invocation import Invocation

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _invocation(ctx: click.Context) -> Invocation:
    return ctx.find_root().ensure_object(Invocation)


def _set_agent(ctx: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        _invocation(ctx)._agent = name


def _set_format(ctx: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        _invocation(ctx)._json = name == "json"


def _show_help(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        show_help(ctx)
        ctx.exit()


def show_help(ctx: click.Context) -> None:
    text = ctx.get_help()
    _invocation(ctx).show(inert_lines(text), {"help": text})


def with_common_options(command: click.Command) -> click.Command:
    """A flag that the command defines itself stays its own."""
    taken = {flag for parameter in command.params for flag in parameter.opts}
    common = [
        click.Option(
            ["--as", "_as"],
            metavar="NAME",
            help="Act as this agent.",
            expose_value=False,
            callback=_set_agent,
        ),
        click.Option(
            ["--format", "_format"],
            type=click.Choice(["text", "json"], case_sensitive=False),
            help="How to print the result.",
            expose_value=False,
            is_eager=True,
            callback=_set_format,
        ),
        # click's own help option looks for translations on every run, which takes milliseconds.
        click.Option(
            ["--help", *({"-h"} - taken)],
            is_flag=True,
            help="Show this help.",
            expose_value=False,
            callback=_show_help,
        ),
    ]
    command.params += [option for option in common if option.opts[0] not in taken]
    command.add_help_option = False
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            with_common_options(subcommand)
    return command


def seconds(typed: str | float) -> float:
    """A number, or a duration such as `2m`. click reports the `ValueError` of anything else."""
    try:
        return float(typed)
    except ValueError:
        if (duration := clock.parse_duration(str(typed))) is None:
            raise ValueError(f"{typed!r} is neither seconds nor a duration such as 2m") from None
        return duration


def timeout_option(
    help: str, default: float | None = None, *, also: Sequence[str] = ()
) -> Callable[[_Function], _Function]:
    return click.option(
        *also,
        "--timeout",
        "--timeout-seconds",
        "timeout",
        type=seconds,
        default=default,
        metavar="SECONDS",
        help=help,
    )
