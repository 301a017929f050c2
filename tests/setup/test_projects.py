"""A project's set-up: it shows in no `git status`, outlasts `git clean`, and changes for all worktrees."""

from pathlib import Path

import pytest

from support import Agent, eventually, finish, git, repository
from support.crypto import SECRET, in_transit, with_keys
from support.hooks import HostSession
from support.mcp_client import Client, Lines


@pytest.fixture
def main(agent):
    one = agent("main")
    repository(one.folder)
    return one


@pytest.fixture
def linked(agent, main):
    one = agent("linked")
    git(main.folder, "worktree", "add", one.folder)
    return one


def team_of(one):
    return Path(one.json("config")["shared_mailbox_path"]).name


def clean(*agents):
    for one in agents:
        git(one.folder, "clean", "-fdx")


def two_work_trees(layout, first, second):
    origin = repository(first.with_name("origin"))
    if layout == "submodule":
        git(repository(first), "-c", "protocol.file.allow=always", "submodule", "add", origin, "part")
        git(first, "commit", "-m", "Add a part")
        return first, first / "part"
    if layout == "bare":
        git(origin, "clone", "--bare", origin, bare := first.with_name("bare.git"))
        git(bare, "worktree", "add", first)
    else:
        separate = ["--separate-git-dir", first.with_name("kept.git")] * (layout == "separate")
        git(origin, "clone", *separate, origin, first)
    git(first, "worktree", "add", second)
    return first, second


@pytest.mark.parametrize("layout", ["plain", "bare", "separate", "submodule"])
def test_a_private_team_shows_in_no_status_and_outlasts_git_clean(agent, home, layout):
    folders = two_work_trees(layout, agent("first").folder, agent("second").folder)
    both = [Agent(folder.name, folder, named=False) for folder in folders]
    for one, team in zip(both, ("red", "blue"), strict=True):
        one.run("init", "--private", "-g", "--team", team, env={"PATH": home})
        assert [git(folder, "status", "--porcelain", "-uall") for folder in folders] == ["", ""]
    assert (home / ".claude" / "CLAUDE.md").read_text() == "@MAILBOX.md\n"
    clean(*both)
    assert list(map(team_of, both)) == ["blue", "blue"]


def test_a_team_that_is_set_in_a_worktree_reaches_hooks_in_the_main_checkout(main, linked):
    linked.run("init", "--private", "--team", "red")
    linked.send("main", "Welcome")
    assert "Welcome" in HostSession(main)("start")


def test_a_private_team_leaves_a_committed_config_alone(main):
    main.box.mkdir()
    (main.box / "config.yaml").write_text("auto_sync: true\n")
    git(main.folder, "add", ".")
    git(main.folder, "commit", "-m", "Share settings")
    assert "init --private -g" in main.run("init", "--private", "--team", "red").out
    assert (team_of(main), git(main.folder, "status", "--porcelain")) == ("red", "")
    main.run("init", "--team", "blue")
    assert "Leave out --private" in main.fails(4, "init", "--private", "--team", "green")


@pytest.mark.parametrize("set_up_by", ["0.4.0", "0.3.0"])
def test_after_git_clean_the_gate_stays_shut_and_mail_stays_sealed(
    main, linked, home, release_0_3, set_up_by
):
    options = {"command": release_0_3.command} if set_up_by == "0.3.0" else {}
    main.run("init", "--team", "red", **options)
    main.run("config", "--set", "encrypt", "true", **options)
    main.run("config", "--set", "agent_id", "lead", **options)
    for one in (main, linked):
        one.run("keys", "init")
    main.run("create-motion", "--title", "Ship", "--scope", "deploy", "--participant", "linked")
    linked.run("list")
    clean(main, linked)
    for one in (linked, main):
        one.run("gate", "--scope", "deploy", status=4)
    exchange = home / ".mailbox" / "teams" / "red" / "shared" / "outbox"
    client = Client(linked)
    client.call("send", to="lead", subject="Hello", body=SECRET)
    assert "git clean" in " ".join(client.warnings)
    assert SECRET not in in_transit(exchange).read_text()
    assert "mail from" in HostSession(main).hook("start").out
    assert "git clean" in linked.run("doctor", status=None, env={"PATH": home}).out
    assert "unread mail, drafts and runs" in linked.run("list").err
    assert "git clean" not in linked.run("list").err

    main.run("config", "--set", "encrypt", "false")
    main.run("config", "--set", "shared_mailbox_path", "")
    clean(main)
    assert (team_of(linked), linked.json("config")["encrypt"]) == (".mailbox", False)
    assert main.json("config")["agent_id"] == "lead"


