"""`doctor`: what it finds, what it fixes, and what it leaves alone."""

import shutil

import pytest

from support import drop, read_only
from support.install import make_wheel


@pytest.fixture
def add_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    def add(name, source):
        shutil.unpack_archive(
            make_wheel(tmp_path, name, f"from ainbox import *\n{source}"), tmp_path / "site", "zip"
        )

    return add


def problems(one, check, *words, **options):
    findings = one.json("doctor", *words, **options)["findings"]
    return [found for found in findings if found["check"] == check and found["status"] != "ok"]


def test_a_new_user_is_healthy_and_nothing_is_created(alice, home):
    report = alice.json("doctor")
    assert report["ok"]
    assert {"install", "settings", "workspace", "exchange", "plugins"} <= {
        one["check"] for one in report["findings"]
    }
    assert not alice.box.exists()
    assert not (home / ".mailbox").exists()


def test_a_damaged_config_is_one_fault_with_its_remedy(alice):
    alice.run("init")
    (alice.box / "config.yaml").write_text("agent_id: [")
    faults = [one for one in alice.json("doctor", status=1)["findings"] if one["status"] == "fault"]
    assert [(one["check"], "config.yaml" in one["message"], bool(one["remedy"])) for one in faults] == [
        ("settings", True, True)
    ]


def test_warnings_do_not_fail_and_fix_moves_no_mail(alice):
    alice.run("send", "--to", "bob", "--subject", "Queued", stdin="")
    (alice.box / "config.yaml").write_text("agnt_id: x\nshared_mailbox_path: ../mistyped\n")
    (alice.box / "draft").rmdir()
    damaged = drop(alice.box / "inbox", "no header \x1b[31m", name="broken\u202e.md")
    shown = alice.run("doctor").out
    for expected in (
        "Rename it to agent_id",
        "lacks draft",
        "mailbox sync",
        "is passed over",
        "does not exist",
    ):
        assert expected in shown
    assert "\u202e" not in shown

    assert [one["check"] for one in alice.json("doctor", "--fix")["fixed"]] == ["workspace"]
    assert "lacks" not in alice.run("doctor").out
    assert damaged.exists()
    assert len(alice.files("outbox")) == 1


@pytest.mark.linux
def test_folders_that_cannot_be_used_are_faults(alice, home):
    alice.send("alice")
    with read_only(home / ".mailbox") as bound:
        assert "MAILBOX_SHARED" in problems(alice, "exchange", status=1, **bound)[0]["remedy"]
    with read_only(alice.box / "inbox") as bound:
        assert "inbox cannot be written" in problems(alice, "workspace", status=1, **bound)[0]["message"]
    (alice.box / "inbox").rmdir()
    (alice.box / "inbox").touch()
    assert "inbox is not a folder" in problems(alice, "workspace", status=1)[0]["message"]


def test_a_plugin_adds_checks_and_fixes_and_broken_ones_hide_nothing(alice, add_plugin):
    add_plugin("absent", "import no_such_module")
    add_plugin(
        "crashing",
        "@hookimpl\ndef ainbox_checks():\n"
        "    yield Finding(check='early', status='warning', message=1)\n    yield 1 / 0",
    )
    add_plugin(
        "tidy",
        """
import os
@hookimpl
def ainbox_checks(mailbox):
    shelf = os.path.join(mailbox.workspace, "shelf")
    status = "ok" if os.path.isdir(shelf) else "fault"
    fix = lambda: os.mkdir(shelf)
    yield Finding(check="shelf", status=status, message="The shelf", remedy="Make it.", fix=fix)
    yield Finding(check="stuck", status="warning", message="Stuck", fix=lambda: os.rmdir("nowhere"))
""",
    )
    findings = {one["check"]: one for one in alice.json("doctor", status=1)["findings"]}
    assert "plugins uninstall absent" in findings["plugins"]["remedy"]
    assert "ZeroDivisionError" in findings["crashing"]["message"]
    assert findings["early"]["message"] == "1"
    assert findings["shelf"] == {
        "check": "shelf",
        "status": "fault",
        "message": "The shelf",
        "remedy": "Make it.",
        "fixable": True,
    }

    mended = alice.run("doctor", "--fix", env={"MAILBOX_DISABLE_PLUGINS": "absent,crashing"})
    assert "fixed    shelf: The shelf" in mended.out
    assert "Could not fix stuck" in mended.err


def test_an_altered_file_of_the_program_is_found_and_restored(installed):
    guide = installed.trees()[0] / "site-packages" / "ainbox" / "_setup" / "MAILBOX.md"
    original = guide.read_bytes()
    guide.write_bytes(b"")
    (found,) = problems(installed, "install", status=1)
    assert "MAILBOX.md" in found["message"]
    assert problems(installed, "install", "--fix") == []
    assert guide.read_bytes() == original
    assert "is not on PATH" in problems(installed, "path")[0]["message"]
