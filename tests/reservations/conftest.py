import pytest

from support import git, repository


@pytest.fixture
def main(tmp_path):
    folder = repository(tmp_path.resolve() / "main")
    for name in ("src/parser.py", "src/lexer.py", "docs/guide.md", "Makefile"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Add files")
    return folder


@pytest.fixture
def ann(agent, main):
    return agent("ann", folder=main)


@pytest.fixture
def ben(agent, main):
    """In a worktree inside the main checkout, where Claude Code puts them."""
    git(main, "worktree", "add", main / ".claude" / "worktrees" / "ben")
    return agent("ben", folder=main / ".claude" / "worktrees" / "ben")
