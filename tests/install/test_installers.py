"""install.sh and install.ps1, through their real pipes. Both must behave alike."""

import os
import runpy
import shutil
import subprocess

import pytest

from ainbox import __version__

from support import ROOT, program
from support.install import PYTHON, with_version, write_script


class Sh:
    name = "install.sh"

    def __init__(self, machine):
        self.machine = machine
        machine.add("curl")
        machine.add("bash")

    def piped(self, url, **options):
        return self.machine.run("bash", "-c", f"curl -fsSL {url}/install.sh | bash", **options)

    def file(self, folder, **options):
        return self.machine.run("sh", folder / self.name, **options)


class PowerShell:
    name = "install.ps1"
    # Its own report of an error is wrapped and decorated.
    _plainly = "try {{ {} }} catch {{ [Console]::Error.WriteLine($_.Exception.Message); exit 1 }}"

    def __init__(self, machine):
        self.machine = machine

    def piped(self, url, **options):
        return self.machine.powershell(self._plainly.format(f"irm {url}/install.ps1 | iex"), **options)

    def file(self, folder, **options):
        return self.machine.powershell(self._plainly.format(f"& '{folder / self.name}'"), **options)


@pytest.fixture(params=[pytest.param(Sh, marks=pytest.mark.posix), PowerShell])
def shell(request, machine):
    return request.param(machine)


def test_one_line_installs_and_repeating_it_upgrades(shell, machine, server, release, zipapp, tmp_path):
    url = server.offer("/files", release)
    shown = shell.piped(url, env={"AINBOX_BASE_URL": f"{url}/"}).out
    assert f"Installed mailbox {__version__} at " in shown
    assert "is not on PATH" in shown
    machine.mailbox("send", "--now", "--to", "project", "--subject", "Before", stdin="")

    server.offer("/files", release, with_version(zipapp, tmp_path, "9.0"))
    shell.piped(url, env={"AINBOX_BASE_URL": url})
    assert machine.version() == "9.0"
    assert machine.json("read")["subject"] == "Before"
    assert list(machine.temporary.glob("ainbox*")) == []


def test_a_bad_download_shows_its_true_cause_and_the_old_install_stays(
    shell, installed, server, release, zipapp
):
    url, data = server.offer("/files", release, zipapp), zipapp.read_bytes()
    before = installed.launcher.read_bytes(), installed.trees()
    good = dict(server.pages)
    for name, page, causes in [
        ("mailbox.pyz", lambda request: request.answer(403), ["403"]),
        (
            "mailbox.pyz",
            lambda request: request.answer(200, data[:999], Content_Length=len(data)),
            ["Cannot download", "cut off"],
        ),
        ("mailbox.pyz", data[:-1] + b"!", ["does not match its checksum"]),
        ("SHA256SUMS", b"<html>Sign in to this network</html>", ["does not list mailbox.pyz"]),
    ]:
        server.pages = {**good, f"/files/{name}": page}
        error = shell.piped(url, env={"AINBOX_BASE_URL": url}, status=1).err
        assert any(cause in error for cause in causes), error
        assert len(error.splitlines()) == 1
    assert (installed.launcher.read_bytes(), installed.trees()) == before
    assert installed.version() == __version__


def test_a_stamped_installer_takes_its_own_repositorys_latest_release_or_a_tag(
    shell, machine, server, release, zipapp, tmp_path
):
    server.offer("/storage", release, zipapp)
    script = f"/storage/{shell.name}"
    stamped = runpy.run_path(ROOT / "scripts" / "_stamping.py")["stamped"]
    server.pages[script] = stamped(server.pages[script], f"{server.url}/team/ainbox")
    for name in (shell.name, "SHA256SUMS", "mailbox.pyz"):
        server.pages[f"/team/ainbox/releases/latest/download/{name}"] = lambda request, name=name: (
            request.answer(302, Location=f"/storage/{name}")
        )
    server.offer("/team/ainbox/releases/download/v0.1", release, with_version(zipapp, tmp_path, "0.1"))
    latest = f"{server.url}/team/ainbox/releases/latest/download"
    shell.piped(latest)
    assert machine.version() == __version__
    shell.piped(latest, env={"AINBOX_VERSION": "v0.1"})
    assert machine.version() == "0.1"
    assert (
        "/fork/releases/latest"
        in shell.piped(latest, env={"AINBOX_REPO": f"{server.url}/fork"}, status=1).err
    )


def test_an_unstamped_installer_asks_nobody_and_builds_no_folder_that_it_is_piped_in(
    shell, machine, server, release
):
    error = shell.piped(server.offer("/files", release), cwd=ROOT / "installers", status=1).err
    assert "names no repository" in error
    assert server.asked == [f"/files/{shell.name}"]
    assert not machine.launcher.exists()


def test_run_from_a_checkout_it_installs_that_checkout_where_it_is_told(shell, machine, release, tmp_path):
    machine.launcher = tmp_path / "other place" / machine.launcher.name
    shell.file(ROOT / "installers", env={"AINBOX_INSTALL_DIR": machine.launcher.parent})
    assert machine.version() == __version__


