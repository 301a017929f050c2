"""Small JSON objects of our own. One that is missing or damaged reads as empty."""

from __future__ import annotations

import json
from typing import Any

from . import files


def load(path: str) -> dict[str, Any]:
    """A disk's error is raised, or the caller would go on to replace what the file says."""
    try:
        value = json.loads(files.read_bytes(path) or b"{}")
    except OSError as error:
        if files.is_transient(error):
            raise
        return {}
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def update(path: str, **changes: object) -> None:
    """Keys that a later release has added stay."""
    save(path, {**load(path), **changes})


def save(path: str, value: dict[str, Any]) -> None:
    files.replace(path, json.dumps({"schema": 1, **value}).encode() + b"\n", durable=False)
