"""The exchange in a shared folder."""

from __future__ import annotations

from ainbox._core.config.settings import is_url
from ainbox._core.exchange.interface import Exchange, ExchangeRequest
from ainbox._plugins.hookspecs import hookimpl

from .exchange import FolderExchange


@hookimpl
def ainbox_open_exchange(request: ExchangeRequest) -> Exchange | None:
    return None if is_url(request.location) else FolderExchange(request)
