"""Finding a host's program, and running its plugin commands."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from functools import partial

from ainbox._core.errors import MailboxError, NotFoundError, TimedOutError
from ainbox._core.system import files
from ainbox._core.system.text import clip
from ainbox._hosts.adapters.host import Host, Run

PATIENCE_SECONDS = 120


def variable_of(host: Host) -> str:
    return f"MAILBOX_{host.name.upper()}_BIN"


def find(host: Host) -> Run | None:
    program = path_of(host)
    return None if program is None else partial(_run, host, program)


def environment_for(host: Host) -> dict[str, str]:
    return {**os.environ, **host.variables()}


def path_of(host: Host) -> str | None:
    if chosen := os.environ.get(variable_of(host), "").strip():
        program = shutil.which(os.path.expanduser(chosen))
        if program is None:
            raise NotFoundError(
                f"{variable_of(host)} is {chosen}, which is no program", "Correct or unset it."
            )
    else:
        # Not from the current folder, which on Windows `which` would look in first.
        folders = filter(os.path.isabs, [*os.get_exec_path(), *host.usual_folders(), *_common_folders()])
        names = [host.name + ending for ending in ((".exe", ".cmd") if os.name == "nt" else ("",))]
        paths = (os.path.join(folder, name) for folder in folders for name in names)
        program = next(filter(None, map(shutil.which, paths)), None)
    return None if program is None else os.path.abspath(program)


def _common_folders() -> list[str]:
    import platformdirs

    return [
        os.path.join(files.home(), ".local", "bin"),
        platformdirs.user_data_dir("npm", False, roaming=True),
        platformdirs.user_data_dir("pnpm", False),
        os.path.join(platformdirs.user_data_dir("WinGet", "Microsoft"), "Links"),
    ]


def _run(host: Host, program: str, *arguments: str) -> str:
    """In an empty folder, so that no project's settings count as the user's."""
    line = " ".join([host.name, *arguments])
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as nowhere:
            done = subprocess.run(
                [program, *arguments],
                cwd=nowhere,
                env=environment_for(host),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=PATIENCE_SECONDS,
                check=False,
            )
    except subprocess.TimeoutExpired:
        raise TimedOutError(f"`{line}` did not end", "Run it yourself to see why.") from None
    if done.returncode:
        cause = clip(" ".join((done.stderr.strip() or done.stdout).split()), 300) or "no output"
        raise MailboxError(f"`{line}` exited {done.returncode}: {cause}", "Mend that, or update the host.")
    return done.stdout
