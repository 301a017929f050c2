"""`mailbox hook`: with nothing new, and with much that is."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .bench_mail import SEND
from .harness import MAILBOX, Bench, Figure, Place, Ratio, Timer
from .stock import link, message, write

PLUGIN = Path(__file__).resolve().parent.parent / "plugins" / "claude" / "ainbox"
HOOK = (MAILBOX, "hook", "claude", "PostToolUse")
BEFORE_AN_EDIT = (MAILBOX, "hook", "claude", "PreToolUse")


def fed(place: Place, *command: str, before: Callable[[], object] = lambda: None) -> Timer:
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "a.py"}} if command == BEFORE_AN_EDIT else {}
    return place.timer(*command, before=before, stdin=place.hook_input(**edit))


def plugins_command(event: str) -> tuple[str, ...]:
    hooks = json.loads((PLUGIN / "hooks" / "hooks.json").read_bytes())["hooks"]
    return "sh", "-c", hooks[event][0]["hooks"][0]["command"]


def announcing(place: Place) -> Timer:
    return fed(place, *HOOK, before=lambda: place.run(*SEND, "--now"))


def measure(bench: Bench) -> Iterator[Figure]:
    place = bench.place("hooks")
    bare = fed(place, sys.executable, "-c", "pass")
    yield Figure("An idle `mailbox hook`, against `python -c pass`", Ratio(fed(place, *HOOK), bare, 51), 2)
    what = "The hook before an edit, with no reservations, against the same"
    yield Figure(what, Ratio(fed(place, *BEFORE_AN_EDIT), bare, 51), 2)

    place.environment["CLAUDE_PLUGIN_ROOT"] = str(PLUGIN)
    fed(place, *plugins_command("SessionStart"))()
    for event, what in (("PostToolUse", "after a tool"), ("PreToolUse", "before a shell call")):
        whole = fed(place, *plugins_command(event))
        yield Figure(f"The plugin's whole idle hook {what}, against the same", Ratio(whole, bare, 51), 2)

    listing = place.timer(MAILBOX, "list")
    yield Figure("A hook that announces mail, against `list`", Ratio(announcing(place), listing, 10), None)

    large = bench.place("hooks-large")
    write(large.mailbox / "inbox", (message(number, "me", "word " * 100_000) for number in range(500)))
    huge = bench.place("hooks-huge")
    link(bench.stock.for_me, huge.mailbox / "inbox")
    huge.run(MAILBOX, "list")
    for what, crowded in (("500 unread messages of 500 kB", large), ("100,000 unread messages", huge)):
        yield Figure(
            f"The same beside {what}, against a few", Ratio(announcing(crowded), announcing(place), 5), None
        )
    yield Figure("An idle hook beside 100,000, against `python -c pass`", Ratio(fed(huge, *HOOK), bare), 2)
