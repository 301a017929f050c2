"""Which workspace, which name and which exchange."""

import codecs
import os
import shutil
from pathlib import Path

import pytest

from ainbox import Mailbox

from support import drop, git, repository


def configure(folder, content):
    return drop(folder / ".mailbox", content, name="config.yaml")


def mailbox_of(one, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return Path(one.json("config", "--list", cwd=folder)["mailbox"]).parent


def test_each_source_of_the_name_comes_before_the_next(alice, home):
    def name(*flags, **variables):
        listed = alice.json(*flags, "config", "--list", env=variables)
        return listed["agent_id"], listed["sources"]["agent_id"]

    assert name() == ("alice", "folder name")
    path = configure(home, "agent_id: global\n")
    assert name() == ("global", str(path))
    path = configure(alice.folder, "agent_id: 007 # licensed\n")
    assert name(MAILBOX_AGENT_ID="") == ("007", str(path))
    assert name(MAILBOX_AGENT_ID="variable") == ("variable", "MAILBOX_AGENT_ID")
    assert name("--as", "flag", MAILBOX_AGENT_ID="variable") == ("flag", "--as")
    assert {"Agent ID: 007", f"Local mailbox: {alice.box}"} < set(
        alice.run("config", "--list").out.splitlines()
    )


def test_each_source_of_the_shared_root_comes_before_the_next(alice, home, tmp_path):
    def root(**variables):
        return Path(alice.json("config", cwd=alice.folder / "src", env=variables)["shared_mailbox_path"])

    (alice.folder / "src").mkdir()
    assert root() == home / ".mailbox"
    configure(home, "shared_mailbox_path: ~/team\n")
    assert root() == home / "team"
    configure(alice.folder, "shared_mailbox_path: ../beside\n")
    assert root(MAILBOX_SHARED="") == alice.folder.parent / "beside"
    assert root(MAILBOX_SHARED=tmp_path) == tmp_path


def test_a_subfolder_has_the_same_mailbox_and_name(alice, bob):
    bob.run("init")
    (bob.folder / "src" / ".mailbox").mkdir(parents=True)
    alice.send("bob")
    assert bob.subjects(cwd=bob.folder / "src") == ["Hello"]


def test_the_ascent_stays_inside_the_git_work_tree(alice):
    alice.run("init")
    inner = repository(alice.folder / "vendor" / "inner")
    assert mailbox_of(alice, inner / "src") == inner
    alice.run("init", cwd=inner / "src")
    assert mailbox_of(alice, inner / "src" / "deep") == inner / "src"


def test_the_ascent_does_not_stop_at_the_home_folder(alice, home):
    configure(repository(home), "auto_sync: true\n")
    assert mailbox_of(alice, home / "project") == home / "project"


@pytest.mark.posix
def test_the_ascent_does_not_stop_at_another_users_mailbox(alice, monkeypatch):
    alice.run("init")
    (alice.folder / "mine").mkdir()
    monkeypatch.chdir(alice.folder / "mine")
    assert Mailbox().agent == "alice"
    monkeypatch.setattr("os.geteuid", lambda: alice.box.stat().st_uid + 1)
    assert Mailbox().agent == "mine"


def test_a_folder_name_that_is_no_name_says_how_to_choose_one(agent):
    assert "--as NAME" in agent("a,b").fails(3, "list")
    agent("a,b").run("config", "--set", "agent_id", "ab")
    assert agent("a,b").subjects() == []


def test_looking_at_an_unused_folder_creates_nothing_in_it(alice):
    for command in ("list", "who", "config", "sync"):
        alice.run(command)
    assert list(alice.folder.iterdir()) == []


@pytest.mark.parametrize("where", ["main", "linked"])
def test_a_team_covers_all_worktrees_and_nobody_else(agent, alice, where):
    main, linked = agent("main"), agent("linked")
    git(repository(main.folder), "worktree", "add", linked.folder)
    alice.send(where, "from before")
    {"main": main, "linked": linked}[where].run("init", "--team", "../Blue")
    alice.send("linked", "outsider")
    main.send("linked", "teammate")
    linked.send("main", "teammate")
    assert sorted(main.subjects() + linked.subjects()) == ["from before", "teammate", "teammate"]
    assert ".mailbox" not in git(main.folder, "status", "--porcelain")


def test_a_worktree_takes_a_relative_root_from_its_main_checkout_but_not_the_name(agent):
    main, linked = agent("main"), agent("linked")
    git(repository(main.folder), "worktree", "add", linked.folder)
    configure(main.folder, "agent_id: lead\nshared_mailbox_path: exchange\n")
    listed = linked.json("config")
    assert (listed["agent_id"], Path(listed["shared_mailbox_path"])) == ("linked", main.folder / "exchange")


BROKEN_LINKS = {
    "main checkout moved": lambda main, linked: main.rename(main.with_name("moved")),
    "pruned": lambda main, linked: shutil.rmtree(main / ".git/worktrees"),
    "no commondir": lambda main, linked: (main / ".git/worktrees/linked/commondir").unlink(),
    "empty commondir": lambda main, linked: (main / ".git/worktrees/linked/commondir").write_text(""),
    "stray commondir": lambda main, linked: (main / ".git/worktrees/linked/commondir").write_text("gone"),
    "empty link": lambda main, linked: os.truncate(linked / ".git", 0),
}


@pytest.mark.parametrize("damage", BROKEN_LINKS.values(), ids=BROKEN_LINKS)
def test_a_worktree_that_lost_its_main_checkout_sends_nothing(agent, home, damage):
    main, linked = agent("main"), agent("linked")
    git(repository(main.folder), "worktree", "add", linked.folder)
    configure(main.folder, "encrypt: true\n")
    damage(main.folder, linked.folder)
    for env in ({}, {"MAILBOX_SHARED": home / "exchange"}):
        assert "git worktree repair" in linked.fails(3, "send", "--to", "bob", "--subject", "Secret", env=env)
    assert linked.files("outbox") == []
    assert "git worktree repair" in linked.run("doctor", status=1).out


def test_a_submodule_that_was_copied_out_is_no_worktree(alice):
    (alice.folder / ".git").write_text("gitdir: ../.git/modules/alice\n")
    alice.send("alice", "Plain")
    assert alice.subjects() == ["Plain"]


def test_a_variable_that_hides_the_team_is_pointed_out(alice, tmp_path):
    assert "MAILBOX_SHARED" in alice.run("init", "--team", "blue", env={"MAILBOX_SHARED": tmp_path}).err


CONFIG = "# Mine\nagent_id: Zoë  # who I am\nauto_sync: true\n"
SAVED = {
    "bom": codecs.BOM_UTF8 + CONFIG.encode(),
    "crlf": CONFIG.replace("\n", "\r\n").encode(),
    "utf-16": CONFIG.replace("\n", "\r\n").encode("utf-16"),
    "document marks": f"---\n{CONFIG}...\n".encode(),
    "no final newline": CONFIG.rstrip().encode(),
    "quotes": CONFIG.replace("Zoë", "'Zoë'").encode(),
    "key case": CONFIG.replace("agent_id", "Agent-ID").replace("true", "Yes").encode(),
    "indented": "".join(f"  {line}\n" for line in CONFIG.splitlines()).encode(),
    "tabs": CONFIG.replace(": ", ":\t").encode(),
    "other settings": f"{CONFIG}other:\n  agent_id: nested\n".encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_config_reads_the_same_however_it_was_saved_and_set_changes_only_the_value(alice, how):
    path = configure(alice.folder, SAVED[how])
    listed = alice.json("config", "--list")
    assert (listed["agent_id"], listed["auto_sync"]) == ("Zoë", True)
    alice.run("config", "--set", "agent_id", "Max")
    encoding = "utf-16" if how == "utf-16" else "utf-8"
    expected = (
        SAVED[how].decode(encoding).replace("'Zoë'", "Zoë").replace("\tZoë", " Zoë").replace("Zoë", "Max")
    )
    assert path.read_bytes() == expected.encode(encoding)
    alice.run("config", "--set", "shared_mailbox_path", "~/a #b")
    assert alice.json("config")["shared_mailbox_path"].endswith("a #b")


def test_set_can_be_global_can_unset_and_says_when_it_is_overridden(alice, bob):
    alice.run("config", "--set", "agent_id", "local")
    assert "still comes from" in alice.run("config", "-g", "--set", "agent_id", "everywhere").err
    assert bob.json("config")["agent_id"] == "everywhere"
    alice.run("config", "--set", "agent_id", "")
    assert alice.json("config")["agent_id"] == "everywhere"


def test_a_bad_setting_is_refused(alice):
    assert "agent_id" in alice.fails(3, "config", "--set", "agentid", "x")
    alice.fails(3, "config", "--set", "agent_id", "a,b")
    alice.fails(3, "config", "--set", "auto_sync", "maybe")
    assert not (alice.box / "config.yaml").exists()
    configure(alice.folder, "agentid: x\n")
    assert "Did you mean agent_id?" in alice.run("config").err


@pytest.mark.parametrize(
    "content",
    [
        b"agent_id: [oops\n",
        b"agent_id: [a, b]\n",
        b"just words\n",
        b"agent_id: caf\xe9\n",
        b"agent_id: a\nagent_id: b\n",
        b"auto_sync: maybe\n",
        b"a: " + b"[" * 9000 + b"]" * 9000,
        b"a0: &a0 [x]\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(50)),
    ],
    ids=range(8),
)
def test_a_damaged_config_is_named_and_nothing_is_sent_under_a_wrong_name(alice, content):
    path = configure(alice.folder, content)
    assert str(path) in alice.fails(3, "send", "--to", "bob", "--subject", "s")
    assert (path.read_bytes(), alice.files("outbox")) == (content, [])
    alice.run("help")
