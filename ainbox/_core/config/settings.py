"""Who the agent is and where its exchange lies, and which source said so."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.names import checked_name, nearest
from ainbox._core.system.text import clip, single_line

from . import config_file, host_sessions
from .paths import CONFIG, MAILBOX, counterparts, global_config, global_folder, is_home

KEYS = ("agent_id", "shared_mailbox_path", "auto_sync", "encrypt")
SWITCHES = ("auto_sync", "encrypt", "require_signed", "wake")
NATS_FILE_KEYS = ("nats_credentials", "nats_ca", "nats_cert", "nats_key")
NATS_KEYS = (*NATS_FILE_KEYS, "nats_replicas", "nats_max_bytes", "nats_servers")
USER_KEYS = ("require_signed", "wake", "wake_limit", *NATS_KEYS)
"""They count only in the user's config."""
_TRUE = ("true", "yes", "on", "1")
_FALSE = ("false", "no", "off", "0")


class Setting(NamedTuple):
    value: str
    source: str


_OFF = Setting("false", "default")


def is_url(location: str) -> bool:
    scheme, separator, _ = location.partition("://")
    return bool(separator) and len(scheme) > 1 and scheme.replace("+", "").isalnum()


def split_login(location: str) -> tuple[str, str]:
    """The location as it may be shown and stored, and what stood before the `@` of a URL."""
    if not is_url(location):
        return location, ""
    scheme, _, rest = location.partition("://")
    login, _, place = rest.rpartition("@")
    return f"{scheme}://{place}", login


def refuse_login(location: str, source: str) -> None:
    if split_login(location)[1]:
        raise InvalidValueError(
            f"The URL from {source} has a login in it",
            "Take it out, and use nats_credentials, or MAILBOX_NATS_USER and MAILBOX_NATS_PASSWORD.",
        )


def truth_of(value: str, what: str) -> bool:
    if value.lower() not in _TRUE + _FALSE:
        raise InvalidValueError(f"{what} is {clip(value)!r}", "Set it to true or false.")
    return value.lower() in _TRUE


def checked_value(key: str, value: str, source: str) -> str:
    """`value` in its standard spelling, if it suits `key`."""
    if key == "agent_id":
        return checked_name(value, f"name from {source}")
    if key in SWITCHES:
        return str(truth_of(value, f"{key} from {source}")).lower()
    if key == "wake_limit":
        if not (value.isascii() and value.isdigit() and len(value) < 7 and int(value)):
            raise InvalidValueError(
                f"{key} from {source} is {clip(value)!r}", "Give a whole number from 1 to 999999."
            )
        return str(int(value))
    if "\0" in value:
        raise InvalidValueError(f"{key} from {source} has a NUL character", "Remove it.")
    single_line(value.encode(errors="replace").decode(), f"{key} from {source}")
    return value


class HookSettings(NamedTuple):
    """What stands in for the workspace's config and the shell's session, where no user gave a command."""

    recorded: dict[str, str]
    host_session: str | None


