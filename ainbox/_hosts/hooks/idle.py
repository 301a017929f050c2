"""The shortcut for a hook with nothing to do. It runs after every tool call, so it imports almost nothing.

A full run leaves a stamp: which events need no answer, until when, and while which paths stay as they are.
In any doubt, the hook runs in full.
"""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SESSION_FIELDS = ("agent_id", "agentId", "session_id", "sessionId")
_VARIABLES = ("MAILBOX_AGENT_ID", "MAILBOX_SHARED", "MAILBOX_DISABLE_PLUGINS")
BEFORE_A_TOOL = ("PreToolUse", "preToolUse", "BeforeTool")
STAMP_VERSION = 1
OF_NOTICES, OF_EDITS = "idle", "edit"


class _Decoding:
    """What the scanner inside `json` asks of a decoder. Importing `json` would double a hook's time."""

    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def is_switched_off() -> bool:
    return os.environ.get("MAILBOX_HOOKS", "").strip().lower() in ("off", "false", "no", "0")


def state_folder() -> str:
    return os.path.join(os.path.expanduser("~"), ".mailbox", "state", "hooks")


def read_input() -> bytes:
    """Up to the end of the JSON object, since a host may leave stdin open."""
    data = b""
    try:
        while sys.stdin and not sys.stdin.isatty() and (more := os.read(sys.stdin.fileno(), 1 << 20)):
            data += more
            if more.rstrip().endswith(b"}") and _parsed(data) is not None:
                break
    except OSError:
        pass
    return data


def _parsed(data: bytes) -> "Any":
    """None if it is not JSON, or not all of it."""
    try:
        from _json import make_scanner

        scan = make_scanner(_Decoding)  # type: ignore[arg-type]
        return scan(data.decode("utf-8", "replace").lstrip("\ufeff \t\r\n"), 0)[0]
    except Exception:
        return None


def stamp_path(host: str, payload: dict[str, object], kind: str) -> str | None:
    for field in _SESSION_FIELDS:
        if value := payload.get(field):
            name = f"{host}-{value}"
            is_safe = name.isascii() and name.replace("-", "").replace("_", "").isalnum() and len(name) < 200
            return os.path.join(state_folder(), f"{name}.{kind}") if is_safe else None
    return None


def circumstances(payload: dict[str, object]) -> list[object]:
    return [STAMP_VERSION, payload.get("cwd"), *map(_without_login, map(os.environ.get, _VARIABLES))]


def _without_login(value: str | None) -> str | None:
    """The stamp is a file, and a URL may hold a password."""
    return value.rpartition("@")[2] if value and "://" in value else value


def fingerprint(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return [0, 0]
    return [status.st_mtime_ns, status.st_ctime_ns]


def has_nothing_to_do(host: str, event: str, data: bytes) -> bool:
    try:
        payload = _parsed(data)
        if event == "UserPromptSubmit" and payload.get("prompt") == "":
            event = "PostToolUse"  # Qwen Code submits the results of tools as an empty prompt.
        tool = payload.get("tool_name") or payload.get("toolName")
        with open(
            stamp_path(host, payload, OF_EDITS if event in BEFORE_A_TOOL else OF_NOTICES) or "", "rb"
        ) as stream:
            stamp = _parsed(stream.read())
        return bool(
            event in stamp["events"]
            and (not stamp["tools"] or tool in stamp["tools"])
            and stamp["from"] <= time.time() < stamp["until"]
            and stamp["circumstances"] == circumstances(payload)
            and not any(word.encode() in data for word in stamp["unless"])
            and all(fingerprint(path) == before for path, before in stamp["paths"].items())
        )
    except Exception:
        return False
