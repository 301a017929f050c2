"""`plugins install` and `uninstall`, with the real pip and a package index on loopback."""

import json
import os
import shutil
import sys

import platformdirs
import pytest

from ainbox._core.system import installation

from support import ROOT, program
from support.install import PYTHON, edited_zipapp, make_wheel, with_version

GREETER = """
import click, ainbox
from ainbox._core.system.extras import needing

@click.command()
def greet():
    with needing("demo", "Greeting"):
        import words
    print(words.HELLO)

@ainbox.hookimpl
def ainbox_commands():
    return [ainbox.Command("greet", "Greet.", "greeter:greet")]
"""


class Index:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.env = {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": f"{server.url}/simple", "PIP_NO_CACHE_DIR": "1"}

    def publish(self, name, *arguments, **options):
        wheel = make_wheel(self.folder, name, *arguments, **options)
        self.server.pages[f"/simple/{name}/"] = f'<!DOCTYPE html><a href="/{wheel.name}">x</a>'.encode()
        self.server.pages[f"/{wheel.name}"] = wheel.read_bytes()

    def names_asked_for(self):
        return {path.split("/")[2] for path in self.server.asked if path.startswith("/simple/")}


@pytest.fixture
def index(server, machine, tmp_path):
    made = Index(server, tmp_path)
    made.publish("words", "HELLO = 'Hello'", plugin=False)
    machine.env |= made.env
    return made


def with_extra(zipapp, target, requirement):
    lines = f"Provides-Extra: demo\nRequires-Dist: {requirement}; extra == 'demo'\nRequires-Dist:"
    edit = {r"ainbox-.*/METADATA": lambda text: text.replace("Requires-Dist:", lines, 1)}
    return edited_zipapp(zipapp, target, edit)


def outside(machine):
    return {plugin["package"] for plugin in machine.json("plugins")} - {None}


def test_the_folder_is_the_one_that_platformdirs_names(monkeypatch, tmp_path):
    for _ in ("by default", "with the variable"):
        if sys.platform != "win32":  # There, platformdirs asks the system, which knows no test's home.
            assert installation.user_data_folder() == platformdirs.user_data_dir("ainbox", False)
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


def test_a_plugin_comes_with_what_it_needs_survives_upgrades_and_goes_again(
    installed, index, zipapp, tmp_path
):
    index.publish("greeter", GREETER, requires=["ainbox>=0.3", "click>=8", 'words; extra == "loud"'])
    assert installed.json("plugins", "install", "greeter[loud]") == {"installed": ["greeter 1.0"]}
    assert index.names_asked_for() == {"greeter", "words"}
    installed.install(with_version(zipapp, tmp_path, "9"))
    assert installed.mailbox("greet").out.strip() == "Hello"

    local = make_wheel(installed.project, "second", "")
    installed.mailbox("plugins", "install", local.name)
    local.unlink()
    index.server.pages.clear()
    assert installed.json("plugins", "uninstall", "Greeter") == {"removed": ["greeter"]}
    assert outside(installed) == {"second 1.0"}
    installed.mailbox("plugins", "uninstall", "second")
    assert outside(installed) == set()


@pytest.mark.linux
def test_the_example_is_built_from_its_folder(installed):
    source = shutil.copytree(ROOT / "examples" / "journal-plugin", installed.project / "journal-plugin")
    installed.mailbox(
        "plugins", "install", "./journal-plugin", env={"PIP_FIND_LINKS": ROOT / "build" / "wheels"}
    )
    shutil.rmtree(source)
    installed.mailbox("send", "--to", "project", "--subject", "s", stdin="")
    assert "queued" in installed.mailbox("journal").out
    assert installed.json("plugins", "uninstall", "journal") == {"removed": ["ainbox-journal"]}


def test_a_missing_extra_names_the_line_that_installs_it(machine, index, zipapp, tmp_path):
    machine.install(with_extra(zipapp, tmp_path / "1.pyz", "words>=1"))
    machine.mailbox("plugins", "install", make_wheel(tmp_path, "greeter", GREETER))
    error = machine.json("greet", status=1)["error"]
    assert (error["code"], error["hint"]) == ("missing_extra", "Run: mailbox plugins install demo")
    machine.mailbox(*error["hint"].split()[2:])
    assert machine.mailbox("greet").out.strip() == "Hello"

