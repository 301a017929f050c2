"""What we need to know of an agent host. A plugin offers one through the hook `ainbox_hosts`."""

from __future__ import annotations

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from ainbox._core.errors import MailboxError
from ainbox._core.system import caches, files, processes
from ainbox._plugins.checks import Removal

if TYPE_CHECKING:  # The release build imports the adapters without pluggy.
    from ainbox._core.exchange.liveness import Cause
    from ainbox._hosts.rule_files import Entries, OwnFile
    from ainbox._plugins.manager import Plugins

    from .headless import Failure, Report, Turn

MARKETPLACE = "ainbox-marketplace"
SERVER = "ainbox"
"""The name of our MCP server in each host."""
PLUGINS = ("ainbox", "agent-poll", "elections")
WAKER_SECONDS = 7 * 24 * 3600
"""How long a waker waits beside an idle session."""
RATE_LIMIT = r"(?i)\b429\b|rate.?limit|too many requests|usage limit|quota"
_UNTRUSTED = r"(?i)\bnot (running in|inside) a trusted directory"
_NO_LOGIN = r"(?i)\b401\b|unauthori[sz]ed|authenticat|auth (method|type)|\blog(ged)? ?in\b|api.?key|_key\b"
_TOO_MUCH = 2**50
_FILE_IN_A_PATCH = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)"

Moment = Literal[
    "start",
    "prompt",
    "before_shell",
    "before_edit",
    "after_tool",
    "stop",
    "subagent_start",
    "before_compaction",
    "blocked",
    "interrupt",
    "end",
]
Run = Callable[..., str]
"""Runs the host's program with these arguments and returns its output. A failure is a `MailboxError`."""


@dataclass(frozen=True, kw_only=True)
class Call:
    """One run of a hook, in terms that all hosts share."""

    event: str
    moment: Moment
    payload: Mapping[str, Any]
    session: str
    """The id of the conversation with the user; for a subagent, of its parent."""
    subagent: str | None = None
    folder: str
    command: str = ""
    """What the shell tool was given."""
    acts_as: str = ""
    """The name that a tool of our MCP server was given."""
    edited: tuple[str, ...] = ()
    """The files that an edit tool is about to change, absolute or from `folder`."""
    is_delegation: bool = False
    """The tool runs a subagent, whose hooks the host will report as the parent's."""
    is_compacted: bool = False
    """The session starts anew because its context has been compacted."""
    is_cleared: bool = False
    """The session starts or ends because the user has cleared the conversation."""
    was_held: bool = False
    """A hook has already kept this turn from stopping."""
    blocked_by: Cause | None = None
    """At the moment `blocked`, unless the event is about something else, or at the `end` that it caused."""
    tool: str = ""
    """Tells a tool from those that run beside it, if the host names it both at its prompt and after it."""
    tool_seconds: float = 0
    """How long the tool has run, if the host gives it."""
    process: int | None = None
    """The id of the host's process, if the host gives it."""


class Harmless(NamedTuple):
    """What `init -g --allow` may let agents use unasked."""

    commands: Sequence[str]
    tools: Sequence[str]
    folders: Sequence[str]
    """Those of the user's exchange. The settings and records of trust that lie beside them are not in it."""
    project: str
    """The one that the user is in."""


class Permission(NamedTuple):
    """How a host allows that, with words for the user."""

    rules: Entries | OwnFile | None
    scope: str
    """What the rules allow, or why there are none."""
    limits: str = ""
    """What they cannot do, and the user's choices."""


