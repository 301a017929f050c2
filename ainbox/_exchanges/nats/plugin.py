"""Registers the exchange at nats:// and tls:// locations, and its checks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ainbox._api import Mailbox, context_of
from ainbox._core.config.setting_type import Setting
from ainbox._core.exchange.interface import Exchange, ExchangeRequest
from ainbox._plugins.checks import Finding
from ainbox._plugins.hookspecs import hookimpl

from .settings import SETTINGS


@hookimpl
def ainbox_open_exchange(request: ExchangeRequest) -> Exchange | None:
    if not request.location.lower().startswith(("nats://", "tls://")):
        return None
    from .exchange import NatsExchange

    return NatsExchange(request)


@hookimpl
def ainbox_checks(mailbox: Mailbox) -> Iterator[Finding]:
    from . import checks

    yield from checks.findings(context_of(mailbox))


@hookimpl
def ainbox_settings() -> Iterable[Setting[Any]]:
    return SETTINGS
