"""`send --batch`: one JSON object a line. Every line is checked, and then all are queued or none."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from ainbox._api import Mailbox, context_of
from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, InvalidValueError
from ainbox._core.exchange import presence
from ainbox._core.mail import encrypt, routing, send
from ainbox._core.mail.compose import Letter, check_size, compose
from ainbox._core.mail.send import SendKey
from ainbox._core.message.header import folded_key
from ainbox._core.message.model import Message
from ainbox._core.message.names import nearest
from ainbox._core.system.text import clip

_CAUSES_SHOWN = 10
_MOST_LINES = 100_000
_TEXTS = ("subject", "body", "correlation_id", "expires_at", "in_reply_to", "send_key")
_KEYS = ("to", *_TEXTS, "fields", "encrypt", "urgent")


class Faults:
    """What is wrong, by line number."""

    def __init__(self) -> None:
        self._errors: dict[int, InvalidValueError | ConflictError] = {}

    @contextmanager
    def of_line(self, number: int) -> Iterator[None]:
        try:
            yield
        except (InvalidValueError, ConflictError) as error:
            self._errors[number] = type(error)(error.message, error.hint)  # Its frames hold the line.

    def raise_any(self) -> None:
        if not self._errors:
            return
        by_cause: dict[str, list[str]] = {}
        for number, error in self._errors.items():
            by_cause.setdefault(str(error), []).append(str(number))
        causes = list(by_cause.items())
        named = [f"Line{'s' * (len(numbers) > 1)} {', '.join(numbers)}: {cause}" for cause, numbers in causes]
        if rest := [number for _, numbers in causes[_CAUSES_SHOWN:] for number in numbers]:
            named[_CAUSES_SHOWN:] = [f"Also bad: {', '.join(rest)}."]
        only_conflicts = all(isinstance(error, ConflictError) for error in self._errors.values())
        raise (ConflictError if only_conflicts else InvalidValueError)(
            f"Nothing was sent. {' '.join(named)}", "Mend the batch (one JSON object a line) and repeat."
        )


def queue_batch(mailbox: Mailbox, text: str, defaults: dict[str, Any]) -> list[Message]:
    """`defaults` hold for each line that sets no other value, and may ask for `strict`."""
    context = context_of(mailbox)
    presence.announce(context)
    checker = _Checker(context, cache(mailbox._audience), defaults)
    if sum(1 for _ in _numbered_lines(text)) > _MOST_LINES:
        raise InvalidValueError(f"The batch has more than {_MOST_LINES:,} lines", "Split it.")
    if _is_one_array(text):
        raise InvalidValueError(
            "The batch is one JSON array", "Give one object a line instead, as `jq -c '.[]'` writes them."
        )
    faults = Faults()
    requests = []
    for position, (number, line) in enumerate(_numbered_lines(text), 1):
        with faults.of_line(number):
            requests.append(checker.request(line, number, position))
    faults.raise_any()
    _check(context, (pair for letter, _ in requests for pair in _addressees(letter)), strict=False)
    return send.queue_all(context, requests) if requests else []


def _addressees(letter: Letter) -> Iterator[tuple[str, str]]:
    return zip(letter.to, letter.destinations, strict=True)


def _check(context: Context, addressees: Iterable[tuple[str, str]], *, strict: bool) -> None:
    distinct = dict.fromkeys(addressees)
    presence.check_recipients(context, [to for to, _ in distinct], [at for _, at in distinct], strict=strict)


def _numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, one at a time, so that the text is not held twice."""
    for number, match in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", text), 1):
        if (line := match[1]).strip():
            yield number, line


class _Checker:
    def __init__(
        self, context: Context, audience: Callable[[str], list[str]], defaults: dict[str, Any]
    ) -> None:
        self._context = context
        self._audience = audience
        self._defaults = {key: value for key, value in defaults.items() if value is not None}
        self._strict = self._defaults.pop("strict", False)
        self._batch_key = self._defaults.pop("send_key", None)
        self._checked: set[tuple[str, str]] = set()
        self._line_of_key: dict[str, int] = {}
        if self._batch_key is not None:
            SendKey(context, self._batch_key)

    def request(self, line: str, number: int, position: int) -> tuple[Letter, str | None]:
        arguments = {**self._defaults, **_parse_line(line)}
        if missing := [key for key in ("to", "subject") if key not in arguments]:
            raise InvalidValueError(f"It has no {' and no '.join(f'`{key}`' for key in missing)}")
        key = arguments.pop("send_key", self._batch_key and f"{self._batch_key}#{position}")
        arguments["encrypt"] = arguments.get("encrypt") or self._defaults.get("encrypt", False)
        letter = routing.aimed(self._context, compose(**arguments, audience_of=self._audience))
        check_size(letter, self._context.agent)
        if self._strict:
            self._require_known(letter)
        encrypt.check_sealable(self._context, letter)
        if key is not None:
            if (first := self._line_of_key.setdefault(key, number)) != number:
                raise InvalidValueError(f"Its send key is also that of line {first}")
            SendKey(self._context, key).first_send(letter)
        return letter, key

    def _require_known(self, letter: Letter) -> None:
        unchecked = [pair for pair in _addressees(letter) if pair not in self._checked]
        _check(self._context, unchecked, strict=True)
        self._checked.update(unchecked)


def _parse_line(line: str) -> dict[str, Any]:
    """The keys that are set. A number is taken as it was typed, since every value is text."""
    try:
        given = json.loads(line, object_pairs_hook=_without_repeats, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InvalidValueError(
            f"Not JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        ) from None
    except RecursionError:
        raise InvalidValueError("Nested too deeply") from None
    if not isinstance(given, dict):
        raise InvalidValueError("Not a JSON object")
    folded = _without_repeats([(folded_key(key.strip()), value) for key, value in given.items()])
    for key, value in folded.items():
        _check_value(key, value)
    return {key: value for key, value in folded.items() if value is not None}


def _is_one_array(text: str) -> bool:
    try:
        return text.lstrip().startswith("[") and isinstance(json.loads(text), list)
    except (ValueError, RecursionError):
        return False


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise InvalidValueError(f"The key {clip(key)!r} appears twice, with different values")
        found[key] = value
    return found


def _check_value(key: str, value: object) -> None:
    if key not in _KEYS:
        raise InvalidValueError(
            f"Unknown key {clip(key)!r}", f"Try {' or '.join(nearest(key, _KEYS)) or ', '.join(_KEYS)}."
        )
    if key == "to":
        fits, wanted = _all_text(value if isinstance(value, list) else [value]), "a name or a list of names"
    elif key == "fields":
        fits, wanted = isinstance(value, dict) and _all_text([*value.values()]), "an object of strings"
    elif key in ("encrypt", "urgent"):
        fits, wanted = isinstance(value, bool), "true or false"
    else:
        fits, wanted = isinstance(value, str), "a string"
    if not fits and value is not None:
        raise InvalidValueError(f"`{key}` is not {wanted}")
    if key == "expires_at" and value == "":
        raise InvalidValueError("`expires_at` is empty", "Give a time or a duration, or leave the key out.")


def _all_text(values: list[object]) -> bool:
    return all(isinstance(value, str) for value in values)
