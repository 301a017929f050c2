"""Our login and whom we trust: from variables and the user's own settings, never from a project's."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from ainbox._core.config import config_file, paths
from ainbox._core.config.settings import Setting, split_login
from ainbox._core.errors import InvalidValueError, Malformed, describe
from ainbox._core.exchange.interface import ExchangeRequest
from ainbox._core.system import files, text

from . import location
from .location import Location

_LONGEST_FILE = 64 * 1024
_MOST_REPLICAS = 5
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}
_LEAST_MAX_BYTES = 2**20


@dataclass(frozen=True, kw_only=True)
class Login:
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    seed: str = field(default="", repr=False)
    jwt: str = field(default="", repr=False)


@dataclass(frozen=True, kw_only=True)
class Access:
    servers: tuple[str, ...]
    team: str
    login: Login = field(default_factory=Login)
    authority: str = ""
    certificate: str = ""
    key: str = ""
    is_withheld: bool = False
    """The user has not vouched for these servers, so they get no login and no certificate."""


def access_to(place: Location, request: ExchangeRequest) -> Access:
    access = Access(servers=place.servers, team=place.team)
    if place.scheme == "tls":
        access = replace(access, authority=path_in("nats_ca"))
    if request.from_project and not set(place.servers) <= _vouched_for():
        return replace(access, is_withheld=True)
    if place.scheme == "tls":
        access = replace(access, certificate=path_in("nats_cert"), key=path_in("nats_key"))
    return replace(access, login=_in_url(request.login) or _in_variables() or _in_file() or Login())


def replicas() -> int | None:
    if (chosen := _setting("nats_replicas")) is None:
        return None
    if chosen.value not in map(str, range(1, _MOST_REPLICAS + 1)):
        raise InvalidValueError(
            f"nats_replicas from {chosen.source} is {text.clip(chosen.value)!r}",
            f"Give a number from 1 to {_MOST_REPLICAS}: 3 for three servers.",
        )
    return int(chosen.value)


def max_bytes() -> int | None:
    """For each of a team's two streams. The units are those of a server's own configuration."""
    if (chosen := _setting("nats_max_bytes")) is None:
        return None
    match = re.fullmatch(r"([0-9]{1,15}) ?(?:([kmg])i?b)?", chosen.value.lower())
    size = int(match[1]) * _UNITS[match[2] or ""] if match else 0
    if not _LEAST_MAX_BYTES <= size < 2**63:
        raise InvalidValueError(
            f"nats_max_bytes from {chosen.source} is {text.clip(chosen.value)!r}",
            "Give a size of 1MB or more, such as 256MB or 2GB.",
        )
    return size


def path_in(key: str) -> str:
    """A relative path starts in `~/.mailbox`, so that it never finds a project's file."""
    chosen = _setting(key)
    return os.path.join(paths.global_folder(), os.path.expanduser(chosen.value)) if chosen else ""


def _setting(key: str) -> Setting | None:
    variable = f"MAILBOX_{key.upper()}"
    if value := os.environ.get(variable, "").strip():
        return Setting(value, variable)
    path = paths.global_config()
    stored = config_file.read(path).get(key)
    if isinstance(stored, list) and all(isinstance(item, str) for item in stored):
        stored = ",".join(stored)
    if stored and not isinstance(stored, str):
        raise InvalidValueError(f"{key} in {path} is a mapping", "Give it a single value.")
    return Setting(stored, path) if stored else None


def _vouched_for() -> set[str]:
    listed = _setting("nats_servers")
    urls = listed.value.replace(",", " ").split() if listed else []
    servers: set[str] = set()
    for url in urls:
        try:
            servers.update(location.servers_in(split_login(url)[0]))
        except InvalidValueError:
            raise InvalidValueError(
                "nats_servers has an entry that is no server's URL", "Write each as tls://HOST:PORT."
            ) from None
    own = config_file.read(paths.global_config()).get("shared_mailbox_path")
    if isinstance(own, str) and own.lower().startswith(("nats://", "tls://")):
        servers.update(location.servers_in(split_login(own)[0]))
    return servers


def _in_url(login: str) -> Login | None:
    if "://" in login:
        raise InvalidValueError("The exchange's URL has several logins", "Give one, before the first host.")
    user, colon, password = login.partition(":")
    if colon:
        return Login(user=unquote(user), password=unquote(password))
    return Login(token=unquote(login)) if login else None


def _in_variables() -> Login | None:
    user, password, token = (
        os.environ.get(f"MAILBOX_NATS_{name}", "") for name in ("USER", "PASSWORD", "TOKEN")
    )
    if bool(user) != bool(password):
        raise InvalidValueError("MAILBOX_NATS_USER and MAILBOX_NATS_PASSWORD go together", "Set both.")
    return Login(user=user, password=password, token=token) if user or token else None


def _in_file() -> Login | None:
    if not (path := path_in("nats_credentials")):
        return None
    hint = "Name a .creds file, an NKey seed's, or one with `user:` and `password:` lines or a `token:` line."
    try:
        with files.open_regular(path) as stream:
            login = _parsed(text.read_limited(stream, _LONGEST_FILE, "it is too long"))
    except OSError as error:
        # Without the path: a setting that names no file may be the secret itself.
        cause = describe(OSError(error.errno, error.strerror))
        raise InvalidValueError(f"Cannot read the file that nats_credentials names: {cause}", hint) from None
    except Malformed:
        login = None
    if login is None:
        raise InvalidValueError(f"{path} holds no credentials", hint)
    return login


def _parsed(content: str) -> Login | None:
    """Not as YAML, which would cut a password at ` #`, and quote it in an error."""
    found: dict[str, str] = {}
    for line in map(str.strip, text.with_lf(content).split("\n")):
        name, colon, value = line.partition(":")
        if colon:
            value = value.strip()
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            found[name.strip("\"' \t\xa0").lower()] = value[1:-1] if is_quoted else value
        elif line.startswith("eyJ"):
            found["jwt"] = line
        elif line.startswith("SU") and line.isalnum():
            found["seed"] = line
    if "seed" in found:
        return Login(seed=found["seed"], jwt=found.get("jwt", ""))
    if found.get("user") and found.get("password"):
        return Login(user=found["user"], password=found["password"])
    return Login(token=found["token"]) if found.get("token") else None