class Host(ABC):
    name: ClassVar[str]
    """As in `mailbox hook NAME`, `plugins/NAME/` and `MAILBOX_NAME_BIN`; also its program's."""
    title: ClassVar[str]
    moments: ClassVar[Mapping[str, Moment]]
    """By the host's name for each event. The plugin's hooks are generated from this."""
    edit_tools: ClassVar[tuple[str, ...]] = ()
    """For these, the event of `before_shell` is the moment `before_edit`."""
    delegating_tool: ClassVar[str | None] = None
    """The tool that starts a subagent, in a host that has no event for `subagent_start`."""
    asking_tool: ClassVar[str | None] = None
    """The tool that asks the user, in a host whose only event for a question is that before a tool."""
    folder_variable: ClassVar[str]
    instruction_file: ClassVar[str]
    """The user's instructions to the model, in the config folder."""
    imports_from_link_target: ClassVar[bool] = False
    """If that file is a link, whether the host looks for a relative import beside the link's target."""
    manifest: ClassVar[str]
    """Where in a marketplace the host looks for its list of plugins."""
    is_always_instructed: ClassVar[bool] = False
    """Whether `init -g` writes its instruction file even if there is no sign of the host."""
    plugins: ClassVar[tuple[str, ...]] = PLUGINS
    after_setup: ClassVar[str] = ""
    """What `init -g` must leave to the user."""
    does_update_enable: ClassVar[bool] = False
    """If so, a plugin that the user has disabled is not updated."""
    can_extend_path: ClassVar[bool] = True
    """Whether hooks can put `mailbox` on the PATH of the agent's shell."""
    escaped_characters: ClassVar[str] = ""
    """Those that it rewrites in a hook's text."""
    is_silent_at_start: ClassVar[bool] = False
    """If so, the introduction is given with the first prompt."""
    tells_subagents_late: ClassVar[bool] = False
    """If so, a subagent is told about names after its first tool, since no text reaches it at its start."""
    headless_arguments: ClassVar[tuple[str, ...]] = ("-p", "--prompt")
    """What starts it for one prompt, with nobody at a terminal."""
    waking: ClassVar[Literal["printed", "sent", "queued"] | None] = None
    """How a waker's notice reaches an idle session, if it can.

    `printed`: the plugin starts the waker, and hands its output to the host.
    `sent`: the plugin starts the waker, which calls `send_notice`.
    `queued`: a hook starts the waker, which runs the host's `queue` command.
    """
    session_variables: ClassVar[tuple[str, ...]] = ()
    """Those that it sets for its commands, or that grant permission or trust. No teammate inherits them."""
    how_to_log_in: ClassVar[str] = "Start the host in a terminal, and log in."

    def call(self, event: str, payload: Mapping[str, Any]) -> Call:
        """From the fields that most hosts send alike. An adapter adds its host's own."""
        return Call(
            event=event,
            moment=self.moment_of(event, text_in(payload, "tool_name")),
            payload=payload,
            session=text_in(payload, "session_id"),
            folder=text_in(payload, "cwd"),
            command=text_in(payload, "tool_input", "command"),
            was_held=payload.get("stop_hook_active") is True,
        )

    def is_headless(self, call: Call) -> bool:
        process = call.process or processes.caller()
        words = processes.arguments(process) if process else []
        return any(word.partition("=")[0] in self.headless_arguments for word in words)

    def may_wait_beside(self, call: Call) -> bool:
        """Whether a waker is of use to this session."""
        return True

    def send_notice(self, call: Call, notice: str) -> None:
        """Starts a turn with these words, in a host whose `waking` is `sent`."""
        raise NotImplementedError

    def add_context(self, call: Call, text: str) -> dict[str, Any]:
        """The answer that shows `text` to the model."""
        return hook_output(call, additionalContext=text)

    def refuse(self, call: Call, text: str) -> dict[str, Any]:
        """The answer that keeps a tool from running, and tells the model why."""
        return hook_output(call, permissionDecision="deny", permissionDecisionReason=text)

    def moment_of(self, event: str, tool: str) -> Moment:
        moment = self.moments[event]
        if moment == "before_shell" and tool == self.delegating_tool:
            return "subagent_start"
        if moment == "before_shell" and tool == self.asking_tool:
            return "blocked"
        return "before_edit" if moment == "before_shell" and tool in self.edit_tools else moment

    def with_on_path(self, call: Call, folder: str) -> dict[str, Any] | None:
        """The answer that runs a shell command with `folder` on PATH, where the host has no better way."""
        return None

    def config_folder(self) -> str:
        chosen = os.environ.get(self.folder_variable, "").strip()
        return os.path.abspath(os.path.expanduser(chosen) or os.path.join(files.home(), f".{self.name}"))

    def variables(self) -> dict[str, str]:
        """The environment of its plugin commands. They run in another folder, so paths are absolute."""
        return {self.folder_variable: self.config_folder()} if os.environ.get(self.folder_variable) else {}

    def instruction_step(self) -> str:
        """What `instruct` would do."""
        return f"import MAILBOX.md in {os.path.join(self.config_folder(), self.instruction_file)}"

    def instruct(self) -> str:
        """Returns what is left to the user."""
        from ainbox._setup import api as setup  # Every hook loads the hosts, and none needs this.

        return setup.add_guide(
            self.config_folder(),
            self.instruction_file,
            imports_from_link_target=self.imports_from_link_target,
        )

    def instruction_removals(self) -> Iterator[Removal]:
        from ainbox._setup import api as setup

        return setup.guide_removals(self.config_folder(), self.instruction_file)

    def leftovers(self) -> Iterator[Removal]:
        """What the host keeps of our plugins after `remove_marketplace`."""
        cache = os.path.join(self.config_folder(), "plugins", "cache", MARKETPLACE)
        if os.path.isdir(cache):
            yield Removal(what=cache, remove=partial(_remove_if_there, cache))

    def permission(self, harmless: Harmless) -> Permission:
        return Permission(None, "no rules, since AInbox knows none for this host")

    def too_wide_rule(self) -> str | None:
        """For `doctor`: a sentence on a rule of the user's for `mailbox` that allows any program."""
        return None

    def usual_folders(self) -> list[str]:
        """Where its program may be, besides PATH and the folders of common installers."""
        return []

    @abstractmethod
    def marketplace_source(self, run: Run) -> str | None:
        """Where the host has our marketplace from: a folder, or any other words. None if it has none."""

    @abstractmethod
    def installed(self, run: Run) -> dict[str, Installed]:
        """Our plugins in the host, by name."""

    def add_marketplace(self, run: Run, folder: str) -> None:
        run("plugin", "marketplace", "add", folder)

    def update_marketplace(self, run: Run) -> None:  # noqa: B027 - most hosts read the folder in place
        pass

    def remove_marketplace(self, run: Run) -> None:
        """With its plugins."""
        run("plugin", "marketplace", "remove", MARKETPLACE)

    def install(self, run: Run, plugin: str) -> None:
        run("plugin", "install", f"{plugin}@{MARKETPLACE}")

    def update(self, run: Run, plugin: str) -> None:
        run("plugin", "update", f"{plugin}@{MARKETPLACE}")

    def how_to_enable(self) -> str:
        return f"Run `{self.name} plugin enable {PLUGINS[0]}@{MARKETPLACE}`."

    def obstacle(self, program: str) -> tuple[str, str] | None:
        """For `doctor`: what keeps the installed plugin from working, and the remedy."""
        return None

    def turn_arguments(self, turn: Turn) -> list[str]:
        """For a teammate's turn that reads its prompt from standard input and prints lines of JSON.

        They grant no permission and no trust. If the project's settings could, they are left out, or this
        raises a `MailboxError`.
        """
        raise MailboxError(f"{self.title} cannot run a teammate", "Choose another host.")

    def read_event(self, report: Report, event: Mapping[str, Any]) -> None:  # noqa: B027 - with the above
        """Adds to `report` what one of those lines says."""

    def read_usage(self, report: Report) -> None:  # noqa: B027 - most hosts print it
        """After a turn, in a host that keeps its count of tokens in a file."""

    def failure_in(self, error: str) -> Failure:
        """Few hosts say more of a failed turn than the words of the model's server."""
        if re.search(RATE_LIMIT, error):
            return "rate_limit"
        if re.search(_UNTRUSTED, error):
            return "untrusted"
        return "login" if re.search(_NO_LOGIN, error) else "error"

    def open_arguments(self, session: str) -> list[str]:
        """What continues a teammate's session in a terminal."""
        return ["--resume", session]


