"""What a setting is: its name, type and default, and how its value is checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, TypeVar, cast

from ainbox._core.errors import InvalidValueError, MailboxError
from ainbox._core.system.text import clip, single_line

from . import config_file, paths

T = TypeVar("T")
_TRUE = ("true", "yes", "on", "1")
_FALSE = ("false", "no", "off", "0")


@dataclass(frozen=True, eq=False)
class Setting(Generic[T]):
    """A setting that `mailbox config` lists, checks and sets. Offer it through `ainbox_settings`.

    `name` is lower-case words joined by `_`; start it with the plugin's name. `type` is `bool`, `int`, `str`,
    `list` (of strings, typed with commas), a `range` of whole numbers, or a function that converts the text,
    and raises a `ValueError` that says what to write instead.

    The value comes from the environment variable `variable`, else from the workspace's config, else from the
    user's, else from `default`. With `user_only`, a workspace's config does not count. Use that for whatever
    a cloned repository must not decide.
    """

    name: str
    type: Callable[[str], T] | range
    default: T
    help: str
    _: KW_ONLY
    variable: str | None = None
    user_only: bool = False
    # A switch that protects mail. It is on if any file says so, and a misspelling of it is an error.
    _protects: bool = field(default=False, repr=False)
    # Its value is never printed.
    _is_secret: bool = field(default=False, repr=False)
    # `config --set` refuses it inside an agent's session.
    _is_for_person: bool = field(default=False, repr=False)
    # Its line in `config`, which may name other settings too. With None, `config` does not list it.
    _line: str | None = field(default="{name}: {value}", repr=False)

    def _parse(self, typed: str | list[str], source: str) -> T:
        what = f"{self.name} from {source}"
        if self.type is list:
            items = (",".join(typed) if isinstance(typed, list) else typed).split(",")
            return cast(T, list(dict.fromkeys(filter(None, map(str.strip, items)))))
        if isinstance(typed, list):
            raise InvalidValueError(f"{what} is a list", "Give it a single value.")
        if self.type is bool:
            return cast(T, parse_bool(typed, what))
        if "\0" in typed:
            raise InvalidValueError(f"{what} has a NUL character", "Remove it.")
        single_line(typed.encode(errors="replace").decode(), what)
        try:
            if isinstance(self.type, range) or self.type is int:
                return cast(T, _whole_number(typed, self.type))
            return self.type(typed)
        except Exception as error:  # It may be a plugin's function.
            hint = error.hint if isinstance(error, MailboxError) else str(error)
            raise InvalidValueError(f"{what} is {clip(typed)!r}", hint) from None

    def _to_store(self, typed: str) -> bool | int | str | list[str]:
        """What `config --set` writes. Text that a function converts is stored as it was typed."""
        value: Any = self._parse(typed, "--set")
        return value if self.type in (bool, int, list) or isinstance(self.type, range) else typed

    def _shown(self, value: object) -> object:
        return "(hidden)" if self._is_secret and value else value

    def _user_file(self) -> str:
        return paths.global_config()

    def _read(self, path: str) -> dict[str, Any]:
        return config_file.read(path)

    def _keys_in(self, config: dict[str, Any]) -> list[str]:
        return [self.name] if self.name in config else []


def parse_bool(typed: str, what: str) -> bool:
    if typed.lower() not in _TRUE + _FALSE:
        raise InvalidValueError(f"{what} is {clip(typed)!r}", "Set it to true or false.")
    return typed.lower() in _TRUE


def as_text(value: object) -> str:
    """A value as a user would type it."""
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def _whole_number(typed: str, allowed: object) -> int:
    number = typed.strip().removesuffix(".0")
    is_number = number.isascii() and number.removeprefix("-").isdigit() and len(number) < 20
    if isinstance(allowed, range) and not (is_number and int(number) in allowed):
        raise ValueError(f"Give a whole number from {allowed[0]} to {allowed[-1]}.")
    if not is_number:
        raise ValueError("Give a whole number.")
    return int(number)
