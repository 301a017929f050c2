"""A tool's result, in a form that every host passes on to its model."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

SHOWN_BY_EVERY_HOST = 8000
"""So many characters of a result are never cut."""

# Names in the handshake. These hosts show their model `structuredContent` beside the text or instead of it,
# and may drop whatever follows a long text.
_HOSTS_THAT_WANT_TEXT = re.compile("claude-code|codex|copilot|qwen")


class AnswersFirst(NamedTuple):
    """Returned by a tool that must not mark anything as handled until its answer has left.

    `run` gets the function that sends the answer. If it does not call that, what it returns is the answer.
    """

    run: Callable[[Callable[[str], None]], str]


def tool_result(value: object, warnings: Sequence[str], client: str, *, failed: bool) -> dict[str, Any]:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    text, *notes = texts = [_valid_utf8(one) for one in (text, *(f"Warning: {one}" for one in warnings))]
    wants_text = _HOSTS_THAT_WANT_TEXT.search(client)
    if wants_text and len(text) > SHOWN_BY_EVERY_HOST:
        texts = [*(f"{note}\n" for note in notes), text]
    result = {"content": [{"type": "text", "text": one} for one in texts], "isError": failed}
    if not wants_text and _is_json_but_no_object(text):
        # Gemini CLI takes such a text for the missing `structuredContent`, then refuses it as no object.
        structure = {"result": text if isinstance(value, str) else json.loads(text)}
        result["structuredContent"] = {**structure, "warnings": notes} if notes else structure
    return result


def _is_json_but_no_object(text: str) -> bool:
    try:
        return not isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _valid_utf8(text: str) -> str:
    """A path may hold bytes that are no characters, and strict clients drop a response with those."""
    return text.encode(errors="replace").decode()
