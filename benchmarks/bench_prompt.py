"""What `init -g` adds to each request of a real host, in a project that does not use the mailbox."""

from __future__ import annotations

import importlib
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .harness import MAILBOX, Bench, Figure, Place

_TESTS = str(Path(__file__).resolve().parent.parent / "tests")
_HOSTS = (("claude", "Claude Code", 4850), ("copilot", "Copilot CLI", 9500))
"""The targets are the figures of 0.3.0."""
_PROMPT = "Say hello"
_PARTS = ("mark_read", "mailbox-basics", "orchestrator", "The `mailbox` command")
"""Words of a tool, a skill, an agent and the guide."""


def _support(module: str) -> Any:
    """The tests' own real hosts and scripted model, which have no type annotations."""
    if _TESTS not in sys.path:
        sys.path.append(_TESTS)
    return importlib.import_module(f"support.{module}")


def _request_length(host: Any, script: Any, place: Place) -> int:
    host.prompt(_PROMPT, place.workspace)
    return len(json.dumps(script.at(0).body))


def _added_characters(name: str, place: Place) -> int:
    home = place.shared.parent
    with _support("scripted_model").ScriptedModel() as model:
        host = _support("real_hosts").HOSTS[name](home, model, home.parent / "cache").with_mailbox()
        script = model.script(_PROMPT)
        without = _request_length(host, script, place)
        subprocess.run(host.scrubbed([MAILBOX, "init", "-g"]), cwd=home, check=True, capture_output=True)
        added = _request_length(host, script, place) - without
        for part in _PARTS:
            if part not in script.at(0).text:
                sys.exit(f"The request of {name} lacks {part!r}, so its figure would be too low.")
        return added


def measure(bench: Bench) -> Iterator[Figure]:
    for name, title, target in _HOSTS:
        if not shutil.which(name):
            print(f"{title} is passed over: there is no `{name}` on the PATH.", file=sys.stderr)
            continue
        added = _added_characters(name, bench.unused_place(name))
        yield Figure(
            f"Characters that the plugins and the guide add to a request of {title}", added, target, ""
        )