def test_a_local_zipapp_is_checked_too(shell, machine, release, tmp_path):
    def refused(path):
        return shell.file(release, env={"AINBOX_ARCHIVE_PATH": path}, status=1).err

    copy = shutil.copytree(release, tmp_path / "copy")
    os.truncate(copy / "mailbox.pyz", 100_000)
    assert "There is no file" in refused(tmp_path / "nothing.pyz")
    assert "does not match its checksum" in refused(copy / "mailbox.pyz")
    (copy / "SHA256SUMS").unlink()
    assert "is damaged, or is not the zipapp" in refused(copy / "mailbox.pyz")
    assert not machine.launcher.exists()


@pytest.mark.posix
def test_a_real_python_is_found_behind_stubs_and_old_ones_or_through_uv(
    shell, machine, release, zipapp, tmp_path
):
    too_old = "import sys; sys.version_info = (3, 9, 0); exec(sys.argv[-1])"
    write_script(tmp_path / "first" / "python3", "echo Python was not found; run the Store")
    write_script(tmp_path / "first" / "python", f"exec {PYTHON} -c '{too_old}' \"$@\"")
    settings = {"AINBOX_ARCHIVE_PATH": zipapp, "PATH": f"{tmp_path / 'first'}:{machine.tools}"}
    shell.file(release, env=settings)
    assert machine.version() == __version__

    machine.launcher.unlink()
    (machine.tools / "python3").unlink()
    assert "needs Python 3.10 or newer" in shell.file(release, env=settings, status=1).err

    machine.add("uv")
    listing = machine.run(
        "uv", "python", "list", "--only-installed", env={"PATH": f"{PYTHON.parent}:{machine.tools}"}
    )
    managed = machine.home / "pythons" / listing.out.split()[0]
    managed.parent.mkdir()
    managed.symlink_to(PYTHON.resolve().parent.parent)
    shell.file(release, env={**settings, "UV_PYTHON_INSTALL_DIR": managed.parent})
    assert machine.version() == __version__


@pytest.mark.posix
def test_without_curl_python_downloads(machine, server, release, zipapp):
    url = server.offer("/files", release, zipapp)
    assert (
        "404" in machine.run("sh", release / "install.sh", env={"AINBOX_BASE_URL": url + "x"}, status=1).err
    )
    machine.run("sh", release / "install.sh", env={"AINBOX_BASE_URL": url})
    assert machine.version() == __version__


@pytest.mark.posix
def test_owner_and_name_mean_a_repository_on_github(machine, release):
    write_script(machine.tools / "curl", "echo refused; exit 7")
    error = machine.run("sh", release / "install.sh", env={"AINBOX_REPO": "o/n"}, status=1).err
    assert "https://github.com/o/n/releases/latest/download/SHA256SUMS: refused" in error


def cuts(script):
    """After every line, and at every byte of the end, up to but not including the closing brace."""
    last = len(script.rstrip()) - 1
    return sorted({*(at + 1 for at in range(last) if script[at] == "\n"), *range(last - 40, last + 1)})


@pytest.mark.posix
def test_a_cut_off_install_sh_does_nothing(machine, release, zipapp, tmp_path):
    script = (release / "install.sh").read_text()
    write_script(machine.tools / "python3", f"echo ran >> {tmp_path / 'trace'}")
    quietly = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "status": None}
    for cut in cuts(script):
        assert machine.run(program("bash"), stdin=script[:cut], **quietly).out == ""
    assert not (tmp_path / "trace").exists()
    machine.run(program("bash"), stdin=script, **quietly)
    assert (tmp_path / "trace").exists()


def test_a_cut_off_install_ps1_does_nothing_and_a_whole_one_leaves_the_session_as_it_was(
    machine, release, zipapp
):
    path = release / "install.ps1"
    script = f"""
        $text = [IO.File]::ReadAllText('{path}')
        foreach ($cut in {",".join(map(str, cuts(path.read_text())))}) {{
            try {{ iex $text.Substring(0, $cut) }} catch {{}}
        }}
        Test-Path (Join-Path $HOME .local/bin)
        iex $text | Out-Null
        Test-Path (Join-Path $HOME .local/bin)
        "$ErrorActionPreference $(Test-Path Function:Find-Python) $(Test-Path Variable:python)"
    """
    shown = machine.powershell(script, env={"AINBOX_ARCHIVE_PATH": zipapp}).out
    assert shown.split() == ["False", "True", "Continue", "False", "False"]


def test_the_powershell_scripts_use_no_syntax_that_5_1_lacks(machine):
    """5.1 also reads a file without a byte order mark in the local code page."""
    assert all(path.read_bytes().isascii() for path in (ROOT / "installers").iterdir())
    script = f"""
        $newer = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot'
        foreach ($file in Get-ChildItem '{ROOT / "installers"}' -Filter *.ps1) {{
            $tokens = $errors = $null
            $parser = [Management.Automation.Language.Parser]
            $null = $parser::ParseFile($file.FullName, [ref] $tokens, [ref] $errors)
            $lacking = @($tokens | Where-Object {{ $newer -contains $_.Kind -or $_.Text -cmatch '^.Is' }})
            $errors.Count + $lacking.Count
        }}
    """
    assert machine.powershell(script).out.split() == ["0", "0", "0"]
