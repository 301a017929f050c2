"""Checked options. Names are taken exactly as given, since `agent-mailbox` stored them that way."""

from __future__ import annotations

from collections.abc import Callable

import click

from ainbox._cli.bodies import Decorated
from ainbox._core.errors import InvalidValueError
from ainbox._core.system.text import clip, inert_line, valid_unicode


def checked_text(value: str, option: str) -> str:
    if not value.strip():
        raise InvalidValueError(f"{option} is empty", "Give it a value; is a shell variable not set?")
    return valid_unicode(value, f"value of {option}")


def checked_name(value: str, option: str) -> str:
    value = checked_text(value, option)
    if inert_line(value) != value:
        raise InvalidValueError(
            f"{option} {clip(value)!r} has a line break or control character", "Keep it to one plain line."
        )
    return value


def text_option(
    flag: str,
    metavar: str,
    help: str,
    *,
    required: bool = True,
    multiple: bool = False,
    check: Callable[[str, str], str] = checked_text,
) -> Callable[[Decorated], Decorated]:
    def callback(_: click.Context, __: click.Parameter, value: str | tuple[str, ...] | None) -> object:
        if isinstance(value, tuple):
            return [check(one, flag) for one in value]
        return None if value is None else check(value, flag)

    return click.option(
        flag, metavar=metavar, help=help, required=required, multiple=multiple, callback=callback
    )


def name_option(flag: str, help: str, *, required: bool = True) -> Callable[[Decorated], Decorated]:
    return text_option(flag, "AGENT", help, required=required, check=checked_name)


send_key_option = text_option("--send-key", "KEY", "Yours to choose. A repeat with it sends nothing new.")
