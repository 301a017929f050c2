"""What ./scripts/build-release writes, the locks that it is built from, and publishing it."""

import hashlib
import os
import re
import shutil
import socket
import tarfile
import zipfile
from email.parser import BytesHeaderParser

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ainbox import __version__
from ainbox._core.system import extras

from support import ROOT, drop, eventually, git, program
from support.install import build

INSTALLERS = {f"{name}.{kind}" for name in ("install", "ensure-mailbox", "mailbox") for kind in ("sh", "ps1")}
OUT_OF_STEP = "locks/ is out of step. Run ./scripts/update-locks"


def sums_of(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}


def pins(lock):
    return dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "locks" / lock).read_text(), re.MULTILINE))


def test_a_release_holds_its_files_and_their_checksums(release):
    actual = sums_of(release)
    del actual["SHA256SUMS"]
    packages = {f"ainbox-{__version__}-py3-none-any.whl", f"ainbox-{__version__}.tar.gz"}
    assert set(actual) >= {"mailbox.pyz", *packages, *INSTALLERS}
    assert (
        dict(line.split("  ")[::-1] for line in (release / "SHA256SUMS").read_text().splitlines()) == actual
    )


def test_the_zipapp_is_shivs_and_pure_python(shipped):
    with zipfile.ZipFile(shipped) as archive:
        assert b"shiv_version" in archive.read("environment.json")
        native = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
        assert [name for name in archive.namelist() if archive.read(name).startswith(native)] == []


def test_the_zipapp_holds_the_locked_versions_which_are_all_that_the_project_needs(shipped):
    with zipfile.ZipFile(shipped) as archive:
        files = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
        carried = [BytesHeaderParser().parsebytes(archive.read(name)) for name in files]
    locked = pins("zipapp.txt")
    assert {canonicalize_name(one["Name"]): one["Version"] for one in carried} == {
        "ainbox": __version__,
        **locked,
    }
    systems = [
        {"sys_platform": platform, "platform_system": system, "python_version": python, "extra": ""}
        for platform, system in (("linux", "Linux"), ("darwin", "Darwin"), ("win32", "Windows"))
        for python in ("3.10", "3.13")
    ]
    declared = [Requirement(line) for one in carried for line in one.get_all("Requires-Dist", [])]
    needed = [one for one in declared if not one.marker or any(map(one.marker.evaluate, systems))]
    assert {canonicalize_name(one.name) for one in needed} == set(locked), OUT_OF_STEP
    assert all(locked[canonicalize_name(one.name)] in one.specifier for one in needed), OUT_OF_STEP


@pytest.mark.parametrize("file", ["requirements-dev.txt", "benchmarks/requirements.txt"])
def test_the_scripts_environments_get_every_extra(file):
    line = f"--editable .[{','.join(sorted(extras.requirements()))}]"
    assert line in (ROOT / file).read_text().splitlines()


def test_the_locks_cover_the_tools_and_name_no_registry():
    locked = pins("release-tools.txt")
    for line in (ROOT / "locks" / "release-tools.in").read_text().splitlines()[1:]:
        assert locked.get(Requirement(line).name, "0") in Requirement(line).specifier, OUT_OF_STEP
    assert [path.name for path in (ROOT / "locks").iterdir() if "://" in path.read_text()] == []


@pytest.mark.posix
def test_another_python_folder_and_umask_build_the_same_bytes_stamped_and_without_mail(release, tmp_path):
    copy = tmp_path / "elsewhere"
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    shutil.copytree(ROOT / "build" / "wheels", copy / "build" / "wheels")
    drop(copy / ".mailbox" / "inbox")
    out = tmp_path / "out"
    done = build(out, "--repo", "team/ours", python=program("python3.10"), checkout=copy, umask=0o077)
    assert done.returncode == 0, done.stderr
    assert sums_of(out)["mailbox.pyz"] == sums_of(release)["mailbox.pyz"]
    stamped = {name for name in INSTALLERS if "'team/ours'" in (out / name).read_text()}
    assert stamped == INSTALLERS - {"mailbox.sh", "mailbox.ps1"}
    with tarfile.open(out / f"ainbox-{__version__}.tar.gz") as sdist:
        assert [name for name in sdist.getnames() if "/.mailbox/" in name] == []


@pytest.mark.parametrize(
    ("options", "cause"), [(("--tag", "v99"), f"calls for v{__version__}"), (("--repo", "a'b"), "OWNER/NAME")]
)
def test_a_wrong_tag_or_repository_builds_nothing(tmp_path, options, cause):
    done = build(tmp_path / "out", *options)
    assert done.returncode
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.posix
def test_the_workflows_and_shell_scripts_pass_their_checkers(installed):
    installed.add("shellcheck")
    installed.run(program("actionlint"), *(ROOT / ".github" / "workflows").iterdir())
    scripts = [*ROOT.glob("installers/*.sh"), *ROOT.glob("examples/*/*.sh"), ROOT / "scripts/push-artifact"]
    installed.run(program("shellcheck"), "--external-sources", *scripts)
    installed.run(program("shellcheck"), "--severity=warning", installed.launcher)


@pytest.fixture
def registry(machine, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = tmp_path / "registry.yml"
    storage = f"storage: {{filesystem: {{rootdirectory: {tmp_path / 'blobs'}}}}}"
    settings.write_text(f"version: 0.1\n{storage}\nhttp: {{addr: '127.0.0.1:{port}'}}\n")
    with (tmp_path / "registry.log").open("wb") as log:
        machine.start(program("docker-registry"), "serve", settings, stdout=log, stderr=log)
    eventually(lambda: "listening on" in (tmp_path / "registry.log").read_text())
    return f"127.0.0.1:{port}"


@pytest.mark.linux
def test_a_pushed_artifact_can_be_pulled_and_installed(machine, registry, release, tmp_path):
    oras = program("oras")
    push = (program("bash"), ROOT / "scripts" / "push-artifact")
    target = (f"{registry}/Team/AInbox", "v1,latest", "--plain-http")
    path = {"PATH": os.environ["PATH"]}
    altered = shutil.copytree(release, tmp_path / "altered")
    (altered / "install.sh").write_text("something else")
    assert "do not match SHA256SUMS" in machine.run(*push, altered, *target, env=path, status=1).err

    machine.run(*push, release, *target, env=path)
    assert machine.run(oras, "repo", "tags", "--plain-http", f"{registry}/team/ainbox").out.split() in (
        ["latest", "v1"],
        ["v1", "latest"],
    )
    machine.run(oras, "pull", "--plain-http", f"{registry}/team/ainbox:latest")
    assert sums_of(machine.project) == sums_of(release)
    machine.run("sh", "install.sh", env={"AINBOX_ARCHIVE_PATH": "mailbox.pyz"})
    assert machine.version() == __version__
