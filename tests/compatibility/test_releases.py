"""Today's program against what each release offered and stored, and beside the release itself."""

import json

import pytest

from compatibility import interface, stored_data
from compatibility.releases import Program

from support.old_releases import RECORDED, SOURCE, OldRelease

VERSIONS = sorted(path.parent.name for path in RECORDED.glob(f"*/{SOURCE}"))
pytestmark = [pytest.mark.posix, pytest.mark.timeout(900), pytest.mark.parametrize("version", VERSIONS)]


@pytest.mark.parametrize("part", ["flags", *interface.PARTS])
def test_the_interface_of_a_release_is_still_there(version, part, tmp_path):
    promised, today = (RECORDED / version / f"{part}.txt").read_text("utf-8").splitlines(), Program(tmp_path)
    commands = [fact.removesuffix(" exists") for fact in promised if fact.endswith(" exists")]
    found = interface.flags(today, commands) if part == "flags" else interface.PARTS[part](today)
    assert promised
    assert interface.broken(promised, found) == []


def test_what_a_release_stored_gives_the_same_answers(version, tmp_path):
    data = json.loads((RECORDED / version / "stored.json").read_text("utf-8"))
    found = stored_data.answers(stored_data.opened(data, tmp_path), [line for line, _ in data["answers"]])
    for (line, promised), answer in zip(data["answers"], found, strict=True):
        assert {path: answer.get(path, "(missing)") for path in promised} == promised, line


@pytest.mark.parametrize("who_is_old", ["alice", "bob"])
def test_a_release_shares_an_exchange_with_today(version, who_is_old, tmp_path):
    old, new = Program(tmp_path, OldRelease(version, tmp_path).source), Program(tmp_path)
    assert old.python("import ainbox; print(ainbox.__file__)").startswith(str(tmp_path / "source"))
    old.names = new.names

    def run(line, status=0):
        return (old if f"{who_is_old}: " in line else new).json(line, status=status)

    run("alice: keys init")
    run("bob: keys init")
    for flag, sealed in (("", False), ("--encrypt", True)):
        run(f"mail = alice: send --now --to bob --subject 'Re: #1' --body Grüße {flag}")
        got = run("bob: read")
        assert (got["subject"], got["body"], got["signature"]) == ("Re: #1", "Grüße\n", "verified")
        assert bool(got.get("encrypted")) == sealed
        run("bob: reply --id $mail --body Yes.")
        assert run("alice: read")["body"] == "Yes.\n"

    run("motion = alice: create-motion --title Ship --scope s --ref abc1234 --participant bob")
    run("alice: gate --scope s --ref abc1234", status=4)
    run("bob: vote-motion --id $motion --vote yes")
    run("alice: gate --scope s --ref abc1234")
    run("bob: gate --scope s --ref abc1234")

    run("alice: reserve 'src/**'")
    run("bob: reserve src/a.py", status=4)
    run("alice: release")
    run("bob: reserve src/a.py")
