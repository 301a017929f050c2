"""Agents on different machines have clones of their own, and no path in common."""

import shlex

import pytest

from ainbox.plugin import origin_of

from support import finish, git, repository
from support.team import waiting


def clone_of(url, folder):
    git(repository(folder), "remote", "add", "origin", url)
    return folder


def test_a_reservation_holds_in_every_clone_and_in_no_fork(agent, tmp_path, over_nats):
    urls = {
        "ann": "git@example.invalid:acme/app.git",
        "ben": "https://ben:word@example.invalid/acme/app",
        "eve": "git@example.invalid:eve/app.git",
    }
    ann, ben, eve = (agent(name, folder=clone_of(urls[name], tmp_path.resolve() / name)) for name in urls)
    ann.run("reserve", "src/")
    eve.run("reserve", "src/")
    assert "ann holds" in ben.fails(4, "reservations", "check", "src/app.py")
    assert 'ann holds "src/**"' in ben.run("brief").out
    patient = waiting(ben, "reserve", "src/app.py", "--wait", 100)
    (wait,) = ben.json("status")["waits"]
    assert shlex.split(wait["command"])[3].startswith(str(ben.folder))
    ben.run(*shlex.split(wait["command"])[1:])
    assert finish(patient).status == 0
    assert ann.subjects() == ["Reservation released: src/**"]


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("ssh://git@Example.invalid:2222/Acme/app.git/", "example.invalid/acme/app"),
        ("https://a:w@rd@example.invalid/acme/app.git?token=word", "example.invalid/acme/app"),
        ("example.invalid:/srv/app.git", "example.invalid/srv/app"),
        ("/srv/app.git", None),
        ("../a:b", None),
        ("file://localhost/srv/app.git", None),
        ("C:/src/app", None),
    ],
)
def test_an_origin_is_its_host_and_path(tmp_path, url, origin):
    assert origin_of(str(clone_of(url, tmp_path / "clone"))) == origin


@pytest.mark.parametrize("layout", ["--bare", "--separate-git-dir=../elsewhere"])
def test_the_origin_is_found_wherever_git_keeps_it(tmp_path, layout):
    (folder := tmp_path / "clone").mkdir()
    git(folder, "init", layout)
    git(folder, "config", "remote.origin.pushurl", "git@example.invalid:eve/app")
    git(folder, "remote", "add", "upstream", "git@example.invalid:eve/app")
    assert origin_of(str(folder)) is None
    git(folder, "config", "remote.origin.url", "git@example.invalid:acme/app")
    assert origin_of(str(folder)) == "example.invalid/acme/app"
