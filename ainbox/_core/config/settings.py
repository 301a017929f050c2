"""The reader of all settings, and the core's own: the agent's name, its exchange and its protection."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Generic, NamedTuple

from ainbox._core.errors import InvalidValueError
from ainbox._core.message.names import DEAD_LETTERS, PERSON, checked_name, is_name, nearest, normal_name
from ainbox._core.system import files

from . import config_file, host_sessions, kept
from .identity import Identity
from .paths import CONFIG, MAILBOX, global_config, global_folder, is_home
from .person import checked_user
from .setting_type import Setting, T, as_text

AGENT_ID = Setting(
    "agent_id",
    checked_name,
    "",
    "The agent's name; by default its folder's.",
    variable="MAILBOX_AGENT_ID",
    _line="Agent ID: {value}",
)
SHARED_ROOT = Setting(
    "shared_mailbox_path",
    str,
    "",
    "The exchange: a folder or a URL.",
    variable="MAILBOX_SHARED",
    _line="Shared root: {value}",
)
AUTO_SYNC = Setting("auto_sync", bool, False, "Send at once, as with --now.", _line="Auto sync: {value}")
ENCRYPT = Setting("encrypt", bool, False, "Seal all mail.", _protects=True, _line="Encrypt: {value}")
REQUIRE_SIGNED = Setting(
    "require_signed",
    bool,
    False,
    "Set unsigned mail aside.",
    user_only=True,
    _protects=True,
    _line="Require signed: {value}",
)
USER = Setting(
    "user",
    checked_user,
    "",
    "Your name, for @user; by default your login.",
    user_only=True,
    _line="User: {value}",
)
NOTIFY: Setting[str | None] = Setting(
    config_file.SECRET_KEY,
    str,
    None,
    "Apprise URLs that get your alerts.",
    user_only=True,
    _is_secret=True,
    _line="Notify: {value}",
)
NOTIFY_TEXT = Setting(
    "notify_text",
    bool,
    False,
    "Let alerts quote subjects and titles.",
    user_only=True,
    _line="Notify with text: {value}",
)
FOLDER_NAME = "folder name"
"""The source of a default name."""
CORE_SETTINGS: tuple[Setting[Any], ...] = (
    AGENT_ID,
    SHARED_ROOT,
    AUTO_SYNC,
    ENCRYPT,
    REQUIRE_SIGNED,
    USER,
    NOTIFY,
    NOTIFY_TEXT,
)


class Sourced(Generic[T]):
    """A value, and the file, variable or option that it came from."""

    def __init__(self, value: T, source: str) -> None:
        self.value = value
        self.source = source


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


class HookSettings(NamedTuple):
    """For a hook or a server: the workspace's config as a command last saw it, and the host's session."""

    recorded: dict[str, str]
    host_session: str | None


class Settings:
    """The settings of one workspace. Each file is read once, and each value is checked when it is used."""

    def __init__(
        self,
        workspace: str,
        agent: str | None = None,
        shared: str | None = None,
        from_hook: HookSettings | None = None,
    ) -> None:
        self._workspace = workspace
        self.identity = Identity(workspace)
        self.is_name_taken: Callable[[str], bool] = lambda name: False
        """Whether another workspace has this default name. Only the exchange knows."""
        self._agent = agent
        self._shared = shared
        self._configs: dict[str, dict[str, Any]] = {}
        self.local_config = _config_of(workspace)
        self.from_hook = from_hook
        if from_hook and self.local_config != global_config():
            self._configs[self.local_config] = from_hook.recorded

    @classmethod
    def of_user(cls) -> Settings:
        """Read afresh, so that a change reaches a process that is already running."""
        return cls(files.home())

    def get(self, setting: Setting[T]) -> T:
        return self.lookup(setting).value

    def lookup(self, setting: Setting[T]) -> Sourced[T]:
        if setting._protects:
            found = self._protection(setting)
        else:
            found = _in_variable(setting) or self._in_first_file(setting)
        return found or Sourced(setting.default, "default")

    def in_file(self, path: str, setting: Setting[T]) -> Sourced[T] | None:
        config = self._config(path, setting)
        values = [config[key] for key in setting._keys_in(config)]
        if values and setting._protects and all(value is None for value in values):
            raise InvalidValueError(f"{setting.name} in {path} has no value", "Set it to true or false.")
        if not (values := [value for value in values if value is not None]):
            return None
        if any(value != values[0] for value in values):
            raise InvalidValueError(f"{setting.name} is set twice in {path}", "Remove one of the lines.")
        if not _is_flat(values[0]):
            hint = "Write it like [one, two]." if setting.type is list else "Give it a single value."
            raise InvalidValueError(f"{setting.name} in {path} is a mapping or a nested list", hint)
        return Sourced(setting._parse(values[0], path), path)

    def files_of(self, setting: Setting[Any]) -> list[str]:
        """The files that may set it, with the one that wins first."""
        return [setting._user_file()] if setting.user_only else [self.local_config, global_config()]

    def is_ignored_here(self, setting: Setting[Any]) -> bool:
        """Whether the workspace's config sets what only the user's may."""
        if not setting.user_only or is_home(self._workspace):
            return False
        return setting.name in self._config(self.local_config, AGENT_ID)

    def misspelt_keys(self, path: str, known: Iterable[Setting[Any]]) -> Iterator[tuple[str, str]]:
        """Each key of that file that nothing reads, with the name that it resembles."""
        file_name = os.path.basename(path)
        known = [setting for setting in known if os.path.basename(setting._user_file()) == file_name]
        config = self._config(path, known[0])
        used = {key for setting in known for key in setting._keys_in(config)}
        for key in config:
            if key not in used and (similar := nearest(key, [setting.name for setting in known])):
                yield key, similar[0]

    @cached_property
    def agent(self) -> Sourced[str]:
        if self._agent is not None:
            return Sourced(checked_name(self._agent), "--as")
        if chosen := _in_variable(AGENT_ID) or self._session_name() or self._in_first_file(AGENT_ID):
            return chosen
        hint = "Choose one with --as NAME, or `mailbox config --set agent_id NAME`."
        identity = self.identity
        wanted = identity.folder_name
        is_usable = is_name(normal_name(wanted)) and wanted != DEAD_LETTERS
        if not is_usable and identity.counterparts:  # A host chose that folder.
            wanted = "worktree"
        name = identity.kept_name or identity.free_name(
            checked_name(wanted, FOLDER_NAME, hint), self.is_name_taken
        )
        return Sourced(name, FOLDER_NAME)

    @property
    def is_person(self) -> bool:
        return self._agent == PERSON

    def of_person(self) -> Settings:
        """For the person in charge, who stands in this workspace."""
        return Settings(self._workspace, PERSON, self._shared, self.from_hook)

    @property
    def is_name_given(self) -> bool:
        """True with `--as`, as for a subagent. The host session's state is then another agent's."""
        return self._agent is not None

    @property
    def host_session(self) -> str | None:
        return self.from_hook.host_session if self.from_hook else host_sessions.current()

    @cached_property
    def shared_root(self) -> Sourced[str]:
        """A URL comes without its login."""
        root, base = self._chosen_root
        return Sourced(_located(root.value, base), root.source)

    @property
    def shared_login(self) -> str:
        return split_login(self._chosen_root[0].value)[1]

    @property
    def is_root_from_project(self) -> bool:
        return _is_of_project(self.shared_root.source)

    @cached_property
    def auto_sync(self) -> bool:
        return self.get(AUTO_SYNC)

    @cached_property
    def encrypt(self) -> bool:
        return self.get(ENCRYPT)

    def encrypts_now(self) -> bool:
        """Reads the files again, for a process that has run since before `encrypt` was set."""
        return Settings(self._workspace).encrypt or self.encrypt

    def of_workspace(self) -> dict[str, str]:
        """The core's settings in the workspace's own files, even if something overrides them."""
        found = {
            setting.name: as_text(stored.value)
            for setting in CORE_SETTINGS
            if not setting.user_only and (stored := self.in_file(self.local_config, setting))
        }
        for folder in (self._workspace, *self._counterparts):
            if root := self.in_file(_config_of(folder), SHARED_ROOT):
                return {**found, SHARED_ROOT.name: _located(root.value, folder)}
        return found

    def keep(self) -> None:
        """Copy the name, the exchange and `encrypt` to where `git clean` leaves them, and put lost ones back.

        A line that goes missing from a file unsets neither of the last two: only `config --set` does.
        """
        for folder in (self._workspace, *self.identity.counterparts):
            path = _config_of(folder)
            changes = {}
            if root := self.in_file(path, SHARED_ROOT):
                refuse_login(root.value, path)
                changes[SHARED_ROOT.name] = (
                    root.value if root.value[0] == "~" else _located(root.value, folder)
                )
            if (encrypt := self.in_file(path, ENCRYPT)) and encrypt.value:
                changes[ENCRYPT.name] = "true"
            if os.path.lexists(path):
                changes[AGENT_ID.name] = name.value if (name := self.in_file(path, AGENT_ID)) else ""
            kept.update(folder, changes)
        if not os.path.lexists(self.local_config) and (copy := kept.settings_of(self._workspace)):
            kept.restore(self._workspace, copy)

    def take_exchange_of(self, fresh: Settings) -> None:
        self._chosen_root, self.shared_root = fresh._chosen_root, fresh.shared_root

    def read_again(self, recorded: dict[str, str]) -> Settings:
        """`recorded` is what hooks go by now."""
        from_hook = self.from_hook and self.from_hook._replace(recorded=recorded)
        return Settings(self._workspace, self._agent, self._shared, from_hook)

    def for_hooks(self) -> dict[str, str]:
        """The same, and the other keys, which may be plugins' settings. A login is never copied."""
        others = {
            key: as_text(value)
            for folder in reversed([self._workspace, *self._counterparts])
            for key, value in self._config(_config_of(folder), AGENT_ID).items()
            if _is_flat(value) and key != NOTIFY.name and not config_file.has_login(as_text(value))
            if folder == self._workspace or key != AGENT_ID.name
        }
        return others | self.of_workspace()

    def _config(self, path: str, setting: Setting[Any]) -> dict[str, Any]:
        if path not in self._configs:
            is_lost = path == self.local_config and not os.path.lexists(path)
            self._configs[path] = setting._read(path) or (
                kept.settings_of(self._workspace) if is_lost else {}
            )
        return self._configs[path]

    def _in_first_file(self, setting: Setting[T]) -> Sourced[T] | None:
        places = self.files_of(setting)
        if not setting.user_only and setting is not AGENT_ID and not self.from_hook:
            places[1:1] = map(_config_of, self._counterparts)
        return next(filter(None, (self.in_file(path, setting) for path in places)), None)

    def _protection(self, switch: Setting[T]) -> Sourced[T] | None:
        """On if any file says so: no cloned repository, new worktree or outdated record turns it off."""
        places = [(self, path) for path in self.files_of(switch)]
        if not switch.user_only:
            places[1:1] = [(self, _config_of(checkout)) for checkout in self._counterparts]
            if self.from_hook:
                places.append((Settings(self._workspace), self.local_config))
        found = [reader._switch_in(path, switch) for reader, path in places]
        return max(filter(None, found), key=lambda stored: bool(stored.value), default=None)

    def _switch_in(self, path: str, switch: Setting[T]) -> Sourced[T] | None:
        stored = self.in_file(path, switch)
        if stored is None or not stored.value:
            config = self._config(path, switch)
            config_file.refuse_near_miss(path, config, switch.name, switch._keys_in(config))
        return stored

    @cached_property
    def _counterparts(self) -> list[str]:
        """The folders that are asked after the workspace itself."""
        return list(kept.with_stand_ins([self._workspace, *self.identity.counterparts]))[1:]

    @cached_property
    def _chosen_root(self) -> tuple[Sourced[str], str]:
        for root, base in self._shared_root_choices():
            if root:
                if _is_of_project(root.source):
                    refuse_login(root.value, root.source)
                return root, base
        return Sourced(global_folder(), "default"), ""

    def _shared_root_choices(self) -> Iterator[tuple[Sourced[str] | None, str]]:
        """Each with the folder that a relative path starts in."""
        if self._shared:
            yield Sourced(self._shared, "argument"), self._workspace
        yield _in_variable(SHARED_ROOT), self._workspace
        yield self.in_file(self.local_config, SHARED_ROOT), self._workspace
        checkouts = self.identity.counterparts
        for checkout in () if self.from_hook else self._counterparts:
            yield self.in_file(_config_of(checkout), SHARED_ROOT), checkout
        yield self.in_file(global_config(), SHARED_ROOT), checkouts[0] if checkouts else self._workspace

    def _session_name(self) -> Sourced[str] | None:
        session_id = self.host_session
        name = session_id and self.identity.name_of_session(session_id)
        return Sourced(name, "mailbox name") if name else None


def store(path: str, setting: Setting[Any], value: bool | int | str | list[str]) -> None:
    """Write a checked value, under the spelling that the file already has. An empty string unsets it."""
    for key in setting._keys_in(setting._read(path)) or [setting.name]:
        config_file.set_value(path, key, value if isinstance(value, list) else as_text(value))


def _in_variable(setting: Setting[T]) -> Sourced[T] | None:
    if setting.variable and (typed := os.environ.get(setting.variable, "").strip()):
        return Sourced(setting._parse(typed, setting.variable), setting.variable)
    return None


def _is_flat(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(one, str) for one in value))


def _config_of(workspace: str) -> str:
    return os.path.join(workspace, MAILBOX, CONFIG)


def _is_of_project(source: str) -> bool:
    return os.path.isabs(source) and not is_home(os.path.dirname(os.path.dirname(source)))


def _located(location: str, base: str) -> str:
    if is_url(location):
        return split_login(location)[0]
    return os.path.normpath(os.path.join(base, os.path.expanduser(location)))
