"""`uninstall` takes back what was installed, and nothing else."""

import pytest

from support.install import make_wheel, write_script

SETTLER = """
import os, ainbox
@ainbox.hookimpl
def ainbox_uninstall():
    yield ainbox.Removal(what="the shelf", remove=lambda: os.rmdir(os.path.expanduser("~/shelf")))
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_only_mail_and_settings_are_left(installed, tmp_path):
    installed.mailbox(
        "plugins", "install", make_wheel(tmp_path, "settler", SETTLER), env={"PIP_NO_CACHE_DIR": 1}
    )
    installed.mailbox("init")
    installed.mailbox("config", "-g", "--set", "auto_sync", "true")
    for name in ("project", "absent"):
        installed.mailbox("send", "--to", name, "--subject", "Keep me", stdin="")
    installed.mailbox("sync")
    shelf = installed.home / "shelf"
    (shelf / "in the way").mkdir(parents=True)
    mail = contents(installed.project) | contents(installed.home / ".mailbox")

    assert "Would remove the shelf" in installed.mailbox("uninstall", "--dry-run").out
    refused = installed.json("uninstall", status=1)
    assert ([one["what"] for one in refused["failed"]], refused["removed"]) == (["the shelf"], [])

    (shelf / "in the way").rmdir()
    assert installed.json("uninstall")["removed"][0] == "the shelf"
    assert not shelf.exists()
    assert contents(installed.home) == mail


@pytest.mark.posix
def test_a_program_that_had_the_name_is_kept_and_put_back(machine, zipapp, tmp_path):
    machine.launcher = write_script(tmp_path / "bin" / "mailbox", "echo mailbox 0.2.0")
    (tmp_path / "bin" / "neighbour").touch()
    before = contents(tmp_path / "bin")
    settings = {"AINBOX_INSTALL_DIR": tmp_path / "bin"}
    assert "mailbox.replaced-1" in machine.install(zipapp, env=settings).out
    assert "replaced" not in machine.install(zipapp, env=settings).out
    machine.mailbox("uninstall")
    assert contents(tmp_path / "bin") == before