    index.publish("words", "HELLO = 'Hi'", version="2.0", plugin=False)
    machine.install(with_extra(zipapp, tmp_path / "2.pyz", "words>=2"))
    assert "for another release" in machine.mailbox("doctor", status=1).out
    machine.mailbox("doctor", "--fix")
    assert machine.mailbox("greet").out.strip() == "Hi"
    machine.mailbox("plugins", "uninstall", "ainbox[demo]")
    machine.mailbox("greet", status=1)
    machine.mailbox("plugins", "install", make_wheel(tmp_path, "other", requires=["ainbox[demo]"]))
    machine.mailbox("greet")
    assert index.names_asked_for() == {"words"}


@pytest.mark.posix
def test_a_zipapp_that_runs_packed_knows_its_extras_and_asks_no_index_for_their_names(
    machine, index, zipapp, tmp_path
):
    packed = (PYTHON, with_extra(zipapp, tmp_path / "1.pyz", "words>=1"))
    machine.env["SHIV_ROOT"] = f"{os.devnull}/nowhere"
    machine.run(*packed, "plugins", "install", "demo")
    assert index.names_asked_for() == {"words"}
    assert "extras: demo" in machine.run(*packed, "doctor").out


@pytest.mark.linux
def test_compiled_packages_are_fetched_again_for_another_python(machine, index, zipapp):
    platform = f"linux_{os.uname().machine}"
    machine.install(zipapp, python=program("python3.10"))
    only_for_3_10 = "import sys; assert sys.version_info < (3, 11)"
    index.publish("greeter", only_for_3_10, requires=["words"], tag=f"cp310-cp310-{platform}")
    machine.mailbox("plugins", "install", "greeter")
    machine.install(zipapp, python=program("python3.13"))
    assert "compiled code for another Python" in machine.mailbox("doctor", status=1).out
    index.publish("greeter", GREETER, requires=["words"], version="1.1", tag=f"cp313-cp313-{platform}")
    machine.mailbox("doctor", "--fix")
    assert outside(machine) == {"greeter 1.1"}


def test_what_cannot_be_installed_gets_one_line_and_changes_nothing(installed, index, tmp_path):
    installed.mailbox("plugins", "install", make_wheel(tmp_path, "first"))
    for words, status, cause in [
        (["install", "absent"], 1, "No matching distribution"),
        (["install", "words"], 3, "no `ainbox` entry point"),
        (
            ["install", make_wheel(tmp_path, "picky", requires=["ainbox>=99"])],
            1,
            "picky 1.0 depends on ainbox>=99",
        ),
        (["install", "./nowhere"], 1, "There is no"),
        (["install", "AInbox>=1"], 3, "run its installer"),
        (["install", "ainbox[nothing]"], 3, "The extras are"),
        (["install", "--", "--index-url=x"], 3, "is not a plugin"),
        (["uninstall", "first", "absent"], 1, "'absent' is not installed"),
    ]:
        (line,) = installed.mailbox("plugins", *words, status=status).err.splitlines()
        assert cause in line
    assert outside(installed) == {"first 1.0"}
    assert "ainbox" not in index.names_asked_for()

    (manifest,) = installed.home.rglob("wanted.json")
    manifest.write_text(json.dumps({"schema": 2}))
    assert "wanted.json is damaged" in installed.mailbox("doctor", status=1).out
    assert outside(installed) == {"first 1.0"}


@pytest.mark.posix
def test_a_bare_zipapp_needs_no_pip_in_its_python_and_takes_no_package_from_it(machine, zipapp, tmp_path):
    machine.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    (packages,) = (tmp_path / "env" / "lib").glob("*/site-packages")
    (packages / "greeter.py").write_text("raise ImportError('an older one')")
    mailbox = (tmp_path / "env" / "bin" / "python", zipapp)
    machine.run(*mailbox, "plugins", "install", make_wheel(tmp_path, "greeter", GREETER))
    assert "Greet." in machine.run(*mailbox, "--help").out


@pytest.mark.posix
def test_an_install_by_pip_is_told_the_line_for_its_own_environment(alice):
    assert f"Run: {sys.executable} -m pip install thing" in alice.fails(2, "plugins", "install", "thing")
    assert alice.json("uninstall")["next"] == f"{sys.executable} -m pip uninstall ainbox"


@pytest.mark.posix
@pytest.mark.parametrize(
    ("receipt", "lines"),
    [
        ("pipx_metadata.json", ["pipx inject env 'words>=1'", "pipx uninject env words"]),
        (
            "uv-receipt.toml",
            [
                "uv tool install 'ainbox[demo,nats] @ file:///clone' --with 'other[all]>=2'",
                "uv tool install 'ainbox[nats] @ file:///clone' --with 'other[all]>=2'",
            ],
        ),
    ],
)
def test_pipx_and_uv_are_told_lines_that_outlast_an_upgrade(machine, zipapp, tmp_path, receipt, lines):
    machine.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    (tmp_path / "env" / receipt).write_text(
        '[tool]\nrequirements = [\n    { name = "ainbox", extras = ["nats"], directory = "/clone" },\n'
        '    { name = "other", extras = ["all"], specifier = ">=2" },\n]\n'
        'entrypoints = [\n    { name = "mailbox", install-path = "/bin/mailbox", from = "ainbox" },\n]\n'
    )
    shutil.unpack_archive(with_extra(zipapp, tmp_path / "x.zip", "words>=1"), tmp_path)
    (about,) = tmp_path.glob("site-packages/ainbox-*.dist-info")
    (about / "direct_url.json").write_text('{"url": "file:///clone", "dir_info": {}}')
    asking = (
        "from ainbox._core.system.extras import *\n"
        "print(line_for_extra('demo'), package_line('uninstall', ['words>=1']), sep='\\n')"
    )
    python = tmp_path / "env" / "bin" / "python"
    told = machine.run(python, "-c", asking, env={"PYTHONPATH": tmp_path / "site-packages"}).out
    assert told.splitlines() == lines
