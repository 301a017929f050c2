"""The hook before an edit, in the real hosts."""

import pytest

from support import git, repository
from support.scripted_model import Shell, Tool
from support.team import states

pytestmark = pytest.mark.posix


def writing(host, path):
    if host == "claude":
        return Tool("Write", {"file_path": str(path), "content": "Mine.\n"})
    return Tool("create", {"path": str(path), "file_text": "Mine.\n"})


@pytest.mark.parametrize("name", ["claude", "copilot"])
def test_an_edit_of_a_reserved_file_is_refused_until_it_is_released(
    real, model, agent, bundle, tmp_path, name
):
    main, tree = repository(tmp_path / "main"), tmp_path / "worker"
    git(main, "worktree", "add", tree)
    holder, seen = agent("holder", folder=main), []
    holder.run("reserve", "*.py", "--reason", "New grammar")

    def after_the_release(request):
        seen.extend([states(holder)["worker"], (tree / "parser.py").exists()])
        holder.run("release")
        return writing(name, tree / "parser.py")

    script = model.script(
        "First job",
        writing(name, tree / "parser.py"),
        writing(name, tree / "notes.md"),
        Shell("mailbox reserve own.txt"),
        writing(name, tree / "own.txt"),
        after_the_release,
    )
    permission = ("--permission-mode", "acceptEdits") if name == "claude" else ()
    real(name).prompt("First job", tree, "--plugin-dir", bundle / "plugins" / name / "ainbox", *permission)

    assert 'holder holds "*.py" for "New grammar"' in script.at(1).news
    assert "mailbox ask --to holder" in script.at(1).news
    assert seen == ["working", False]
    assert [(tree / file).read_text() for file in ("notes.md", "own.txt", "parser.py")] == 3 * ["Mine.\n"]
    assert states(holder)["worker"] == "gone"
