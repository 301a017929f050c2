"""The tools that features offer to MCP clients.

A model pays for every schema in every session, so keep them terse; a test holds their total.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from ainbox._core.errors import UsageError

from .manager import Plugins

if TYPE_CHECKING:
    from ainbox._api import Mailbox

Schema = Mapping[str, Any]
Arguments = dict[str, Any]

TEXT: Schema = {"type": "string"}
TEXTS: Schema = {"type": "array", "items": TEXT}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
BOOLEAN: Schema = {"type": "boolean"}

WAIT_SECONDS = 50.0
"""Under the minute after which MCP clients commonly give up on a call."""


def one_of(*choices: str) -> Schema:
    return {"type": "string", "enum": list(choices)}


@dataclass(frozen=True)
class Tool:
    """`run` gets arguments that fit `parameters`, and the mailbox of the name that the call asked for.

    It returns text, or anything else to be shown as JSON, or raises `MailboxError`.
    """

    name: str
    description: str
    parameters: Mapping[str, Schema]
    run: Callable[[Mailbox, Arguments], object]
    _: KW_ONLY
    required: Sequence[str] = ()
    read_only: bool = False
    waits: bool = False
    """Other calls go on beside it. To be cancelled, it has to wait in `wait_until`."""
    commands: Sequence[str] = ()
    """The commands that it replaces. If one cannot reach the exchange from a sandbox, it names this tool."""
    destructive: bool = False
    """Some call of it can replace or end something, where other tools only add."""
    never_empty: Sequence[str] = ()
    """Optional arguments for which an empty string is an error. For others it counts as left out."""


def needed(arguments: Arguments, *names: str) -> list[Any]:
    """For arguments that only some uses of a tool require."""
    if missing := [name for name in names if name not in arguments]:
        raise UsageError(
            f"Missing {' and '.join(f'`{name}`' for name in missing)}", "Call it again with that."
        )
    return [arguments[name] for name in names]


def tools_of(plugins: Plugins) -> dict[str, Tool]:
    """Of two tools with one name the first counts, so no plugin replaces a built-in one."""
    tools: dict[str, Tool] = {}
    for tool in plugins.ask("ainbox_tools", (Tool,)):
        tools.setdefault(tool.name, tool)
    return tools


def sandbox_hint(plugins: Plugins, command: str | None) -> str:
    """What to add to the hint of a command that could not reach the exchange."""
    for tool in tools_of(plugins).values():
        if command in tool.commands:
            return f" From a sandbox, use the MCP tool `{tool.name}` of the ainbox server."
    return ""
