"""The options that every command takes, before or after its name, and checks of their values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from ainbox._core.errors import InvalidValueError
from ainbox._core.system import clock
from ainbox._core.system.text import inert_lines

from .invocation import Invocation

_Function = TypeVar("_Function", bound=Callable[..., Any])
_MAY_BE_EMPTY = {
    *("--body", "--subject", "--description", "--reason"),
    "create-motion --scope",  # It means `cluster`.
    *("send --correlation-id", "ask --correlation-id"),  # It names no thread, as when it is left out.
    "watch --exec",
    "search words",
    "help names",
}


def _invocation(ctx: click.Context) -> Invocation:
    return ctx.find_root().ensure_object(Invocation)


def _set_agent(ctx: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        _invocation(ctx)._agent = name


def _set_format(ctx: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None:
        _invocation(ctx)._json = name == "json"
        _invocation(ctx)._asks_for_text = name == "text"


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
        # click's own would ignore --format json.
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


class _NotEmpty(click.types.StringParamType):
    """A blank value is most often a shell variable that is not set, and must not mean "the default"."""

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> str:
        text: str = super().convert(value, param, ctx)
        if param and ctx and not text.strip():
            flag = param.opts[0]
            if _MAY_BE_EMPTY.isdisjoint((flag, f"{ctx.info_name} {flag}")):
                name = flag if isinstance(param, click.Option) else f"An argument of `{ctx.info_name}`"
                raise InvalidValueError(f"{name} is empty", "Give it a value; is a shell variable not set?")
        return text


def refuse_empty_values(command: click.Command) -> None:
    for parameter in command.params:
        # `Mailbox` checks --as. By then it is known whether the line is a run's, which reports it otherwise.
        if parameter.type is click.STRING and "--as" not in parameter.opts:
            parameter.type = _NotEmpty()
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            refuse_empty_values(subcommand)
