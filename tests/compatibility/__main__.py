"""Record a release: `cd tests && ../.venv/bin/python -m compatibility VERSION COMMIT`."""

import json
import os
import sys
import tempfile
from pathlib import Path

from compatibility import interface, stored_data
from compatibility.releases import Program, lines_of

from support import ROOT, git
from support.old_releases import RECORDED, SOURCE, OldRelease

_NOT_KEPT = (":!tests", ":!benchmarks", ":!docs/*.png")


def stored(source, scratch):
    data = stored_data.write(scratch / "written", source)
    lines = lines_of(stored_data.READING)
    first, second = (
        stored_data.answers(stored_data.opened(data, scratch / str(at), source, at=at), lines)
        for at in (stored_data.READ_AT, stored_data.READ_AT + 2 * 86400)
    )
    # What differs between two readings, such as the time of the reading, is not from the data.
    data["answers"] = [
        [line, {path: value for path, value in one.items() if other[path] == value}]
        for line, one, other in zip(lines, first, second, strict=True)
    ]
    return data


def record(version, commit, scratch):
    folder = RECORDED / version
    folder.mkdir(parents=True)  # What a release did never changes.
    git(ROOT, "archive", "-9", f"--output={folder / SOURCE}", commit, *_NOT_KEPT)
    source = OldRelease(version, scratch).source
    commands = interface.commands_in((source / "docs" / "commands.md").read_text("utf-8"))
    for name, part in {
        "flags": lambda program: interface.flags(program, commands),
        **interface.PARTS,
    }.items():
        facts = sorted(set(part(Program(scratch / name, source))))
        (folder / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in facts), "utf-8")
    data = json.dumps(stored(source, scratch), indent=1, ensure_ascii=False)
    (folder / "stored.json").write_text(f"{data}\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=temporary)
        record(sys.argv[1], sys.argv[2], Path(temporary).resolve())
