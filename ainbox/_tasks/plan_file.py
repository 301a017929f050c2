"""Reading a plan's YAML. Every value is text as it was typed, so `no`, `1.10` and `010` are good keys."""

from __future__ import annotations

import re
from difflib import get_close_matches
from typing import Any

import yaml

from ainbox import InvalidValueError
from ainbox.plugin import clip

from .drafts import Draft

_FIELDS = ("key", "title", "body", "to", "after", "files", "review", "priority")
_OTHER_WORDS = {"id": "key", "owner": "to", "assignee": "to", "description": "body", "depends_on": "after"}
_EXAMPLE = "Write a list such as `- {key: api, title: Build the API, after: [schema], files: ['src/**']}`."
_SMART_QUOTED = re.compile("[\u201c\u201e]([^\u201c\u201d]*)[\u201c\u201d]|\u2018([^\u2018]*)\u2019")
_SMART_VALUE = re.compile(r"(?m)^([ -]*\w+: +)\u201c([^\u201c\u201d\n]*)\u201d *$")


def drafts_in(text: str) -> list[Draft]:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    top = _parsed(re.sub(r"(?m)^```\w* *$", "", text))  # A plan is often copied from a chat, with its fence.
    if isinstance(top, yaml.MappingNode) and [name.value for name, _ in top.value] == ["tasks"]:
        top = top.value[0][1]
    if top is None:
        raise InvalidValueError("The plan is empty", _EXAMPLE)
    if not isinstance(top, yaml.SequenceNode):
        raise _mistake(top, "It is not a list of tasks")
    return list(map(_draft, top.value))


def _parsed(text: str) -> yaml.Node | None:
    """What YAML refuses is read again as it was meant: with spaces for other indents, and plain quotes."""
    meant = re.sub(r"(?m)^[\t\xa0 ]*(-[\t\xa0 ]+)?(\w+:[\t\xa0 ]+)?", _with_spaces, text)
    meant = _SMART_VALUE.sub(lambda found: found[1] + "'" + found[2].replace("'", "''") + "'", meant)
    meant = re.sub(r"(?im)^( *(?:- +)?(?:to|review): +)(@user)(?=\s|$)", r"\1'\2'", meant)
    is_misread = re.search(r"(?m)^ *(-|\w+:)?\xa0|^- +\w+:\xa0", text)
    try:
        try:
            return _composed(meant if is_misread else text)
        except yaml.MarkedYAMLError:
            return _composed(meant)
    except yaml.MarkedYAMLError as error:
        mark = (error.context_mark if "scanning" in str(error.context) else None) or error.problem_mark
        line, problem = mark.line + 1 if mark else 1, error.problem
    except yaml.reader.ReaderError as error:
        line, problem = text.count("\n", 0, error.position) + 1, error.reason
    except (RecursionError, ValueError, OverflowError):
        raise InvalidValueError("The plan is not valid YAML", _EXAMPLE) from None
    raise InvalidValueError(
        f"Line {line} of the plan is not valid YAML: {problem}",
        "Check its indent. Put quotes around a text that has `: ` or starts with `*`.",
    )


def _with_spaces(start: re.Match[str]) -> str:
    indent, rest = re.split(r"(?=\S)|$", start[0], maxsplit=1)
    return indent.replace("\t", "  ").replace("\xa0", " ") + re.sub("[\t\xa0]", " ", rest)


def _composed(text: str) -> yaml.Node | None:
    node: yaml.Node | None = yaml.compose(text, Loader=yaml.BaseLoader)
    return node


def _mistake(node: yaml.Node, what: str, hint: str = _EXAMPLE) -> InvalidValueError:
    return InvalidValueError(f"Line {node.start_mark.line + 1} of the plan: {what}", hint)


def _draft(node: yaml.Node) -> Draft:
    if not isinstance(node, yaml.MappingNode):
        raise _mistake(node, "A task is a set of fields, such as `title: Build the API`")
    fields: dict[str, Any] = {"title": ""}
    lines = {"": node.start_mark.line + 1}
    for label, value in node.value:
        name = _text(label, "A field's name").lower()
        if name not in _FIELDS:
            near = [_OTHER_WORDS[name]] if name in _OTHER_WORDS else get_close_matches(name, _FIELDS, 1)
            hint = f"Did you mean `{near[0]}`?" if near else f"The fields are {', '.join(_FIELDS)}."
            raise _mistake(label, f"There is no field {clip(name)!r}", hint)
        if name in lines:
            raise _mistake(label, f"`{name}` is there twice", "Start each task with `- `.")
        lines[name] = label.start_mark.line + 1
        if not _is_left_out(name, value):
            fields[name] = _value(name, value)
    return Draft(**fields, lines=lines)


def _is_left_out(name: str, node: yaml.Node) -> bool:
    nothing = ("",) if name in ("key", "title") else ("", "~", "null")
    return isinstance(node, yaml.ScalarNode) and node.value in (("",) if node.style else nothing)


def _value(name: str, node: yaml.Node) -> object:
    if name in ("after", "files") and isinstance(node, yaml.SequenceNode):
        return [_text(item, f"Each of `{name}`") for item in node.value]
    text = _text(node, f"`{name}`")
    if name in ("after", "files"):
        return [part.strip() for part in re.split(r",(?![^{]*\})", text) if part.strip()]
    if name == "priority":
        if not re.fullmatch(r"[-+]?[0-9]{1,12}", text):
            raise _mistake(node, f"The priority {clip(text)!r} is no whole number", "The lowest goes first.")
        return int(text)
    return text.rstrip("\n")


def _text(node: yaml.Node, what: str) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _mistake(node, f"{what} must be one text", "Put quotes around it if it has `: `, `[` or `{`.")
    found = None if node.style else _SMART_QUOTED.fullmatch(node.value)
    return str(found[1] or found[2] or "" if found else node.value)
