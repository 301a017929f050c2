"""An empty or blank value is most often a shell variable that is not set, and must not mean "the default".

Every text option and argument of a built-in command refuses one, except those listed here.
"""

from __future__ import annotations

import click

from ainbox._core.errors import InvalidValueError

_MAY_BE_EMPTY = {
    *("--body", "--subject", "--description", "--reason"),
    "create-motion --scope",  # It means `cluster`.
    *("send --correlation-id", "ask --correlation-id"),  # It names no thread, as when it is left out.
    "watch --exec",
    "search words",
    "help names",
}


class _NotEmpty(click.types.StringParamType):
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