@dataclass(frozen=True, kw_only=True)
class Installed:
    version: str
    enabled: bool

    @classmethod
    def from_listing(cls, entry: Mapping[str, Any]) -> Installed:
        return cls(version=text_in(entry, "version"), enabled=entry.get("enabled") is not False)


def _remove_if_there(folder: str) -> None:
    import shutil  # Every hook loads the hosts, and none needs this.

    if os.path.isdir(folder):
        shutil.rmtree(folder)


def known_hosts(plugins: Plugins) -> list[Host]:
    hosts: dict[str, Host] = {}
    for host in plugins.ask("ainbox_hosts", (Host,)):
        hosts.setdefault(host.name, host)
    return list(hosts.values())


def hook_output(call: Call, **fields: object) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": call.event, **fields}}


def text_in(payload: object, *keys: str) -> str:
    """The string that `keys` lead to, or an empty one."""
    for key in keys:
        payload = payload.get(key) if isinstance(payload, Mapping) else None
    return payload if isinstance(payload, str) else ""


def count_in(payload: object, *keys: str) -> int:
    """The sum of the whole numbers that `payload` has under any of `keys`."""
    values = map(payload.get, keys) if isinstance(payload, Mapping) else ()
    return sum(value for value in values if isinstance(value, int) and 0 <= value < _TOO_MUCH)


def amount_in(payload: Mapping[str, Any], key: str) -> float | None:
    """Such as a cost or a duration. None unless it is a number that can be reckoned with."""
    value = payload.get(key)
    return value if isinstance(value, int | float) and 0 <= value < _TOO_MUCH else None


def objects_in(payload: object, *keys: str) -> list[dict[str, Any]]:
    """Those in the array that `keys` lead to."""
    for key in keys:
        payload = payload.get(key) if isinstance(payload, Mapping) else None
    return [entry for entry in payload if isinstance(entry, dict)] if isinstance(payload, list) else []


def tool_in(payload: Mapping[str, Any]) -> str:
    """For `Call.tool`. The rest of a tool's input may change at the prompt, and a command may be a secret."""
    return caches.short_name(f"{text_in(payload, 'tool_name')} {text_in(payload, 'tool_input', 'command')}")


def files_in_patch(arguments: object) -> tuple[str, ...]:
    """Of the tool `apply_patch`, which gets the patch bare or in an object."""
    patch = text_in(arguments) or text_in(arguments, "input") or text_in(arguments, "patch")
    return tuple(map(str.strip, re.findall(_FILE_IN_A_PATCH, patch)))


def listed(run: Run, *arguments: str, under: str | None = None) -> list[dict[str, Any]]:
    """The objects that a command prints as a JSON array, which may be `under` a key."""
    try:
        value = json.loads(run(*arguments, "--json"))
        value = value[under] if under else value
    except (ValueError, KeyError, TypeError):
        value = None
    if not isinstance(value, list):
        raise MailboxError(f"`{' '.join(arguments)} --json` gave no JSON array", "Update the host.")
    return [entry for entry in value if isinstance(entry, dict)]
