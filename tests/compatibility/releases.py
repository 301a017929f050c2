"""Running a release, or today's program, on lines of text."""

import json
import re
import shlex
import sys
import time
from pathlib import Path
from string import Template

from support import Agent
from support.old_releases import choosing
from support.patching import patched
from support.programs import program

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


def lines_of(table):
    return [line.strip() for line in table.strip().splitlines() if line.strip()]


class Program:
    """The release in `source`, or else today's, with its home in `root`. Its clock starts `at`."""

    def __init__(self, root, source=None, *, at=None):
        self.root = Path(root).resolve()
        self.names = {}
        self._choosing = choosing(source) if source else ""
        clock = _CLOCK.format(shift=round(at - time.time())) if at else ""
        self._command = patched(code=self._choosing + clock + _NEUTRAL_HOST)
        (self.root / "home").mkdir(parents=True, exist_ok=True)
        # A gate needs git. With nothing else on PATH, `doctor` and `uninstall` find no host to start.
        self._tools = self.root / "tools"
        if not self._tools.exists():
            self._tools.mkdir()
            (self._tools / "git").symlink_to(program("git"))

    def agent(self, name):
        """Every workspace is a clone of one repository, so that they share reservations."""
        git = self.root / name / ".git"
        if not (git / "HEAD").exists():
            for folder in ("objects", "refs"):
                (git / folder).mkdir(parents=True)
            (git / "HEAD").write_text("ref: refs/heads/main\n")
            (git / "config").write_text('[remote "origin"]\n\turl = https://example.invalid/project.git\n')
        return Agent(name, git.parent, named=False)

    def options(self, **variables):
        env = {"HOME": self.root / "home", "PATH": self._tools, "MAILBOX_DISABLE_PLUGINS": "all", **variables}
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
