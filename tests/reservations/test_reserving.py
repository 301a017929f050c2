import shlex
import subprocess
import time

import pytest

from ainbox._reservations import api

from support import MAILBOX, finish, git, program, read_only, repository
from support.mcp_client import Client
from support.team import waiting


def held(one):
    return [(reservation.holder, reservation.pattern) for reservation in api.reservations(one.api())]


def test_a_reservation_holds_across_worktrees_and_the_loser_learns_who_why_and_until_when(ann, ben):
    (taken,) = ann.json("reserve", "src", "--reason", "New grammar", "--ttl", "2h")
    refusal = ben.fails(4, "reserve", "docs/guide.md", "**/pars*.py")
    assert f'ann holds "src/**" for "New grammar" until {taken["expires_at"]}' in refusal
    assert "mailbox ask --to ann" in refusal
    assert ben.json("reservations") == [taken]
    ben.run("reserve", "docs/guide.md", "Makefile", "**/*.txt", status=4)
    ann.run("release")
    ben.run("reserve", "src/parser.py", "Makefile", "**/*.txt")
    assert ann.run("reservations").out.startswith('ben holds "src/parser.py" until ')


def test_it_never_holds_in_another_repository(ann, agent, alice, tmp_path):
    other = agent("other", folder=repository(tmp_path / "other"))
    for one in (ann, other, alice):
        one.run("reserve", ".")
        assert [entry["holder"] for entry in one.json("reservations")] == [one.name]
    for words in (["--all"], ["--all", "list"]):
        assert len(ann.json("reservations", *words)) == 3
    assert "is outside" in ann.fails(3, "reserve", other.folder / "a.py")


@pytest.mark.posix
def test_every_spelling_of_a_path_is_the_same_reservation(ann, ben, main):
    (main / "link").symlink_to("src")
    spellings = ["parser.py", "./parser.py", "../src//parser.py", "src/parser.py", "../link/parser.py"]
    ann.run("reserve", *spellings, main / "src/parser.py", ben.folder / "src/parser.py", cwd=main / "src")
    ann.run("reserve", "new/", "newer", "a.{c,h}", "Makefile", "docs/**.md", "lib/**/")
    assert [pattern for _, pattern in held(ann)] == [
        "src/parser.py",
        "new/**",
        "newer/**",
        "a.c",
        "a.h",
        "Makefile",
        "docs/**/*.md",
        "lib/**",
    ]


def test_a_name_is_released_as_it_was_typed_whatever_has_become_of_it(ann, main):
    (main / "v1.2").mkdir()
    names = ["Dockerfile", "v1.2", "Makefile", "new.d"]
    ann.run("reserve", *names)
    (main / "Dockerfile").touch()
    (main / "v1.2").rmdir()
    (main / "Makefile").unlink()
    (main / "new.d").mkdir()
    ann.run("release", *names)
    assert held(ann) == []


def test_a_pattern_that_would_miss_what_it_means_is_warned_of(ann):
    assert ann.run("reserve", "app/[id]/*.tsx", "My notes.md", "a.{c,h}").err == ""
    assert ann.run("reserve", "*.[ch]", "a.py, b.py", "!a.py").err.count("stand") == 3


def test_the_check_takes_patterns_as_reserve_does(ann, ben):
    ann.run("reserve", "src/parser.py")
    for pattern in (".", "src", "**/*.py", "src/{lexer,parser}.py"):
        assert 'ann holds "src/parser.py"' in ben.fails(4, "reservations", "check", pattern)
    ben.run("reservations", "check", "docs", "src/l*.py", "src/lexer.py", ben.folder.anchor + "elsewhere.py")


@pytest.mark.parametrize("exchange_kind", ["folder", "nats"])
def test_a_race_for_overlapping_patterns_has_one_winner(agent, main, exchange_kind, request):
    if exchange_kind == "nats":
        request.getfixturevalue("over_nats")
    wanted = ["src", "src/parser.py", "**/*.py", "src/p*", ".", "*/parser.??"]
    racers = [agent(f"racer-{number}", folder=main) for number in range(len(wanted))]
    processes = [
        one.start("reserve", f"{one.name}.txt", want) for one, want in zip(racers, wanted, strict=True)
    ]
    statuses = [finish(process).status for process in processes]
    assert sorted(statuses) == [0, 4, 4, 4, 4, 4]
    assert [holder for holder, _ in held(racers[0])] == 2 * [racers[statuses.index(0)].name]


def test_shared_reservations_admit_each_other_and_nobody_else(ann, ben, agent, main):
    outsider = agent("outsider", folder=main)
    for one in (ann, ben):
        one.run("reserve", "docs", "--shared")
    ben.run("reservations", "check", "docs/guide.md", ".")
    assert "--shared" in outsider.fails(4, "reservations", "check", "docs/guide.md")
    assert 'ben shares "docs/**"' in ann.fails(4, "reserve", "docs")
    ben.run("release", "docs")
    ann.run("reserve", "docs")
    ben.fails(4, "reserve", "docs", "--shared")


def test_it_lapses_by_itself_and_for_good(ann, ben, home):
    ann.run("reserve", "src", "--ttl", "1s")
    ben.run("reserve", "src/parser.py", "--wait", 100)
    ann.run("list")
    assert held(ann) == [("ben", "src/parser.py")]
    ben.run("release")
    assert list((home / ".mailbox/shared/records/reservations").iterdir()) == []


