"""`init` and the instruction files."""

import codecs
import hashlib
import os
import re
import shlex
import stat

import click
import pytest

from ainbox._cli import root
from ainbox._setup import guide


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_makes_the_folders_and_instructions_and_is_safe_to_repeat(alice):
    assert alice.run("init").out.startswith(f"Initialized mailbox at {alice.box}\n")
    assert all((alice.box / name).is_dir() for name in ("inbox", "outbox", "sent", "archive", "draft"))
    for folder, host_file in ((".claude", "CLAUDE.md"), (".agents", "AGENTS.md")):
        assert (alice.folder / host_file).read_bytes().startswith(f"@{folder}/MAILBOX.md\n".encode())
        assert 0 < len((alice.folder / folder / "MAILBOX.md").read_text()) < 1500
    before = contents(alice.folder)
    alice.run("init")
    assert contents(alice.folder) == before


def test_every_command_in_the_guide_parses():
    lines = re.findall(r"`mailbox ([^`]+)`", guide.file_content())
    assert len(lines) > 5
    ctx = click.Context(root.build())
    for name, *arguments in map(shlex.split, lines):
        ctx.command.get_command(ctx, name).make_context(name, arguments, parent=ctx)


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [
        (b"", "utf-8", "\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (b"", "cp1252", "\r\n"),
    ],
)
def test_the_users_own_bytes_are_kept(alice, mark, encoding, newline):
    own = f"# Café{newline}No final newline".encode(encoding)
    path = alice.folder / "CLAUDE.md"
    path.write_bytes(mark + own)
    alice.run("init")
    alice.run("init")
    assert path.read_bytes() == mark + f"@.claude/MAILBOX.md{newline}".encode(encoding) + own
    alice.run("uninstall", "--project")
    assert path.read_bytes() == mark + own


@pytest.mark.parametrize(
    "own", [{}, {"AGENTS.md": "Rules\n"}, {"AGENTS.md": "Rules\n", "CLAUDE.md": "@AGENTS.md\n"}]
)
def test_claude_md_imports_the_rules_and_uninstall_takes_back_only_what_init_added(alice, home, own):
    for name, content in own.items():
        (alice.folder / name).write_text(content)
    alice.run("init")
    assert (alice.folder / "CLAUDE.md").read_text().splitlines().count("@AGENTS.md") == 1
    alice.run("uninstall", "--project", cwd=alice.box / "draft")
    assert {p.name: p.read_text() for p in alice.folder.iterdir() if p != alice.box} == own
    assert (alice.box / "inbox").is_dir()


def test_a_claude_md_that_the_user_has_added_to_keeps_importing_their_rules(alice):
    (alice.folder / "AGENTS.md").write_text("Rules\n")
    alice.run("init")
    path = alice.folder / "CLAUDE.md"
    path.write_text(path.read_text() + "Mine\n")
    alice.run("uninstall", "--project")
    assert path.read_text() == "@AGENTS.md\nMine\n"


@pytest.mark.posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_links_and_modes_are_kept(alice, link):
    agents, claude = alice.folder / "AGENTS.md", alice.folder / "CLAUDE.md"
    agents.write_text("Rules\n")
    agents.chmod(0o640)
    link(agents, claude)
    alice.run("init")
    assert claude.samefile(agents)
    assert claude.is_symlink() == (link is os.symlink)
    assert stat.S_IMODE(agents.stat().st_mode) == 0o640
    assert agents.read_text() == "@.agents/MAILBOX.md\n@.claude/MAILBOX.md\nRules\n"


def test_our_earlier_guide_is_refreshed_and_an_edited_one_is_left(alice):
    alice.run("init")
    ours, edited = alice.folder / ".claude" / "MAILBOX.md", alice.folder / ".agents" / "MAILBOX.md"
    current = ours.read_bytes()
    ours.write_bytes(b"Older\r\n<!-- ainbox %s -->\r\n" % hashlib.sha256(b"Older\n").hexdigest()[:8].encode())
    edited.write_bytes(b"Mine\n" + current)
    alice.run("init")
    assert (ours.read_bytes(), edited.read_bytes()) == (current.replace(b"\n", b"\r\n"), b"Mine\n" + current)


def test_doctor_finds_and_renews_an_old_guide_unless_it_is_edited(alice):
    def warnings(*options):
        findings = alice.json("doctor", *options, status=None)["findings"]
        return [one["message"] for one in findings if one["check"] == "guide"]

    alice.run("init")
    ours, edited = alice.folder / ".claude" / "MAILBOX.md", alice.folder / ".agents" / "MAILBOX.md"
    ours.write_text(guide._with_checksum("Older\n"))
    edited.write_text("Mine\n")
    (warning,) = warnings()
    assert str(ours) in warning
    assert warnings("--fix") == []
    assert (ours.read_text(), edited.read_text()) == (guide.file_content(), "Mine\n")


def test_the_guide_of_0_2_is_known_by_its_hash_whatever_its_line_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(guide, "_WRITTEN_BY_0_2", hashlib.sha256(b"Stand-in\n").hexdigest())
    path = tmp_path / "MAILBOX.md"
    path.write_bytes(b"Stand-in\r\n")
    guide.write_guide(str(path))
    assert path.read_text() == guide.file_content()