def test_a_workspace_in_a_subfolder_keeps_its_team_through_git_clean(main):
    part = Agent("part", main.folder / "part", named=False)
    part.folder.mkdir()
    (part.folder / "code").touch()
    git(main.folder, "add", ".")
    part.run("init", "--private", "--team", "red")
    clean(main)
    assert (team_of(part), team_of(main)) == ("red", ".mailbox")


@pytest.mark.parametrize("how", ["init", "config"])
def test_a_change_of_team_moves_every_agent_with_its_mail(agent, main, linked, alice, home, how):
    unused, helper = agent("unused"), agent("helper", folder=main.folder)
    git(main.folder, "worktree", "add", unused.folder)
    with_keys(main, linked)
    for one in (main, helper, linked):
        one.run("list")
    session = HostSession(linked)
    session("start")
    watcher = agent("watcher", folder=linked.folder)
    watching = Lines(watcher.start("watch", "--event", "received"))
    eventually(lambda: "watcher" in [one.name for one in alice.api().who()])
    alice.run("send", "--now", "--to", "main,helper,linked,unused", "--subject", "Before", "--body", "Hi.")

    team = home / ".mailbox" / "teams" / "red"
    main.run(
        *(("init", "--team", "red") if how == "init" else ("config", "--set", "shared_mailbox_path", team))
    )
    assert {one.name for one in main.api().who()} == {"main", "helper", "linked", "watcher"}
    main.send("linked", "Sealed", "--encrypt")
    assert "2 new" in session("tool")
    main.send("watcher", "After")
    assert "After" in watching.line()
    assert [one.subjects() for one in (main, helper, unused)] == [["Before"]] * 3
    assert [one.name for one in alice.api().who()] == ["alice"]


def test_mail_that_was_unread_when_the_team_changed_can_be_recovered(main, linked):
    linked.run("list")
    main.send("linked", "Unread")
    main.run("init", "--private", "--team", "red")
    clean(linked)
    main.run("resend", "--lost", "linked")
    assert linked.subjects() == ["Unread"]


def test_a_wait_follows_the_team_and_does_not_take_hooks_back(main, linked, alice):
    waiting = linked.start("wait", "--timeout", 20)
    eventually(lambda: "waiting" in alice.run("status").out)
    main.run("init", "--private", "--team", "red")
    main.send("linked", "After")
    assert finish(waiting).status == 0
    main.send("linked", "For the hook")
    assert "For the hook" in HostSession(linked)("start")
    assert [one.name for one in alice.api().who()] == ["alice"]


def test_gates_and_reservations_hold_through_a_change_of_team(main, linked, alice):
    def motion(one, scope):
        return one.api().ballots.create("motion", "Ship?", participants=["linked", "alice"], scope=scope).id

    for one in (linked, alice):
        one.api().sync()
    pending, refused = motion(main, "deploy"), motion(main, "merge")
    motion(alice, "hers")
    linked.api().ballots.vote(refused, "no")
    alice.api().ballots.vote(pending, "yes")
    linked.run("reserve", "code.py")
    main.run("init", "--private", "--team", "red")
    for scope, status in [("deploy", 4), ("merge", 4), ("hers", 0)]:
        main.run("gate", "--scope", scope, status=status)
    assert "linked" in main.fails(4, "reserve", "code.py")
    assert "main" not in alice.run("status").out

    linked.run("release", "code.py")
    main.run("config", "--set", "shared_mailbox_path", "")
    linked.api().ballots.vote(pending, "yes")
    main.run("gate", "--scope", "deploy")
    main.run("reserve", "code.py")


def test_repeating_init_finishes_a_move_that_failed(main, linked, alice, home):
    linked.run("list")
    alice.send("linked", "Before")
    shared = home / ".mailbox" / "shared"
    away = shared.rename(home / "away")
    shared.touch()
    assert "Repeat this command" in main.run("init", "--private", "--team", "red").err
    shared.unlink()
    away.rename(shared)
    assert not main.run("init", "--private", "--team", "red").err
    assert (linked.subjects(), [one.name for one in alice.api().who()]) == (["Before"], ["alice"])


def test_a_new_workspace_in_a_subfolder_starts_with_the_team_and_encrypt(main):
    main.run("init", "--private", "--team", "red")
    main.run("config", "--set", "encrypt", "true")
    part = Agent("part", main.folder / "part", named=False)
    part.folder.mkdir()
    part.run("init", "--private")
    assert (team_of(part), part.json("config")["encrypt"]) == ("red", True)
    main.run("init", "--private", "--team", "blue")
    assert team_of(part) == "blue"


def test_run_commands_say_that_their_database_was_cleaned_away(main, linked):
    asking = ("--run", "one", "inbox")
    assert "git clean" not in linked.run(*asking, status=None).out
    main.run("--run", "one", "run-create", "--label", "Work")
    clean(main)
    assert "git clean" in linked.run(*asking, status=None).out
