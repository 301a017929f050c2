"""The checks of keys and signing policy. An agent that has neither gets no findings."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import partial

from ainbox._core.config.settings import REQUIRE_SIGNED
from ainbox._core.context import Context
from ainbox._core.mail import set_aside
from ainbox._plugins.checks import Finding

from . import keyring
from .pins import how_to_trust

_warning = partial(Finding, check="keys", status="warning")


def findings(context: Context) -> Iterator[Finding]:
    if context.settings.is_ignored_here(REQUIRE_SIGNED):
        message = f"{context.workspace.config} sets require_signed, which counts only for a user"
        yield _warning(message=message, remedy="Run `mailbox config -g --set require_signed true`.")
    if count := len(set_aside.paths(context)):
        message = f"{count} set aside in {set_aside.folder(context)}"
        yield _warning(message=message, remedy="`mailbox keys list` shows why. Delete what is forged.")
    if not (context.is_protected or context.settings.encrypt):
        return
    if context.has_keys:
        yield from _modes(context.keys_folder)
    else:
        yield _warning(
            message=f"{context.agent} has none, so its mail is unsigned", remedy="Run `mailbox keys init`."
        )
    for entry in keyring.entries(context):
        if entry.state == "own" and entry.card:
            yield Finding(
                check="keys", status="ok", message=f"{entry.card.fingerprint}, in {context.keys_folder}"
            )
        elif entry.state == "unpublished":
            yield _warning(
                message=f"the exchange lacks the key of {entry.name}", remedy="Run `mailbox keys init`."
            )
        elif entry.state in ("changed", "damaged"):
            yield _warning(
                message=f"the key of {entry.name} is {entry.state}", remedy=how_to_trust(entry.name)
            )


def _modes(folder: str) -> Iterator[Finding]:
    if sys.platform == "win32":
        return
    for path in (folder, *(os.path.join(folder, name) for name in sorted(os.listdir(folder)))):
        if (mode := os.stat(path).st_mode) & 0o077:
            yield Finding(
                check="keys",
                status="fault",
                message=f"others can open {path}",
                remedy="Take their rights away with `chmod go=`.",
                fix=partial(os.chmod, path, mode & 0o700),
            )
