"""Registers the exchange at nats:// and tls:// locations, and its checks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .._extend.hookspecs import hookimpl

if TYPE_CHECKING:
    from .._api import Mailbox
    from .._core.exchange import Exchange, ExchangeRequest
    from .._core.upkeep import Finding


@hookimpl
def ainbox_open_exchange(request: ExchangeRequest) -> Exchange | None:
    if not request.location.lower().startswith(("nats://", "tls://")):
        return None
    from .exchange import NatsExchange

    return NatsExchange(request)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from .._api import session_of
    from . import checks

    yield from checks.findings(session_of(mailbox))
