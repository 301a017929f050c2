"""How long to wait, spelled the same way in every command."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from ainbox._core.system import clock

_Function = TypeVar("_Function", bound=Callable[..., Any])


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
