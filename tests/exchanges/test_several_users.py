"""Several users of one machine share a root. As root, the tests act as two real users."""

import os
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from support import ROOT, Agent

pytestmark = pytest.mark.linux

GROUP = 61000
# Python and the checkout may lie in root's home folder, so they are opened before the user changes.
_AS_USER = """
import os, sys
sys.path.insert(0, {root!r})
sys.path[:] = [f"/proc/self/fd/{{os.open(one, os.O_RDONLY)}}" for one in sys.path if os.path.isdir(one)]
import encodings.idna, encodings.utf_8_sig
sys.dont_write_bytecode = True
os.umask({umask})
if os.geteuid() == 0:
    os.setgroups([{group}])
    os.setgid({user})
    os.setuid({user})
from ainbox.__main__ import main
main()
"""


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        root = Path(folder, "root")
        root.mkdir()
        if os.geteuid() == 0:
            os.chown(root, 0, GROUP)
        root.chmod(0o2770)
        yield root


def user(root, name, number, umask):
    """Returns a function that runs `mailbox` as that user."""
    home = root.parent / f"home-{name}"
    for folder in (home, home / ".mailbox", home / name):
        folder.mkdir(mode=0o700)
        if os.geteuid() == 0:
            os.chown(folder, number, number)
    (home / ".mailbox/config.yaml").write_text(f"shared_mailbox_path: {root}\n")
    (home / ".mailbox/config.yaml").chmod(0o644)
    script = _AS_USER.format(root=str(ROOT), umask=umask, group=GROUP, user=number)
    env = {"HOME": home, "XDG_CACHE_HOME": home / "cache", "XDG_DATA_HOME": home / "data"}
    one = Agent(name, home / name, named=False)
    return lambda *words, **more: one.run(*words, command=[sys.executable, "-c", script], env=env, **more)


@pytest.mark.parametrize(("mode", "umask"), [(0o2770, 0o022), (0o2770, 0o077), (0o770, 0o077)])
def test_two_users_work_in_one_team(root, mode, umask):
    root.chmod(mode)
    ann, ben = user(root, "ann", 61001, umask), user(root, "ben", 61002, umask)
    for one in (ann, ben):
        assert not one("init", "--team", "red").err
    for one, other, name in ((ann, ben, "ben"), (ben, ann, "ann")):
        one("send", "--now", "--to", name, "--subject", "Across users", stdin="Hi")
        assert "Across users" in other("list").out
        one("group", "add", "both", name)
        one("reserve", "a.py")
        assert not other("status").err
    poll = ann("create-poll", "--question=Lunch?", "--option=a", "--option=b", "--format=json").json()
    ben("vote-poll", "--id", poll["id"], "--option", "a")
    ann("close-poll", "--id", poll["id"])
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in root.rglob("*")}
    assert modes == {(True, mode), (False, 0o660)}


def test_doctor_names_a_team_that_is_closed_to_the_others(root):
    ann = user(root, "ann", 61001, 0o022)
    ann("init", "--team", "red")
    assert "chmod -R" not in ann("doctor", status=None).out
    (root / "teams/red/shared").chmod(0o755)
    assert "chmod -R g+rwX" in ann("doctor", status=None).out


def test_a_new_root_in_a_folder_like_tmp_is_not_shared(alice, tmp_path):
    (tmp_path / "public").mkdir()
    (tmp_path / "public").chmod(0o1777)
    alice.send("bob", env={"MAILBOX_SHARED": tmp_path / "public/mine"}, umask=0o077)
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "public").rglob("*"))
