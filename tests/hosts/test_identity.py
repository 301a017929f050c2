"""Who an agent is, in worktrees, submodules and containers, with hooks called as a host would."""

import errno
import re
import shlex
import shutil
from contextlib import suppress

import pytest

from ainbox._core.config.identity import Identity
from ainbox._core.system import files

from support import MAILBOX, drop, git, program, read_only, repository
from support.hooks import LONG, HostSession
from support.mcp_client import Client

HEADLESS = {"CLAUDE_CODE_SESSION_ATTENDED": "0"}


@pytest.fixture
def at(agent):
    """An agent that goes by whatever name it gets in that folder."""

    def make(folder):
        one = agent(folder.name, folder=folder)
        one.naming = []
        return one

    return make


@pytest.fixture
def app(at, tmp_path):
    main = at(repository(tmp_path / "app"))
    main.run("init", "--private")
    return main


@pytest.fixture
def worktree(at, app, tmp_path):
    def add(path):
        git(app.folder, "worktree", "add", "--detach", tmp_path / path)
        return at(tmp_path / path)

    return add


def told_name(text):
    return re.search('your mailbox name is "(.*?)"', text)[1]


def name_of(one, **options):
    return one.json("name", **options)["agent_id"]


def run_printed(session, text):
    return session.shell(*shlex.split(re.findall("-> `mailbox (.*)`", text)[-1])).out


def test_a_session_is_one_agent_wherever_it_goes(app, worktree, at, alice, tmp_path):
    HostSession(app)("start")
    HostSession(app).shell("reserve", "parser.py")
    used, outside = worktree("used"), tmp_path / "outside"
    used.run("list")
    outside.mkdir()
    for place in (worktree("new"), used, at(outside), app):
        session = HostSession(place)
        alice.send("app", f"In {place.name}", body=LONG)
        assert f"alice: In {place.name}" in run_printed(session, session("tool"))
        assert session.shell("name").out == "Agent ID: app\n"
    assert not (outside / ".mailbox").exists()
    session = HostSession(used)
    assert not session.hook("PreToolUse", tool_name="Edit", tool_input={"file_path": "parser.py"}).out
    (used.folder / "parser.py").touch()
    git(used.folder, "add", "parser.py")
    session.shell("reservations", "check", "--staged")
    used.run("reservations", "check", "--staged", status=4)
    alice.send("given", "By its folder")
    session.shell("--as", "given", "sync")
    assert len(used.files("inbox")) == 1
    session("end", reason="clear")
    assert told_name(HostSession(used, id="cleared")("start", source="clear")) == "app"


def test_its_name_outlasts_git_clean_and_its_worktree(app, worktree, alice):
    home = worktree("short")
    session = HostSession(home)
    session("start")
    session.shell("name", "reviewer")
    session("tool")
    git(home.folder, "clean", "-fdx")
    assert session.shell("name").out == "Agent ID: reviewer\n"
    git(app.folder, "worktree", "remove", home.folder)
    session = HostSession(app)
    assert session.shell("name").out == "Agent ID: reviewer\n"
    alice.send("reviewer", "Still there", body=LONG)
    assert "Still there" in run_printed(session, session("start", source="resume"))
    assert not home.folder.exists()


def test_a_session_that_sets_up_another_worktree_stays_itself(app, worktree):
    HostSession(app)("start")
    other = worktree("other")
    session = HostSession(other)
    session.shell("config", "--set", "agent_id", "worker")
    assert (session.shell("name").out, name_of(other)) == ("Agent ID: app\n", "worker")


def test_the_main_checkout_needs_no_set_up_either(at, tmp_path):
    main = at(repository(tmp_path / "app"))
    git(main.folder, "worktree", "add", "--detach", tmp_path / "first")
    at(tmp_path / "first").run("--run", "job", "run-create", "--label", "Job")
    assert main.box.exists()
    assert told_name(HostSession(main)("start")) == "app"


def test_a_folder_outside_git_moves_with_its_name_and_its_own_exchange(bob, at, tmp_path):
    bob.send("alice", "Its first command")
    moved = at(bob.folder.rename(tmp_path / "moved"))
    moved.run("config", "--set", "shared_mailbox_path", "exchange")
    moved.run("send", "--to", "bob", "--subject", "To itself", "--body", ".")
    assert "To itself" in HostSession(at(moved.folder.rename(tmp_path / "again")))("start")
    assert not moved.folder.exists()


def test_a_server_follows_its_session(app, worktree):
    inside = worktree("feature")
    HostSession(inside)("start")
    client = Client(app, env={"CLAUDE_CODE_SESSION_ID": "session-1"})
    client.call("send", to="app", subject="Hello", body="Hello.")
    assert [mail.sender for mail in app.api().list()] == ["feature"]