class Settings:
    def __init__(
        self,
        workspace: str,
        agent: str | None = None,
        shared: str | None = None,
        from_hook: HookSettings | None = None,
    ) -> None:
        self._workspace = workspace
        self._agent = agent
        self._shared = shared
        self._configs: dict[str, dict[str, Any]] = {}
        self.local_config = _config_of(workspace)
        self.from_hook = from_hook
        if from_hook:
            self._configs[self.local_config] = from_hook.recorded

    @cached_property
    def agent(self) -> Setting:
        if self._agent is not None:
            return Setting(checked_name(self._agent), "--as")
        if (
            chosen := self._variable("MAILBOX_AGENT_ID", "agent_id")
            or self._bound()
            or self.configured("agent_id")
        ):
            return chosen
        hint = "Choose one with --as NAME, or `mailbox config --set agent_id NAME`."
        return Setting(checked_name(os.path.basename(self._workspace), "folder name", hint), "folder name")

    @property
    def is_name_given(self) -> bool:
        """By `--as`, as a subagent's is, so that what belongs to the host session is another agent's."""
        return self._agent is not None

    @property
    def host_session(self) -> str | None:
        return self.from_hook.host_session if self.from_hook else host_sessions.current()

    @cached_property
    def shared_root(self) -> Setting:
        """A URL comes without its login."""
        setting, base = self._chosen_root
        return Setting(_located(setting.value, base), setting.source)

    @property
    def shared_login(self) -> str:
        return split_login(self._chosen_root[0].value)[1]

    @property
    def is_root_from_project(self) -> bool:
        return _is_of_project(self.shared_root.source)

    @cached_property
    def auto_sync(self) -> Setting:
        return self.configured("auto_sync") or _OFF

    @cached_property
    def encrypt(self) -> Setting:
        """On if any file says so: no cloned repository, new worktree or outdated record turns it off."""
        checkouts = map(_config_of, self._counterparts)
        paths = (self.local_config, *checkouts, global_config())
        found = [self._protection(path, "encrypt") for path in paths]
        if self.from_hook:
            found.append(Settings(self._workspace)._protection(self.local_config, "encrypt"))
        return max(filter(None, found), key=lambda setting: setting.value == "true", default=_OFF)

    def encrypts_now(self) -> bool:
        """Reads the files again, for a process that has run since before `encrypt` was set."""
        return "true" in (self.encrypt.value, Settings(self._workspace).encrypt.value)

    @cached_property
    def require_signed(self) -> Setting:
        return self._protection(global_config(), "require_signed") or _OFF

    @cached_property
    def wake(self) -> Setting:
        return self.in_file(global_config(), "wake") or _OFF

    @cached_property
    def wake_limit(self) -> Setting:
        return self.in_file(global_config(), "wake_limit") or Setting("20", "default")

    def ignored_local_keys(self) -> list[str]:
        local = {} if is_home(self._workspace) else self.config(self.local_config)
        return [key for key in USER_KEYS if key in local]

    def of_workspace(self) -> dict[str, str]:
        """What the workspace's own files say, whatever comes before them in this process."""
        found = {key: setting.value for key in KEYS if (setting := self.in_file(self.local_config, key))}
        for folder in (self._workspace, *self._counterparts):
            if root := self.in_file(_config_of(folder), "shared_mailbox_path"):
                return {**found, "shared_mailbox_path": _located(root.value, folder)}
        return found

    def configured(self, key: str) -> Setting | None:
        return self.in_file(self.local_config, key) or self.in_file(global_config(), key)

    def config(self, path: str) -> dict[str, Any]:
        if path not in self._configs:
            self._configs[path] = config_file.read(path)
        return self._configs[path]

    def misspelt_keys(self, path: str) -> Iterator[tuple[str, str]]:
        """Each key of that file that nothing reads, with the one that it resembles."""
        for key in self.config(path):
            if key not in KEYS + USER_KEYS and (similar := nearest(key, KEYS + USER_KEYS)):
                yield key, similar[0]

    def in_file(self, path: str, key: str) -> Setting | None:
        value = self.config(path).get(key)
        if value is None:
            return None
        if not isinstance(value, str):
            raise InvalidValueError(f"{key} in {path} is a list or a mapping", "Give it a single value.")
        return Setting(checked_value(key, value, path), path)

    def _protection(self, path: str, switch: str) -> Setting | None:
        setting = self.in_file(path, switch)
        if setting is None or setting.value != "true":
            config_file.refuse_near_miss(path, self.config(path), switch, KEYS + USER_KEYS)
        return setting

    @cached_property
    def _counterparts(self) -> list[str]:
        return counterparts(self._workspace)

    @cached_property
    def _chosen_root(self) -> tuple[Setting, str]:
        for setting, base in self._shared_root_choices():
            if setting:
                if _is_of_project(setting.source):
                    refuse_login(setting.value, setting.source)
                return setting, base
        return Setting(global_folder(), "default"), ""

    def _shared_root_choices(self) -> Iterator[tuple[Setting | None, str]]:
        key = "shared_mailbox_path"
        if self._shared:
            yield Setting(self._shared, "argument"), self._workspace
        yield self._variable("MAILBOX_SHARED", key), self._workspace
        yield self.in_file(self.local_config, key), self._workspace
        checkouts = self._counterparts
        for checkout in () if self.from_hook else checkouts:
            yield self.in_file(_config_of(checkout), key), checkout
        yield self.in_file(global_config(), key), checkouts[0] if checkouts else self._workspace

    def _bound(self) -> Setting | None:
        session_id = self.host_session
        name = session_id and host_sessions.bound_name(self._workspace, session_id)
        return Setting(name, "mailbox name") if name else None

    @staticmethod
    def _variable(name: str, key: str) -> Setting | None:
        value = os.environ.get(name, "").strip()
        return Setting(checked_value(key, value, name), name) if value else None


def _config_of(workspace: str) -> str:
    return os.path.join(workspace, MAILBOX, CONFIG)


def _is_of_project(source: str) -> bool:
    return os.path.isabs(source) and not is_home(os.path.dirname(os.path.dirname(source)))


def _located(location: str, base: str) -> str:
    if is_url(location):
        return split_login(location)[0]
    return os.path.normpath(os.path.join(base, os.path.expanduser(location)))