def test_it_is_renewed_while_its_holder_is_active(ann, ben, monkeypatch):
    ann.run("reserve", "src")
    ben.run("reserve", "docs")
    start = time.time()
    for minutes in (20, 40, 60):
        monkeypatch.setattr(time, "time", lambda minutes=minutes: start + minutes * 60)
        ann.api().list()
    assert held(ann) == [("ann", "src/**")]
    monkeypatch.setattr(time, "time", lambda: start + 91 * 60)
    ann.api().list()
    assert held(ann) == []
    assert list((ann.box / "state" / "reminders").iterdir()) == []


def test_a_wait_ends_with_the_release_or_its_time(ann, ben):
    ann.run("reserve", "src")
    assert "within 0.1 s: ann holds" in ben.fails(4, "reserve", "src", "--wait", 0.1)
    patient = waiting(ben, "reserve", "src", "--wait", 100)
    ann.run("release", "src")
    assert finish(patient).status == 0
    assert held(ann) == [("ben", "src/**")]


def test_only_force_takes_anothers_and_it_tells_the_holder(ann, ben):
    ann.run("reserve", "src", "docs/guide.md", "Makefile")
    assert "only a part of your 'src/**'" in ann.fails(4, "release", "src/parser.py")
    assert "--force" in ben.fails(4, "release", "src")
    ben.fails(2, "release", "--force")
    assert ben.run("release").out == "Nothing to release\n"
    assert "and told ann" in ben.run("release", "--force", "src/parser.py").out
    told = ann.api().read()
    assert (told.sender, told.subject) == ("ben", "Reservation released: src/**")
    ann.run("release", "docs")
    (last,) = api.reservations(ben.api())
    api.release(ben.api(), last.repository, last.holder, last.pattern)
    assert (held(ann), ann.subjects()) == ([], ["Reservation released: Makefile"])


@pytest.mark.posix
@pytest.mark.parametrize("change", ["edit", "rename", "delete"])
def test_the_check_serves_as_a_pre_commit_hook(ann, ben, main, change):
    hook = main / ".git" / "hooks" / "pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nexec {shlex.join(MAILBOX)} reservations check --staged\n")
    hook.chmod(0o755)
    ann.run("reserve", "src/parser.py")
    ben.run("reserve", "docs")
    (ben.folder / "docs" / "guide.md").write_text("Mine")
    git(ben.folder, "commit", "-am", "The worktree's name is ben's")
    (ben.folder / "src" / "parser.py").write_text("Changed")
    if change != "edit":
        git(
            ben.folder,
            *{"rename": ["mv", "src/parser.py", "new.py"], "delete": ["rm", "-f", "src/parser.py"]}[change],
        )
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        git(ben.folder, "commit", "-am", "Not mine")
    assert '"src/parser.py" is reserved: ann holds' in refusal.value.stderr


@pytest.mark.parametrize(
    ("status", "arguments", "cause"),
    [
        (2, ["reserve"], "Missing argument"),
        (3, ["reserve", " "], "is empty"),
        (3, ["reserve", "a" * 501], "no usable pattern"),
        (3, ["reserve", "a\nb"], "line break"),
        (3, ["reserve", "../elsewhere"], "is outside"),
        (3, ["reserve", "{a,b}" * 20], "more than 500"),
        (3, ["reserve", "a.py", "--ttl", "30"], "like 90s"),
        (3, ["reserve", "a.py", "--ttl", "0s"], "like 90s"),
        (3, ["reserve", "a.py", "--wait", "-1"], "not usable"),
        (2, ["reservations", "check"], "nothing to check"),
    ],
)
def test_bad_input_gets_its_cause(alice, status, arguments, cause):
    assert cause in alice.fails(status, *arguments)
    assert held(alice) == []


def test_staged_files_need_a_repository(alice):
    program("git")
    assert "git work tree" in alice.fails(1, "reservations", "check", "--staged")
    assert held(alice) == []


def test_a_damaged_record_is_named_and_only_force_replaces_it(ann, home):
    ann.run("reserve", "src")
    (path,) = (home / ".mailbox/shared/records/reservations").iterdir()
    path.write_text("{")
    assert str(path) in ann.fails(1, "reserve", "docs")
    assert "is damaged" in ann.run("status").err
    ann.run("release", "--force", ".")
    ann.run("reserve", "docs")


@pytest.mark.posix
def test_where_the_shell_cannot_write_the_tool_can(ann, ben, home):
    ben.run("list")
    with read_only(home / ".mailbox" / "shared") as bound:
        assert "the MCP tool `reservations`" in ben.fails(6, "reserve", "src", **bound)
    client = Client(ben)
    client.call("reservations", action="reserve", paths=["src"], reason="Mine", as_="ben")
    ann.fails(4, "reserve", "src")
    assert 'ben holds "src/**" for "Mine"' in client.call("reservations", action="list")
    assert (
        client.refused("reservations", action="reserve", paths=["src/a.py"], as_="cy")["code"] == "conflict"
    )
    assert client.call("reservations", action="release", as_="ben") == 'Released "src/**"'