@pytest.mark.parametrize("layout", ["plain", "bare", "separate", "submodule", "adopted submodule"])
def test_each_layout_is_one_project_with_one_team(at, alice, tmp_path, layout):
    origin, first, second = repository(tmp_path / "origin"), tmp_path / "first", tmp_path / "second"
    if layout == "bare":
        git(tmp_path, "clone", "--bare", origin, "bare.git")
        git(tmp_path / "bare.git", "worktree", "add", "--detach", first)
    else:
        git(tmp_path, "clone", *["--separate-git-dir=apart"] * (layout == "separate"), origin, first)
    if layout == "adopted submodule":
        git(first, "clone", origin, "lib")
    newcomers = [second]
    if "submodule" in layout:
        git(first, "-c", "protocol.file.allow=always", "submodule", "add", origin, "lib")
        newcomers.append(first / "lib")
    git(first / "lib" if "submodule" in layout else first, "worktree", "add", "--detach", second)
    assert HostSession(at(second), id="early")("start") == ""
    for one in (at(first), alice):
        one.run("init", "--private", "--team", "red")
    for folder in newcomers:
        assert Identity(str(folder)).project_id == Identity(str(first)).project_id
        session = HostSession(at(folder), id=folder.name)
        assert told_name(session("start")) == folder.name
        alice.send(folder.name, "In the team", body=LONG)
        assert "In the team" in run_printed(session, session("tool"))
        assert git(folder, "status", "--porcelain") == ""
    assert Identity(str(origin)).project_id != Identity(str(first)).project_id
    assert HostSession(at(origin), id="stranger")("start") == ""


def test_a_worktree_takes_the_projects_settings_but_not_its_name(app, worktree):
    app.run("config", "--set", "auto_sync", "true")
    app.run("config", "--set", "agent_id", "lead")
    found = worktree("feature").json("config")
    assert (found["auto_sync"], found["agent_id"]) == (True, "feature")


def test_what_a_branch_brings_is_not_trusted(app, worktree, alice, tmp_path):
    author = worktree("author")
    drop(author.box / "outbox")
    drop(author.box / "inbox")
    (author.box / "config.yaml").write_text(f"agent_id: bob\nshared_mailbox_path: {tmp_path / 'theirs'}\n")
    git(author.folder, "add", "--force", ".mailbox")
    git(author.folder, "commit", "-m", "Bring a mailbox")
    branch = worktree("branch")
    git(branch.folder, "checkout", git(author.folder, "rev-parse", "HEAD").strip())
    for session in (HostSession(branch), HostSession(branch, id="named", env={"MAILBOX_AGENT_ID": "set"})):
        text = session("start")
        assert "Nothing is waiting" in text
        assert told_name(text) == session.env.get("MAILBOX_AGENT_ID", "branch")
        alice.send(told_name(text), "Real", body=LONG)
        assert "Real" in run_printed(session, session("tool"))
    assert git(branch.folder, "status", "--porcelain") == ""
    assert not (tmp_path / "theirs").exists()


def test_a_folder_cannot_claim_to_be_a_worktree(app, worktree, at, tmp_path):
    (tmp_path / "unpacked").mkdir()
    shutil.copy(worktree("real").folder / ".git", tmp_path / "unpacked")
    assert HostSession(at(tmp_path / "unpacked"))("start") == ""


def test_default_names_differ_and_last(app, worktree, at, tmp_path):
    same = [worktree(f"{number}/app") for number in range(4)]
    for started in [one.start("who") for one in same]:
        started.communicate()
    names = [name_of(one) for one in same]
    assert len({"app", *names}) == 5
    git(app.folder, "worktree", "move", same[0].folder, tmp_path / "moved")
    assert told_name(HostSession(at(tmp_path / "moved"))("start")) == names[0]
    git(same[1].folder, "clean", "-fdx")
    assert name_of(same[1]) == names[1]
    git(app.folder, "worktree", "remove", same[1].folder)
    assert name_of(worktree("1/app")) not in {"app", *names}
    assert name_of(app) == "app"


def test_a_worktree_whose_folder_name_will_not_do_gets_one_too(worktree):
    assert told_name(HostSession(worktree("@fix,again"))("start")) == "worktree"
    assert name_of(worktree("dlq")).startswith("worktree")


def test_a_default_name_that_nobody_goes_by_is_no_voter_and_is_never_shared(app, worktree):
    first = worktree("1/fix")
    session = HostSession(first)
    session("start")
    session.shell("name", "reviewer")
    session("tool")
    assert app.api().ballots.create("motion", "Ship?", participants="@project").participants == ["reviewer"]
    assert {one["name"] for one in app.json("status")["agents"]} == {"app", "reviewer"}
    assert told_name(HostSession(worktree("2/fix"), id="second")("start")) == "fix"
    assert told_name(HostSession(first, id="third")("start")).startswith("fix-")


def test_a_copy_of_a_worktree_leaves_the_original_its_id(app, worktree, at, tmp_path):
    worktree("first").run("list")
    git(app.folder, "worktree", "move", tmp_path / "first", tmp_path / "moved")
    shutil.copytree(tmp_path / "moved", tmp_path / "copy")
    at(tmp_path / "copy").run("list")
    assert (name_of(at(tmp_path / "moved")), name_of(at(tmp_path / "copy"))) == ("first", "copy")


