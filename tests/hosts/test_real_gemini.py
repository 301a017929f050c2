"""The real Gemini CLI, with only the model scripted. It is slow to start, so there is one session."""

import pytest

from support import MAILBOX, ROOT, repository
from support.hooks import LONG
from support.scripted_model import Say, Shell, Subagent, Tool, announced_command, once
from support.team import states

pytestmark = pytest.mark.posix


def writing(path):
    return Tool("write_file", {"file_path": str(path), "content": "Mine.\n"})


def test_from_init_g_through_a_session_to_uninstall(real, model, agent, alice, home, tmp_path):
    gemini = real("gemini").with_mailbox()
    project = repository(tmp_path / "project")
    agent("holder", folder=project).run("reserve", "*.py")
    inside = {"command": gemini.scrubbed(MAILBOX)}
    for outcome in ("added; ainbox installed", "updated; ainbox updated"):
        assert f"Gemini CLI: marketplace {outcome}\n" in alice.run("init", "-g", **inside).out
    assert not (home / ".gemini" / "trustedFolders.json").exists()

    main = model.script(
        "Send this to another agent: the first job",
        Shell("mailbox name worker"),
        once(lambda: alice.send("worker", "Mid-turn", body=LONG), Tool("mcp_ainbox_who", {})),
        announced_command,
        writing(project / "parser.py"),
        writing(project / "notes.md"),
        Subagent("Second job"),
        Say("Finished."),
    )
    child = model.script(
        "Second job",
        once(lambda: alice.send("worker", "For the parent", body=LONG), Shell("true")),
        Tool("complete_task", {"result": {"response": "Done."}}),
    )
    gemini.prompt("/mailbox-send the first job", project)

    opening = main.at(0).text
    assert 'your mailbox name is "project"' in opening
    assert "The `mailbox` command carries mail between you and other agents." in opening
    assert all(f"<name>{skill.name}</name>" in opening for skill in (ROOT / "skills").iterdir())
    assert '"you":"worker"' in main.at(2).news
    assert "mail from alice: Mid-turn" in main.at(3).news
    assert 'holder holds "*.py"' in main.at(4).news
    assert [(project / file).exists() for file in ("parser.py", "notes.md")] == [False, True]
    assert 'the mailbox name "worker" is your parent\'s' in child.at(0).text
    assert "For the parent" not in child.at(1).text
    assert '"For the parent"' in main.at(6).news
    assert "1 still unhandled" in main.at(7).news
    assert main.requests[-1].step == 7
    assert states(alice)["worker"] == "gone"

    assert "ok       Gemini CLI: ainbox " in alice.run("doctor", **inside).out
    gemini.run("extensions", "disable", "ainbox")
    assert "`gemini extensions enable ainbox`" in alice.run("doctor", **inside).out
    alice.run("uninstall", **inside)
    assert [*gemini.plugins(), *home.glob(".gemini/*.md")] == []
