"""`mailbox.pyz --install`, which the install scripts end with, and `--repair`, which the launcher calls.

An install unpacks the zipapp beside the present tree, tries it, and switches by replacing the launcher.
This runs from inside the zipapp, where nothing stays compiled, so it does without click.
"""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

from ainbox._core.errors import ConflictError, MailboxError, UsageError, describe
from ainbox._core.system import caches, files, installation
from ainbox._core.system.text import inert_line
from ainbox._install.boot.tree_start import ARCHIVE
from ainbox._version import __version__

from . import launcher, tree
from .generations import Generations

FOLDER_VARIABLE = "AINBOX_INSTALL_DIR"


class Installed(NamedTuple):
    launcher: str
    set_aside: str | None
    """The backup of another program that was at the launcher's path."""


def chosen_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(FOLDER_VARIABLE) or "~/.local/bin"))


def programs_folder() -> str:
    return os.path.join(installation.user_data_folder(), "program")


def trees_for(folder: str) -> Generations:
    """Each launcher has its own. Outside the home folder they lie beside it, so other users can read them."""
    if not files.is_under_home(folder):
        return Generations(os.path.join(folder, ".ainbox"))
    return Generations(os.path.join(programs_folder(), caches.short_name(os.path.realpath(folder))))


def install(archive: str, folder: str) -> Installed:
    path = os.path.join(folder, launcher.NAME)
    if os.path.isdir(path):
        raise ConflictError(f"{path} is a folder", f"Move it away, or set {FOLDER_VARIABLE}.")
    with open(archive, "rb") as stream:
        zipapp = stream.read()
    name = hashlib.sha256(zipapp).hexdigest()[:16]
    trees = trees_for(folder)
    target = os.path.join(trees.folder, name)
    files.make_folder(folder)
    with trees.lock():
        if os.path.isdir(target):
            files.replace(os.path.join(target, ARCHIVE), zipapp)
            tree.repair(target)
            tree.compile_ahead(target)
        else:
            with trees.adding(name) as partial:
                tree.unpack(zipapp, partial)
        former = [old for old in trees.names() if launcher.starts(path, old)]
        set_aside = _replace_launcher(path, target)
        trees.prune(keep=[name, *former])
    return Installed(path, set_aside)


def adopt_interpreter(path: str, target: str) -> None:
    """Make the launcher use this interpreter, unless an upgrade has replaced it meanwhile."""
    with Generations(os.path.dirname(target)).lock():
        if launcher.starts(path, target):
            tree.compile_ahead(target)
            _replace_launcher(path, target)


def programs_set_aside(path: str) -> list[str]:
    """Oldest first."""
    return list(itertools.takewhile(files.is_taken, (_backup_path(path, n) for n in itertools.count(1))))


def _backup_path(path: str, number: int) -> str:
    return f"{path}.replaced-{number}"


def _replace_launcher(path: str, target: str) -> str | None:
    folder = os.path.dirname(path)
    with suppress(OSError):
        files.clear_abandoned(folder, os.listdir(folder))
    with files.staged(folder, launcher.content(path, target)) as staged:
        os.chmod(staged, 0o755)
        _check_starts(staged)
        set_aside = None
        if files.is_taken(path) and not launcher.read(path):
            set_aside = _back_up(path)
        try:
            launcher.switch(staged, path)
        except OSError:
            if set_aside and not os.path.lexists(path):
                os.rename(set_aside, path)
            raise
    return set_aside


def _back_up(path: str) -> str:
    """Keep another program called `mailbox`. With a hard link, the command is never missing meanwhile."""
    earlier = programs_set_aside(path)
    if earlier and os.path.samestat(os.lstat(earlier[-1]), os.lstat(path)):
        return earlier[-1]  # An install that was interrupted got this far.
    name = _backup_path(path, len(earlier) + 1)
    try:
        os.link(path, name, follow_symlinks=False)
    except (OSError, NotImplementedError):
        os.rename(path, name)
    return name


def _check_starts(staged: str) -> None:
    done = subprocess.run([staged, "--version"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise MailboxError(
            f"The new `mailbox` does not start: {cause}", "Try another release or another Python."
        )


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        match sys.argv[1:]:
            case ["--install"]:
                _install(sys.argv[0])
            case ["--repair", target]:
                tree.repair(target)
            case ["--repair", target, path]:
                adopt_interpreter(path, target)
            case _:
                raise UsageError("--install takes no arguments", f"{FOLDER_VARIABLE} names the folder.")
    except OSError as error:
        hint = f"Mend that, or set {FOLDER_VARIABLE} to another folder. Any former install is kept."
        _fail(MailboxError(f"Cannot install: {describe(error)}", hint))
    except MailboxError as error:
        _fail(error)
    except KeyboardInterrupt:
        sys.exit(130)


def _fail(error: MailboxError) -> None:
    print(inert_line(f"Error: {error}"), file=sys.stderr)
    sys.exit(error.exit_status)


def _install(archive: str) -> None:
    path, set_aside = install(archive, chosen_folder())
    lines = [f"Installed mailbox {__version__} at {path}"]
    if set_aside:
        lines.append(f"The program that was there is now {set_aside}; `mailbox uninstall` puts it back.")
    if problem := launcher.path_problem(path):
        lines += [
            f"{problem}. To mend that, run this and open a new terminal:",
            f"  {launcher.path_command(path)}",
        ]
    print(*map(inert_line, lines), sep="\n")
