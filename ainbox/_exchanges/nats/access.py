"""Our login and whom we trust: from variables and the user's own settings, never from a project's."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from ainbox._core.config import paths
from ainbox._core.config.settings import SHARED_ROOT, Settings, split_login
from ainbox._core.errors import InvalidValueError, Malformed, describe
from ainbox._core.exchange.interface import ExchangeRequest
from ainbox._core.system import files, text

from . import location, settings
from .location import Location

_LONGEST_FILE = 64 * 1024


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
        access = replace(access, authority=settings.CA.get())
    if request.from_project and not set(place.servers) <= _trusted_servers():
        return replace(access, is_withheld=True)
    if place.scheme == "tls":
        access = replace(access, certificate=settings.CERT.get(), key=settings.KEY.get())
    return replace(access, login=_in_url(request.login) or _in_variables() or _in_file() or Login())


def _trusted_servers() -> set[str]:
    urls = " ".join(settings.SERVERS.get()).split()
    servers: set[str] = set()
    for url in urls:
        try:
            servers.update(location.servers_in(split_login(url)[0]))
        except InvalidValueError:
            raise InvalidValueError(
                "nats_servers has an entry that is no server's URL", "Write each as tls://HOST:PORT."
            ) from None
    own = Settings.of_user().in_file(paths.global_config(), SHARED_ROOT)
    if own and own.value.lower().startswith(("nats://", "tls://")):
        servers.update(location.servers_in(split_login(own.value)[0]))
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
    if not (path := settings.CREDENTIALS.get()):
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
