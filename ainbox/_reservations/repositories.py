"""From a path as it was typed to a repository, and to a pattern from that repository's top."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ainbox import InvalidValueError
from ainbox.plugin import clip, find_workspace, origin_of, project_of, single_line, work_tree_top

from . import patterns

MOST_PATTERNS = 500
_LONGEST_PATTERN = 500
_LONGEST_FILE = 1024 * 1024
_WORK_TREE = r'\n[ \t]*worktree[ \t]*=[ \t]*"?([^\n"]+)'

Spellings = dict[str, str]
"""One path or pattern from the top of each repository around it, by key. A submodule's file has several."""


class Tree(NamedTuple):
    """A work tree, or a workspace that is in none."""

    top: str
    project: str
    """The folder that all worktrees of the repository have in common."""

    @property
    def key(self) -> str:
        """Its origin, or else its path and inode: containers often have different projects at one path."""
        if origin := origin_of(self.project):
            return f"origin {origin}"
        return f"{os.stat(self.project).st_ino} {self.project}"

    def relative(self, path: str) -> str | None:
        if not os.path.normcase(os.path.join(path, "")).startswith(
            os.path.normcase(os.path.join(self.top, ""))
        ):
            return None
        return os.path.relpath(path, self.top).replace(os.sep, "/")


def tree_of(workspace: str) -> Tree:
    return Tree(work_tree_top(workspace) or workspace, project_of(workspace))


def trees_around(path: str, own: Tree) -> Iterator[tuple[Tree, str]]:
    """Each repository that holds `path`, the innermost first, with the path from its top."""
    trees: dict[str, Tree] = {}
    folder = path
    while (top := work_tree_top(folder)) and top != os.path.dirname(top):
        trees.setdefault(project_of(top), Tree(top, project_of(top)))
        folder = os.path.dirname(top)
    trees.setdefault(own.project, own)
    if len(trees) == 1 and own.relative(path) is None and (found := find_workspace(path)) != path:
        trees.setdefault(found, Tree(found, found))
    return ((tree, relative) for tree in trees.values() if (relative := tree.relative(path)))


def spellings(path: str, own: Tree) -> Spellings:
    found: Spellings = {}
    for tree, relative in trees_around(path, own):
        found.setdefault(tree.key, relative)
        if checkout := _checkout_of(tree.project):
            for other, there in trees_around(os.path.join(checkout, relative), own):
                found.setdefault(other.key, there)
    return found


def _checkout_of(project: str) -> str | None:
    """The worktrees of a submodule have only its git folder in common. This is where it is checked out."""
    if os.path.lexists(os.path.join(project, ".git")):
        return None
    found = re.search(_WORK_TREE, text_of(os.path.join(project, "config")))
    return os.path.realpath(os.path.join(project, found[1].strip())) if found else None


def spellings_in(tree: Tree, pattern: str) -> Spellings:
    return {**spellings(os.path.join(tree.top, pattern), tree), tree.key: pattern}


def in_any(compare: Callable[[str, str], bool], one: Spellings, other: Spellings) -> bool:
    """Whether `compare` holds in some repository that has both."""
    return any(compare(one[key], other[key]) for key in one if key in other)


def spelled_out(typed: Iterable[str], folder: str) -> list[str]:
    found: list[str] = []
    for one in typed:
        pattern = single_line(one, "pattern")
        if not pattern.strip() or "\0" in pattern or len(pattern) > _LONGEST_PATTERN:
            raise InvalidValueError(
                f"{clip(pattern)!r} is no usable pattern",
                "Give a path such as src/parser.py or 'src/**'.",
            )
        is_a_file = os.path.lexists(os.path.join(folder, pattern))
        found += [pattern] if is_a_file else patterns.alternatives(pattern, MOST_PATTERNS)
        if len(found) > MOST_PATTERNS:
            raise too_many()
    return list(dict.fromkeys(filter(None, found)))


def too_many() -> InvalidValueError:
    return InvalidValueError(
        f"That is more than {MOST_PATTERNS} patterns", "Name their folder, or quote a wildcard: 'src/*.py'."
    )


def absolute(typed: str, folder: str, own: Tree) -> str:
    """The pattern with links resolved. It starts in `folder`, unless its first name is only at the top."""
    # Whoever writes `**.py` means `**/*.py`.
    typed = re.sub(r"(?<![^/])\*{2,}(?=[^/*])", "**/*", os.path.expanduser(typed))
    first = typed.replace(os.sep, "/").partition("/")[0]
    is_from_top = not os.path.lexists(os.path.join(folder, first)) and os.path.lexists(
        os.path.join(own.top, first)
    )
    path = os.path.realpath(os.path.join(own.top if is_from_top else folder, typed))
    is_folder = typed.endswith(("/", os.sep)) or os.path.isdir(path) or _may_become_a_folder(path)
    is_whole = os.path.basename(path) == patterns.EVERYTHING
    return os.path.join(path, patterns.EVERYTHING) if is_folder and not is_whole else path


def locate(typed: str, folder: str, own: Tree, *, anywhere: bool = False) -> tuple[Tree, str]:
    """With `anywhere`, the pattern may be in another repository."""
    around = list(trees_around(absolute(typed, folder, own), own))
    found = [entry for entry in around if entry[0].project == own.project] or (around if anywhere else [])
    if not found:
        raise InvalidValueError(
            f"{clip(typed, 200)!r} is outside {own.top}", "Run this in the repository that holds it."
        )
    return found[0]


def _may_become_a_folder(path: str) -> bool:
    name = os.path.basename(path)
    return "." not in name and name != "*" and not os.path.lexists(path)


def text_of(path: str) -> str:
    """The start of one of git's own files. Empty if it is missing, or is a pipe, which would never end."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                return stream.read(_LONGEST_FILE).decode(errors="replace")
    return ""
