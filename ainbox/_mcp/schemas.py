"""Each tool's JSON schema, and checking a call's arguments against it."""

from __future__ import annotations

import sys
from typing import Any

from ainbox._core.errors import UsageError
from ainbox._core.system.text import clip, valid_unicode
from ainbox._plugins.tools import TEXT, Arguments, Schema, Tool, needed

IDENTITY = "as"
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
}


def describe(tool: Tool) -> dict[str, Any]:
    # Codex asks the user before each call of a tool that may be destructive or reach an open world.
    writes = {"destructiveHint": tool.destructive, "openWorldHint": False}
    schema = {"type": "object", "properties": _parameters(tool)}
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": {**schema, "required": list(tool.required)} if tool.required else schema,
        "annotations": {"readOnlyHint": True} if tool.read_only else writes,
    }


def checked_arguments(tool: Tool, given: Arguments) -> Arguments:
    """Null counts as left out, and so do most empty optional strings: some models fill in every argument."""
    parameters = _parameters(tool)
    arguments = {}
    for name, value in given.items():
        if name not in parameters:
            raise UsageError(
                f"{tool.name} has no argument {clip(name)!r}", f"It takes {', '.join(parameters)}."
            )
        if name in tool.never_empty and isinstance(value, str) and not value.strip():
            raise UsageError(f"`{name}` is empty", "Give it a value, or leave it out.")
        if value is not None and (value != "" or name in tool.required):
            arguments[name] = _checked(name, value, parameters[name])
    needed(arguments, *tool.required)
    return arguments


def _parameters(tool: Tool) -> dict[str, Schema]:
    return {**tool.parameters, IDENTITY: TEXT}


def _checked(name: str, value: Any, schema: Schema) -> Any:
    kind = schema["type"]
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) not in _TYPES[kind]:
        raise UsageError(f"`{name}` has the wrong type", f"Give a JSON {kind}.")
    if "enum" in schema and value not in schema["enum"]:
        raise UsageError(f"`{name}` is {clip(value)!r}", f"Give one of {', '.join(schema['enum'])}.")
    if kind in ("integer", "number") and abs(value) > sys.maxsize:
        raise UsageError(f"`{name}` is out of range", "Give a smaller number.")
    if kind == "array":
        return [_checked(f"{name}[{number}]", item, schema["items"]) for number, item in enumerate(value)]
    return valid_unicode(value, f"argument `{name}`") if kind == "string" else value
