"""A damaged record is never taken for an empty one, and a wrong clock leaves no lasting damage."""

import json
import sys

import pytest

from support import Agent
from support.hooks import HostSession

_SHIFTED = """
import time
real = time.time
time.time = lambda: real() + {}
from ainbox.__main__ import main
main()
"""


def ahead(seconds):
    return {"command": [sys.executable, "-c", _SHIFTED.format(seconds)]}


def problems(one, **options):
    findings = one.json("doctor", **options)["findings"]
    return {found["check"]: found for found in findings if found["status"] != "ok"}


@pytest.mark.parametrize(
    ("old", "new"), [("}", ""), ('"held"', '"gone"'), ('"ttl": 1800', '"ttl": "x"'), ('"ann"', "7")]
)
def test_commands_refuse_edits_pass_and_doctor_says_both(ann, ben, home, old, new):
    ann.run("reserve", "src")
    ben.run("list")
    (path,) = (home / ".mailbox/shared/records/reservations").iterdir()
    path.write_text(path.read_text().replace(old, new))
    for command in (["reserve", "docs"], ["reservations", "check", "src"], ["reservations"]):
        assert str(path) in ben.fails(1, *command)
    editor = HostSession(Agent("ben", ben.folder, named=False))
    assert not editor.hook("PreToolUse", tool_name="Edit", tool_input={"file_path": "src/parser.py"}).out
    found = problems(ben, status=1)
    assert str(path) in found["reservations"]["message"]
    assert "release --force" in found["reservations"]["remedy"]
    assert "ran unchecked" in found["hooks"]["message"]
    assert "records" not in found


@pytest.mark.parametrize(
    ("collection", "value"),
    [
        *((name, None) for name in ("groups", "agents", "motions", "keys", "receipts", "a-plugins")),
        ("groups", {"members": "ann"}),
        ("agents", {"places": [7]}),
    ],
)
def test_doctor_names_any_damaged_record_once(ann, home, collection, value):
    path = home / ".mailbox/shared/records" / collection / "x.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"key": "x", "value": value}) if value else "{")
    (found,) = [one for one in ann.json("doctor", status=None)["findings"] if str(path) in one["message"]]
    assert found["status"] != "ok"
    assert found["remedy"]


def test_one_made_with_the_clock_ahead_lasts_its_ttl_from_when_it_is_seen(ann, ben):
    ann.run("reserve", "src", **ahead(365 * 86400))
    ben.fails(4, "reserve", "src")
    ben.run("reserve", "src", **ahead(3600))


def test_the_holder_renews_once_its_clock_is_right(ann, ben):
    ann.run("reserve", "src", **ahead(365 * 86400))
    ben.fails(4, "reserve", "src")
    ann.run("list", **ahead(1500))
    ben.fails(4, "reserve", "src", **ahead(2500))


def test_a_clock_that_is_ahead_wipes_out_no_other_reservation(ann, ben):
    ann.run("reserve", "src")
    ben.run("reserve", "docs", **ahead(7200))
    ben.fails(4, "reserve", "src")


def test_a_clock_that_is_behind_shortens_no_other_reservation(ann, ben):
    ann.run("reserve", "src")
    ben.run("reserve", "docs", **ahead(-7200))
    ben.fails(4, "reserve", "src")
