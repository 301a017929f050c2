"""Starting the process that sends alerts. Hooks and commands run this, so it waits for nothing."""

from __future__ import annotations

import os
import time

from ainbox._core.config.settings import SHARED_ROOT
from ainbox._core.context import Context
from ainbox._core.system import caches, clock, files, installation

_SETTLE_SECONDS = 3
"""The command that started it may have yet to act, and one look serves all activity until then."""
_ABANDONED_SECONDS = 12


def start(context: Context) -> None:
    """A sandbox that ends a command's children or cuts their network usually forbids the marker too."""
    marker = _marker(context, is_unasked=bool(context.settings.from_hook))
    if os.path.exists(marker) and 0 <= clock.age(os.path.getmtime(marker)) < _ABANDONED_SECONDS:
        return
    files.replace(marker, b"", durable=False)
    import subprocess

    root = context.settings.shared_root
    subprocess.Popen(
        [*installation.own_command(), "notify", f"--after-activity-in={context.workspace.path}"],
        cwd=files.home(),
        env={**os.environ, str(SHARED_ROOT.variable): root.value} if root.source == "argument" else None,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def settle(context: Context) -> None:
    """For the new process, before it looks. Any activity after this starts another."""
    time.sleep(_SETTLE_SECONDS)
    for is_unasked in (False, True):
        files.remove(_marker(context, is_unasked=is_unasked))


def _marker(context: Context, *, is_unasked: bool) -> str:
    """Hooks and servers run outside any sandbox, so they do not count on a command's child."""
    name = caches.short_name(f"{context.settings.shared_root.value} {is_unasked}")
    return os.path.join(caches.user_cache_folder(), "alerts", name)
