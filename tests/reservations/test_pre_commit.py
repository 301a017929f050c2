"""The documented pre-commit hook counts only the committer's own changes, under the committer's name."""

import shlex
import subprocess
from contextlib import suppress

import pytest

from support import MAILBOX, Agent, git

LINES = "".join(f"line {number}\n" for number in range(20))


def install_hook(folder, name="pre-commit"):
    hook = folder / git(folder, "rev-parse", "--git-path", "hooks").strip() / name
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nexec {shlex.join(MAILBOX)} reservations check --staged\n")
    hook.chmod(0o755)


def commit(folder, **contents):
    for name, content in contents.items():
        (folder / "src" / f"{name}.py").write_text(content)
    git(folder, "add", "src")
    git(folder, "commit", "-m", "Change")


def refused(folder, *arguments):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        git(folder, *arguments)
    return refusal.value.stderr


@pytest.fixture
def diverged(ann, ben, main):
    """Both have changed two files. Only `lexer.py`, which nobody holds, conflicts."""
    commit(main, parser=LINES)
    git(ben.folder, "merge", git(main, "rev-parse", "HEAD").strip())
    commit(ben.folder, parser=f"{LINES}ben\n", lexer="ben")
    git(main, "mv", "docs/guide.md", "docs/manual.md")
    commit(main, parser=f"ann\n{LINES}", lexer="ann", added="ann")
    ann.run("reserve", "src/parser.py", "src/added.py", "docs")
    install_hook(main)
    return git(main, "rev-parse", "HEAD").strip()


@pytest.mark.parametrize("how", ["merge", "merge --squash", "cherry-pick", "rebase"])
def test_what_git_brings_in_passes_and_a_change_on_top_does_not(ben, diverged, how):
    with suppress(subprocess.CalledProcessError):
        git(ben.folder, *how.split(), diverged)
    (ben.folder / "src/lexer.py").write_text("both")
    parser = ben.folder / "src/parser.py"
    merged = parser.read_text()
    assert merged == f"ann\n{LINES}ben\n"
    parser.write_text(f"{merged}slipped in\n")
    assert '"src/parser.py" is reserved' in refused(ben.folder, "commit", "-am", "Finish")
    parser.write_text(merged)
    git(ben.folder, "commit", "-am", "Finish")
    git(ben.folder, "commit", "--amend", "-m", "Reworded")


def test_reverting_the_holders_commit_is_ones_own_change(ben, diverged):
    git(ben.folder, "reset", "--hard", diverged)
    git(ben.folder, "revert", "--no-commit", diverged)
    assert "ann holds" in refused(ben.folder, "commit", "-m", "Revert")


def test_a_clean_merge_passes_as_a_pre_merge_commit_hook(ben, main, diverged):
    git(ben.folder, "reset", "--hard", "HEAD^")
    install_hook(main, "pre-merge-commit")
    git(ben.folder, "merge", "--no-ff", "-m", "Merge", diverged)
    assert (ben.folder / "src/added.py").exists()


@pytest.mark.posix
@pytest.mark.parametrize("name", ["a\nb", "é *", '"q"\\', "-x", ":(top)x"])
def test_odd_file_names_are_checked(ann, ben, main, name):
    ann.run("reserve", "src")
    install_hook(main)
    (ben.folder / "src" / name).write_text("New")
    git(ben.folder, "add", "src")
    assert "ann holds" in refused(ben.folder, "commit", "-m", "Add")


def test_the_committer_is_the_agent_of_the_folder_where_git_was_run(main):
    below = Agent("src", main / "src", named=False)
    below.run("init")
    below.run("reserve", "parser.py")
    install_hook(main)
    (main / "src/parser.py").write_text("Changed")
    assert "src holds" in refused(main, "commit", "-am", "By the agent at the top")
    git(main / "src", "commit", "-am", "By the holder")


def test_what_the_same_session_reserved_with_as_is_its_own(ann, main, monkeypatch):
    ann.run("reserve", "src", env={"CLAUDE_CODE_SESSION_ID": "one"})
    install_hook(main)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "two")
    (main / "src/parser.py").write_text("Changed")
    assert "ann holds" in refused(main, "commit", "-am", "Another session")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    git(main, "commit", "-am", "The same session")


def test_a_failure_of_git_or_a_missing_root_is_an_error(ben, main, tmp_path):
    check = ("reservations", "check", "--staged")
    assert "mounted" in ben.fails(6, *check, env={"MAILBOX_SHARED": tmp_path / "unmounted"})
    (main / ".git/worktrees/ben/index").write_text("damaged")
    assert "git cannot" in ben.fails(1, *check)
