"""What a commit changes, and which of that is the committer's own doing."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator

from ainbox import MailboxError
from ainbox.plugin import find_workspace, project_of, work_tree_top

from .repositories import text_of

_DIFF = ("diff", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z")
_NO_ANSWER, _UNKNOWN_OPTION = 1, (128, 129)
_MOST_SQUASHED = 500


def committers_workspace(folder: str) -> str:
    """Git starts a hook at the top of the work tree, and says in GIT_PREFIX where the committer was.

    A submodule without a mailbox is worked on by the agent of the project around it.
    """
    started_in = os.path.normpath(os.path.join(folder, os.environ.get("GIT_PREFIX", "")))
    nearest = workspace = find_workspace(started_in if os.path.isdir(started_in) else folder)
    while not os.path.isdir(os.path.join(workspace, ".mailbox")):
        is_submodule = os.path.isfile(os.path.join(workspace, ".git")) and project_of(workspace) == workspace
        if not is_submodule or not work_tree_top(os.path.dirname(workspace)):
            return nearest
        workspace = find_workspace(os.path.dirname(workspace))
    return workspace


class Commit:
    """The one that git is about to make. Paths are absolute, and a renamed file has both of its names."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._top = os.path.realpath(self._git("rev-parse", "--show-toplevel"))

    def files(self) -> set[str]:
        return self._differing("--cached")

    def brought_in(self) -> set[str]:
        """The files that are staged just as a merge, a cherry-pick or a rebase has left them."""
        staged, found = self.files(), set()
        for base, theirs in self._incoming():
            changed = self._differing(base, theirs) if base else staged
            found |= changed - self._differing("--cached", theirs)
            if base and (merged := self._merged(base, theirs)):
                found |= staged - self._differing("--cached", merged)
        return found

    def _incoming(self) -> Iterator[tuple[str, str]]:
        """Pairs of a base, which may be empty, and a commit that is being merged or picked."""
        state = self._git("rev-parse", "--absolute-git-dir")

        def commits_in(name: str, start: str = "") -> list[str]:
            text = text_of(os.path.join(state, name))
            return re.findall(rf"(?m)^{start}([0-9a-f]{{40,64}})\b", text)

        # Before pre-merge-commit, git names them only in the environment.
        merged = commits_in("MERGE_HEAD") or [
            name.removeprefix("GITHEAD_") for name in os.environ if re.fullmatch("GITHEAD_[0-9a-f]+", name)
        ]
        if squashed := commits_in("SQUASH_MSG", "commit ")[:_MOST_SQUASHED]:
            merged += self._git("merge-base", "--independent", *squashed).split()
        for commit in merged:
            yield self._git("merge-base", "HEAD", commit, allowed=(_NO_ANSWER,)), commit
        picked = commits_in("CHERRY_PICK_HEAD")
        if any(os.path.isdir(os.path.join(state, name)) for name in ("rebase-merge", "rebase-apply")):
            picked += commits_in("REBASE_HEAD")
        for commit in picked:
            yield self._git("rev-parse", "--quiet", "--verify", f"{commit}^", allowed=(_NO_ANSWER,)), commit

    def _merged(self, base: str, theirs: str) -> str:
        """The tree that git makes of both sides by itself. Empty before git 2.38, which cannot tell."""
        # Two commits on top of `base` make that the merge base, which only git 2.40 has an option for.
        author = ("-c", "user.name=AInbox", "-c", "user.email=ainbox@example.invalid")
        sides = [
            self._git(*author, "commit-tree", "--no-gpg-sign", "-p", base, "-m", side, f"{side}^{{tree}}")
            for side in ("HEAD", theirs)
        ]
        answer = self._git("merge-tree", "--write-tree", *sides, allowed=(_NO_ANSWER, *_UNKNOWN_OPTION))
        return answer.partition("\n")[0]

    def _differing(self, *sides: str) -> set[str]:
        names = self._git(*_DIFF, *sides, "--").split("\0")
        return {os.path.join(self._top, os.path.normpath(name)) for name in names if name}

    def _git(self, *arguments: str, allowed: tuple[int, ...] = ()) -> str:
        try:
            done = subprocess.run(["git", *arguments], cwd=self._folder, capture_output=True, check=False)
        except FileNotFoundError:
            raise MailboxError(
                "--staged needs git, which is not on PATH", "Name the files instead."
            ) from None
        if done.returncode not in (0, *allowed):
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise MailboxError(f"git cannot list the staged files: {cause}", "Run this in a git work tree.")
        return os.fsdecode(done.stdout).removesuffix("\n")
