"""Checking what plugins answer, so that a wrong answer fails its own plugin and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, TypeVar

Answer = TypeVar("Answer")


def checked(
    hook: str, answers: Iterable[Any], expected: tuple[type[Answer], ...], *, with_fields: bool
) -> Iterator[Answer]:
    """The items of `answers`, each of which is one item or many. Raises `TypeError` at a wrong one."""
    for answer in answers:
        for item in [answer] if isinstance(answer, expected) else answer:
            if not isinstance(item, expected):
                raise TypeError(f"{hook} gave {item!r}, not a {' or '.join(k.__name__ for k in expected)}")
            if with_fields:
                _check_fields(hook, item)
            yield item


def _check_fields(hook: str, item: object) -> None:
    """By the annotations of our own classes. A field whose type is not in the table below is trusted."""
    for kind in (kind for kind in type(item).__mro__ if kind.__module__.startswith("ainbox.")):
        for name, annotation in kind.__annotations__.items():
            value, wanted = getattr(item, name, None), str(annotation).removesuffix(" | None")
            is_left_out = value is None and wanted != annotation
            if wanted in _FIELD_TYPES and not is_left_out and not _FIELD_TYPES[wanted](value):
                zone = " with a time zone" if wanted == "datetime" else ""
                raise TypeError(f"{hook}: {kind.__name__}.{name} is {value!r}, not {wanted}{zone}")
            if wanted == "Topic":
                _check_fields(hook, value)


def _are_strings(value: object) -> bool:
    return isinstance(value, tuple | list) and all(isinstance(one, str) for one in value)


def _is_rank(value: object) -> bool:
    from ainbox._core.notices import RANKS  # Every command checks answers, and few have notices.

    return value in RANKS


def _are_schemas(value: object) -> bool:
    schemas = value.values() if isinstance(value, Mapping) else [None]
    return all(isinstance(one, dict) and "type" in one for one in schemas)


_FIELD_TYPES: dict[str, Callable[[Any], bool]] = {
    "str": lambda value: isinstance(value, str),
    "int": lambda value: isinstance(value, int),
    "datetime": lambda value: isinstance(value, datetime) and value.tzinfo is not None,
    "tuple[str, ...]": _are_strings,
    "Sequence[str]": _are_strings,
    "Mapping[str, Schema]": _are_schemas,
    "Rank": _is_rank,
    "Topic": lambda value: type(value).__name__ == "Topic",
}
