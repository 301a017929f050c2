"""The exchange in a shared folder."""

from __future__ import annotations

from .._core.exchange import Exchange, ExchangeRequest
from .._core.settings import is_url
from .._extend.hookspecs import hookimpl


@hookimpl
def ainbox_open_exchange(request: ExchangeRequest) -> Exchange | None:
    if is_url(request.location):
        return None
    from .folder import FolderExchange

    return FolderExchange(request)
