"""Control characters are spelled out in all text, piped or not. Only a piped body is left as it is."""

import pytest

pytestmark = pytest.mark.posix

CODES = "\x1b]0;title\x07\x9b2J\r"


def test_codes_in_a_folders_name_are_spelled_out(agent, tmp_path):
    folder = tmp_path / f"a{CODES}\nforged"
    folder.mkdir()
    alice = agent("alice", folder=folder)
    for line in (
        "init --dry-run",
        "init",
        "send --to alice --subject s --body b",
        "config --set auto_sync true",
        "config",
        "who",
        "send --draft missing",
    ):
        result = alice.run(*line.split(), status=None)
        shown = result.out + result.err
        assert shown.replace("\n", "").isprintable(), line
        assert "\nforged" not in shown, line
        assert "\\x1b]0;title\\x07" in shown or "--draft" in line, line


@pytest.mark.parametrize("command", [("read",), ("read", "--all")])
@pytest.mark.parametrize("env", [{}, {"CODEX_THREAD_ID": "one"}])
def test_a_piped_body_comes_back_exactly(alice, bob, command, env):
    alice.send("bob", f"s{CODES[:-1]}", body=f"{CODES}\nend\n")
    header, _, body = bob.run(*command, env=env).out.partition("---\n\n")
    assert body == f"{CODES}\nend\n"
    assert header.replace("\n", "").isprintable()


def test_a_warning_of_the_api_is_spelled_out(agent, tmp_path, caplog):
    inbox = tmp_path / f"a{CODES}" / ".mailbox" / "inbox"
    inbox.mkdir(parents=True)
    (inbox / "damaged.md").write_text("No header.")
    agent("alice", folder=inbox.parent.parent).api().list()
    assert "\\x1b]0;title" in caplog.messages[0]
