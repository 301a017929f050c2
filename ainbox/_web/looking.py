"""Looking without touching.

Other readers finish what is due, such as storing a ballot's outcome and mailing it. They also cope with an
exchange that they cannot write to, so the page looks through one.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, cast

from ainbox._core.context import Context
from ainbox._core.errors import UnreachableError
from ainbox._core.exchange.interface import Exchange

_WRITING = ("publish", "adopt", "put", "delete", "write", "check_writable")


class _ReadOnly:
    def __init__(self, inner: object) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        found = _refuse if name in _WRITING else getattr(self._inner, name)
        return _ReadOnly(found) if name == "mirror" and found else found


def _refuse(*_: object, **__: object) -> NoReturn:
    raise UnreachableError("The dashboard only looks", "An agent's next command will do it.")


@contextmanager
def only_looking(context: Context) -> Iterator[None]:
    exchange = context.exchange
    context.exchange = cast(Exchange, _ReadOnly(exchange))
    try:
        yield
    finally:
        context.exchange = exchange
