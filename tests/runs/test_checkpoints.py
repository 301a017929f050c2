"""Checkpoints: numbered, unchangeable, and complete enough for a successor."""

import re
from pathlib import Path

import pytest

from support import finish, git, repository
from support.crashes.stops import kills
from support.runs import data_of, dump

SECTIONS = [
    "Decisions",
    "Progress",
    "Next action",
    "Artifacts",
    "Code state",
    "Tests",
    "Dead ends",
    "Blockers",
]
NOTES = "".join(f"## {name}\n\nAbout {name.lower()}: é.\n\n" for name in SECTIONS)


@pytest.fixture
def db(home):
    """In the sandbox, which is put back after each kill."""
    return home / "team.db"


@pytest.fixture
def task(lead, ann):
    return lead.assign("ann")["id"]


def save(one, task, notes=NOTES, **options):
    return one("checkpoint", "save", "--task", task, stdin=notes, **options)


def text_of(saved):
    return Path(saved["checkpoint"]["path"]).read_text("utf-8")


def test_checkpoints_are_numbered_and_the_lead_is_told(lead, ann, task):
    saved = [save(ann, task), save(ann, task, "Later.")]
    first, second = (one["checkpoint"] for one in saved)
    assert (first["version"], second["version"], saved[0]["missing_sections"]) == (1, 2, [])
    assert NOTES in text_of(saved[0])
    told = lead.inbox()[1]
    assert (told["id"], told["reply_to"]) == (second["message_id"], task)
    assert told["body"] == f"Checkpoint version 2 of the task {task}: {second['path']}\n"
    assert (
        lead("checkpoint", "list")
        == ann("checkpoint", "list", "--task", task)
        == {"checkpoints": [first, second]}
    )
    show = ("checkpoint", "show", "--task", task)
    assert lead(*show) == {"checkpoint": {**second, "body": text_of(saved[1])}}
    assert lead(*show, "--version", 1) == {"checkpoint": {**first, "body": text_of(saved[0])}}
    lead.fails(3, *show, "--version", 3)
    assert lead("tasks")["tasks"][0]["checkpoint"] == second


def test_a_repeat_is_the_same_checkpoint(lead, ann, task):
    assert save(ann, task) == save(ann, task)
    assert len(lead.inbox()) == 1


def test_only_the_owner_saves_and_only_something(lead, ann, ben, task, db):
    before = dump(db)
    assert "'ann' owns" in ben.fails(4, "checkpoint", "save", "--task", task, stdin=NOTES)
    ann.fails(2, "checkpoint", "save", "--task", task, stdin="\n")
    ann.fails(3, "checkpoint", "save", "--task", "../../x", stdin=NOTES)
    ann.fails(3, "checkpoint", "show", "--task", task)
    assert dump(db) == before


def test_an_edit_or_a_removal_of_the_file_is_undone(lead, ann, task):
    saved = save(ann, task)
    path, original = Path(saved["checkpoint"]["path"]), text_of(saved)
    assert path.stat().st_mode & 0o222 == 0
    path.chmod(0o644)
    path.write_text("Something else.")
    assert lead("checkpoint", "show", "--task", task)["checkpoint"]["body"] == text_of(saved) == original
    path.chmod(0o644)
    path.unlink()
    lead.hand_off({"id": task}, "ben")
    assert text_of(saved) == original


@pytest.mark.parametrize(
    ("notes", "present"),
    [
        ("Half done.", ["Progress"]),
        ("# 1. **Dead-ends**\nx\n### next actions:\ny", ["Next action", "Dead ends"]),
        ("## Progress and blockers\n```sh\n# Tests\n```", ["Progress", "Blockers"]),
        (
            "**Decisions:** LL(1).\n- Tests: 3 fail\nBlockers\n--------\nNone",
            ["Decisions", "Tests", "Blockers"],
        ),
    ],
)
def test_missing_sections_are_added_and_named(ann, task, notes, present):
    saved = save(ann, task, notes)
    assert saved["missing_sections"] == [name for name in SECTIONS if name not in present]
    assert re.findall(r"## (.*)\n\nNot recorded", text_of(saved)) == saved["missing_sections"]
    assert notes in text_of(saved)


def test_a_code_block_left_open_does_not_swallow_the_rest(ann, task):
    assert "````py\nx = 1\n````\n\n## Decisions" in text_of(save(ann, task, "````py\nx = 1"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_notes_may_be_saved_as_windows_does(ann, task, encoding):
    assert NOTES in text_of(save(ann, task, NOTES.replace("\n", "\r\n").encode(encoding)))


def test_the_git_state_is_added(ann, task):
    assert "no work tree" in text_of(save(ann, task, env={"PATH": ""}))
    folder = repository(ann.agent.folder)
    git(folder, "checkout", "-b", "parser")
    (folder / "lexer é.py").touch()
    state = text_of(save(ann, task)).partition("## Git state")[2]
    for fact in ("branch: parser", git(folder, "rev-parse", "HEAD").strip(), "lexer é.py"):
        assert fact in state


def test_racing_saves_get_a_number_each(ann, task):
    processes = [ann.start("checkpoint", "save", "--task", task, "--body", f"Step {n}.") for n in range(6)]
    saved = [data_of(finish(process)) for process in processes]
    assert sorted(one["checkpoint"]["version"] for one in saved) == [1, 2, 3, 4, 5, 6]
    assert all(f"Step {n}." in text_of(one) for n, one in enumerate(saved))


@pytest.mark.posix
def test_a_save_that_is_killed_at_any_step_can_be_repeated(lead, ann):
    task = lead.assign("ann")["id"]
    line = ("checkpoint", "save", "--task", task, "--body", "Half done.")
    for _ in kills(ann.agent, *ann.flags, *line):
        saved = ann.does(*line)
        assert (saved["checkpoint"]["version"], "Half done." in text_of(saved)) == (1, True)
        assert sum(message["reply_to"] == task for message in lead.inbox()) == 1
