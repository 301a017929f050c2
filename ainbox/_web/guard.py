"""Who gets an answer: a browser on this machine that has the token, and no other site's page.

The token is the first step of every path. A cookie would go to each port of the host, so there is none.
"""

from __future__ import annotations

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that a tunnel may end on another.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._root = f"/{token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal_or_redirect(scope) or self._app)(
            {**scope, "root_path": self._root}, receive, with_headers
        )

    def _refusal_or_redirect(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not _LOOPBACK_HOST.fullmatch(host):
            return _refusal("This page answers only to 127.0.0.1 and localhost.")
        if origin != f"http://{host}" and (origin is not None or scope["method"] not in ("GET", "HEAD")):
            return _refusal("This request did not come from the page itself.")
        root = "/".join(scope["path"].split("/")[:2])
        if not secrets.compare_digest(root.encode(errors="replace"), self._root.encode()):
            return _refusal("Open the whole address that `mailbox web` printed. It is new at each start.")
        return RedirectResponse(f"{root}/") if scope["path"] == root else None


def _refusal(text: str) -> Response:
    return PlainTextResponse(f"{text}\n", 403)