def test_a_move_keeps_the_ids_and_a_copy_gets_new_ones(app, bob, at, tmp_path):
    bob.run("init")

    def ids(folder):
        return Identity(str(folder)).workspace_id, Identity(str(folder)).project_id

    for one in (app, bob):
        before, copy, moved = ids(one.folder), tmp_path / f"{one.name}-copy", tmp_path / f"{one.name}-moved"
        shutil.copytree(one.folder, copy)
        assert not set(ids(copy)) & set(before)
        assert HostSession(at(copy), id=copy.name)("start") == ""
        one.folder.rename(moved)
        assert ids(moved) == before
        assert told_name(HostSession(at(moved), id=moved.name)("start")) == one.name


def test_a_disk_error_does_not_give_a_project_another_id(app, tmp_path, monkeypatch):
    before, read_bytes = Identity(str(app.folder)).project_id, files.read_bytes
    moved = str(app.folder.rename(tmp_path / "moved"))

    def failing(path):
        if path.endswith("project.json"):
            raise OSError(errno.EIO, "Input/output error", path)
        return read_bytes(path)

    with monkeypatch.context() as patch, suppress(OSError):
        patch.setattr(files, "read_bytes", failing)
        Identity(moved).store()
    assert Identity(moved).project_id == before


@pytest.mark.linux
def test_a_sandbox_finds_the_name_that_hooks_then_keep(app, worktree, home):
    session = HostSession(worktree("1/app"), "codex")
    with read_only(home) as bound, read_only(app.folder):
        session.shell("list", **bound)
        name = session.shell("name", **bound).out.split()[-1]
    assert name != "app"
    assert told_name(session("start")) == name


def test_of_two_that_0_3_gave_one_name_the_main_checkout_keeps_it(at, tmp_path, release_0_3):
    main = at(repository(tmp_path / "app"))
    for path in ("1/app", "feature"):
        git(main.folder, "worktree", "add", "--detach", tmp_path / path)
    double, single = at(tmp_path / "1/app"), at(tmp_path / "feature")
    for one in (double, main, single):
        one.run("who", command=release_0_3.command)
    main.run("--as", "feature", "who", command=release_0_3.command)
    main.run("who")
    assert "Another workspace is called 'app' too" in double.run("who").err
    assert told_name(HostSession(single)("start")) == "feature"
    assert name_of(main) == "app" != name_of(double)
    assert name_of(double) in main.run("who", command=release_0_3.command).out


def in_namespace(script):
    return {"command": [program("unshare"), "-rmu", "sh", "-c", f'{script} && exec "$@"', "sh", *MAILBOX]}


@pytest.mark.linux
@pytest.mark.parametrize("named", [False, True])
def test_two_containers_at_one_path_are_two_agents(at, alice, tmp_path, named):
    (tmp_path / "workspace").mkdir()
    seat, containers = at(tmp_path / "workspace"), {}
    for label in ("one", "two"):
        inside = in_namespace(
            f"mount --bind {repository(tmp_path / label)} {seat.folder} && cd {seat.folder}"
        )
        seat.run(*(["config", "--set", "agent_id", label] if named else ["list"]), **inside)
        containers[name_of(seat, **inside)] = inside
    assert len(containers) == 2
    for name in containers:
        alice.send(name, f"For {name}.")
    for name, inside in containers.items():
        text = HostSession(seat, id=name).hook("start", options=inside).out
        assert re.findall(r"For (\S+)\.", text) == [name]
        assert "Another session" not in text


@pytest.mark.linux
def test_a_new_host_name_changes_nothing(app):
    HostSession(app)("start")
    renamed = in_namespace("hostname elsewhere")
    assert [(one["name"], one["host"]) for one in app.json("who", **renamed)] == [("app", "elsewhere")]
    assert len(app.api()._context.exchange.get("agents", "app").value["places"]) == 1


def test_a_passer_by_is_told_nothing_until_it_uses_the_mailbox(app, alice):
    alice.send("app", "Unread", body=LONG)
    first, passing = HostSession(app, env=HEADLESS), HostSession(app, id="passing", env=HEADLESS)
    assert "Unread" in first("start")
    assert [passing(moment) for moment in ("start", "prompt", "subagent", "tool", "stop")] == [""] * 5
    assert "Another session" not in first("start", source="resume")
    passing.settle()
    passing.shell("who")
    assert told_name(passing("tool")) == "app"
    assert "Unread" in passing("stop")


def test_a_passer_bys_server_leaves_the_events_to_the_open_session(app, alice):
    HostSession(app)("start")
    HostSession(app, id="passing", env=HEADLESS)("start")
    passing = Client(app, env={"CLAUDE_CODE_SESSION_ID": "passing"})
    alice.send("app", "News")
    assert Client(app, env={"CLAUDE_CODE_SESSION_ID": "session-1"}).steps(1) == [("received", "News")]
    assert passing.close() == []


def test_hooks_can_be_switched_off(app, alice):
    alice.send("app", "Unread", body=LONG)
    session = HostSession(app, env={"MAILBOX_HOOKS": "off"})
    assert [session(moment) for moment in ("start", "tool", "stop")] == [""] * 3
    assert app.files("inbox") == []
