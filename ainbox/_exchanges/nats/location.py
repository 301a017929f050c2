"""`nats://HOST[:PORT][,HOST...]/TEAM`, and how a name is spelled on the server."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.names import safe_name

_DEFAULT_PORT = 4222
_SERVER = re.compile(r"(\[[0-9a-f:.]+\]|[a-z0-9_][a-z0-9_.-]*)(?::([0-9]{1,5}))?")
_TEAM = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_FORM = "Write it as nats://HOST:PORT/TEAM, or with tls://; separate several hosts with commas."


class Location(NamedTuple):
    servers: tuple[str, ...]
    """Each as `scheme://host:port`."""
    team: str

    def __str__(self) -> str:
        return (
            f"{self.scheme}://{','.join(server.partition('://')[2] for server in self.servers)}/{self.team}"
        )

    @property
    def scheme(self) -> str:
        return self.servers[0].partition(":")[0]


def parse_location(url: str) -> Location:
    """No error quotes the URL, since a mistyped one may hold a password anywhere."""
    servers, team = _split(url)
    if not team:
        raise InvalidValueError("The exchange's URL names no team", _FORM)
    if not _TEAM.fullmatch(team):
        raise InvalidValueError(
            "The team in the exchange's URL is not usable", "Use up to 64 of a-z, 0-9, - and _."
        )
    return Location(servers, team)


def servers_in(url: str) -> tuple[str, ...]:
    return _split(url)[0]


def _split(url: str) -> tuple[tuple[str, ...], str]:
    scheme, _, rest = url.strip().lower().partition("://")
    hosts, _, team = rest.replace(f"{scheme}://", "").partition("/")
    servers = []
    for host in hosts.split(","):
        match = _SERVER.fullmatch(host.strip())
        port = int(match[2] or _DEFAULT_PORT) if match else 0
        if scheme not in ("nats", "tls") or not match or not 0 < port < 2**16:
            raise InvalidValueError("The URL of the NATS server has no usable host and port", _FORM)
        servers.append(f"{scheme}://{match[1]}:{port}")
    return tuple(dict.fromkeys(servers)), team.removesuffix("/")


def token(name: str) -> str:
    """`name`, encoded for a subject, a key or a consumer's name. It is stored, so it must never change."""
    return safe_name(name).replace("%", "=").replace("~", "==")


def name_in(token: str) -> str:
    """The reverse, for a name that was short enough to be spelled out."""
    return unquote(token.replace("=", "%"))
