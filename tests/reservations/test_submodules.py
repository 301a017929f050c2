"""A submodule's file has one holder, from whichever repository around it it is named."""

import json
import os

import pytest

from support import finish, git, repository

LOCAL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def main(main, tmp_path):
    inner, library = repository(tmp_path / "inner"), repository(tmp_path / "library")
    git(library, *LOCAL, "submodule", "add", inner, "deep")
    git(library, "commit", "-m", "Add a submodule")
    git(main, *LOCAL, "submodule", "add", library, "lib")
    git(main, *LOCAL, "submodule", "update", "--init", "--recursive")
    git(main, "commit", "-m", "Add a submodule")
    return main


@pytest.fixture
def cy(agent, main):
    return agent("cy", folder=main / "lib")


@pytest.mark.parametrize(
    ("outside", "folder", "inside"),
    [
        ("lib/a.py", "lib", "a.py"),
        ("**/*.py", "lib", "a.py"),
        ("l*/a.py", "lib", "."),
        ("lib", "lib/deep", "a.py"),
        ("lib/deep/a.py", "lib/deep", "*.py"),
    ],
)
def test_the_first_holds_it_from_either_side(ann, agent, main, outside, folder, inside):
    sides = [(ann, outside), (agent("cy", folder=main / folder), inside)]
    for (first, held), (second, wanted) in (sides, sides[::-1]):
        first.run("reserve", held)
        assert f"{first.name} holds" in second.fails(4, "reserve", wanted)
        second.fails(4, "reservations", "check", wanted)
        assert f"{first.name} holds" in second.run("reservations").out
        first.run("release")


def test_other_files_stay_free_and_the_holder_may_edit_from_both_sides(ann, cy, main):
    ann.run("reserve", "lib/a.py", "b.py")
    cy.run("reserve", "b.py")
    ann.run("reservations", "check", "a.py", cwd=main / "lib")
    cy.run("reservations", "check", "lib/b.py", cwd=main)
    cy.run("release", "lib/b.py", cwd=main)
    assert "told ann" in cy.run("release", "--force", "a.py").out
    assert [one["pattern"] for one in ann.json("reservations", "--all")] == ["b.py"]


@pytest.mark.posix
def test_a_link_into_the_submodule_is_followed(ann, cy, main):
    os.symlink("lib", main / "link")
    cy.run("reserve", "a.py")
    ann.fails(4, "reserve", "link/a.py")


def test_it_holds_in_worktrees_of_the_project_and_of_the_submodule(ben, cy, agent, main, tmp_path):
    cy.run("reserve", "a.py")
    ben.fails(4, "reserve", "lib/a.py")
    git(ben.folder, *LOCAL, "submodule", "update", "--init")
    ben.fails(4, "reserve", "a.py", cwd=ben.folder / "lib")
    git(main / "lib", "worktree", "add", tmp_path / "apart")
    agent("di", folder=tmp_path / "apart").fails(4, "reserve", "a.py")


def test_entries_without_other_spellings_count_as_0_3_wrote_them(ann, cy, home):
    ann.run("reserve", "lib/a.py")
    cy.run("reserve", "b.py")
    for path in (home / ".mailbox/shared/records/reservations").iterdir():
        stored = json.loads(path.read_text())
        del stored["value"]["held"][0]["also"]
        path.write_text(json.dumps(stored))
    cy.fails(4, "reserve", "a.py")
    ann.fails(4, "reserve", "**/b.py")


def test_a_race_between_the_two_records_has_one_winner(agent, main):
    sides = [(main, "lib/a.py"), (main / "lib", "a.py"), (main, "**/a.py"), (main / "lib", "*.py")]
    racers = [agent(f"r{i}", folder=folder).start("reserve", path) for i, (folder, path) in enumerate(sides)]
    assert sorted(finish(racer).status for racer in racers) == [0, 4, 4, 4]
