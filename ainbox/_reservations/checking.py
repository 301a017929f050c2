"""Whether files are another agent's to edit."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

from .._core.announcements import quoted
from .._core.errors import ConflictError, MailboxError
from .._core.session import Session
from . import patterns, record, repositories, wording
from .record import Reservation


class Clash(NamedTuple):
    path: str
    """From the top of the repository."""
    reservation: Reservation


def clashes(
    session: Session, paths: Iterable[str], is_own: Callable[[Reservation], bool], *, wild: bool = False
) -> list[Clash]:
    """For absolute paths, which with `wild` are patterns.

    A shared reservation keeps out only those who do not share the file.
    """
    meets, covers = (patterns.overlap, patterns.includes) if wild else (patterns.matches, patterns.matches)
    own_tree = repositories.tree_of(session.workspace.path)
    held_in = cache(partial(record.held_in, session))
    found = []
    for path in paths:
        for tree, relative in repositories.trees_around(path, own_tree):
            touched = [one for one in held_in(tree.key) if meets(one.pattern, relative)]
            own = [one.pattern for one in touched if is_own(one)]
            found += [
                Clash(relative, one)
                for one in touched
                if not any(covers(mine, relative) or patterns.includes(mine, one.pattern) for mine in own)
            ]
    return found


def refusal(found: list[Clash]) -> ConflictError:
    texts = [f"{quoted(path, 200)} is reserved: {wording.holding(held)}" for path, held in found]
    return ConflictError(wording.several(texts), wording.way_out(found[0].reservation))


def staged_files(folder: str, top: str) -> list[str]:
    """Both names of a renamed file."""
    import subprocess

    command = ["git", "diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    except FileNotFoundError:
        raise MailboxError("--staged needs git, which is not on PATH", "Name the files instead.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise MailboxError(f"git cannot list the staged files: {cause}", "Run this in a git work tree.")
    return [
        os.path.join(top, os.path.normpath(os.fsdecode(name))) for name in done.stdout.split(b"\0") if name
    ]
