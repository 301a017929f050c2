"""Running a release, or today's program, on lines of text."""

import io
import json
import re
import shlex
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from string import Template

import pytest

from support import ROOT, Agent
from support.patching import patched
from support.programs import program

COMMITS = {"0.3.0": "120cf623ad37930be0b23e45d83ae7c15ef34820"}
RECORDED = Path(__file__).parent / "recorded"
_CLOCK = """
import time
patch("time.time", lambda real=time.time: real() + {shift})
patch("time.time_ns", lambda real=time.time_ns: real() + {shift} * 10**9)
"""
_NEUTRAL_HOST = """
import os
patch("os.uname", lambda real=os.uname(): os.uname_result((real[0], "example", *real[2:])))
"""
_LINE = re.compile(r"(?:(?P<name>\w+) = )?(?P<folder>\w+): (?:(?P<variable>[A-Z_]+=\S+) )?(?P<words>.*)")


def source_of(version, folder):
    """Unpack a release from the git history into `folder`."""
    command = [program("git"), "archive", "--format=zip", COMMITS[version], "ainbox", "docs", "skills"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True)
    if done.returncode:
        pytest.skip(
            f"The commit of {version} is not here. In a shallow clone, run `git fetch --unshallow`."
            f" Git said: {done.stderr.decode().strip()}"
        )
    zipfile.ZipFile(io.BytesIO(done.stdout)).extractall(folder)
    return folder


def lines_of(table):
    return [line.strip() for line in table.strip().splitlines() if line.strip()]


class Program:
    """The release in `source`, or else today's, with its home in `root`. Its clock starts `at`."""

    def __init__(self, root, source=None, *, at=None):
        self.root = Path(root).resolve()
        self.names = {}
        self._choosing = f"import sys; sys.path.insert(0, {str(source)!r})\n" if source else ""
        clock = _CLOCK.format(shift=round(at - time.time())) if at else ""
        self._command = patched(code=self._choosing + clock + _NEUTRAL_HOST)
        (self.root / "home").mkdir(parents=True, exist_ok=True)

    def agent(self, name):
        """Every workspace is a clone of one repository, so that they share reservations."""
        git = self.root / name / ".git"
        if not git.exists():
            git.mkdir(parents=True)
            (git / "config").write_text('[remote "origin"]\n\turl = https://example.invalid/project.git\n')
        return Agent(name, git.parent, named=False)

    def options(self, **variables):
        # With no PATH, `doctor` and `uninstall` find no host to start.
        env = {"HOME": self.root / "home", "PATH": "", "MAILBOX_DISABLE_PLUGINS": "all", **variables}
        return {"command": self._command, "env": env}

    def python(self, code):
        options = self.options() | {"command": [sys.executable, "-c"]}
        return self.agent("alice").run(self._choosing + code, **options).out

    def run(self, line, *, status=0):
        """Run `[NAME = ]FOLDER: [VARIABLE=VALUE ]WORDS`. `$NAME` is then the first id that it printed."""
        parts = _LINE.fullmatch(line)
        words = shlex.split(Template(parts["words"]).substitute(self.names))
        options = self.options(**dict([parts["variable"].split("=")] if parts["variable"] else []))
        result = self.agent(parts["folder"]).run(*words, "--format=json", status=status, **options)
        if name := parts["name"]:
            printed = r'"lease_token": ?"(\w+)"' if name == "token" else r"([0-9a-f]{8}-[0-9a-f]{4})"
            self.names[name] = re.search(printed, result.out)[1]
        return result

    def json(self, line, **options):
        return json.loads(self.run(line, **options).out)


def leaves(value, path=""):
    """Each value within JSON, with a path such as `.votes[0].voter`. A list also gives its length."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path}.length", len(value)
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]")
    else:
        yield path, value
