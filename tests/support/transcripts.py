"""Following a page of the manual as a reader would, and comparing what it shows with what is printed.

In a `console` block, `PLACE$ COMMAND` is typed in that place, and may end in `# exit N`. The lines below it
are its whole output, where a line `...` stands for any lines. Ids, hashes and times may differ.
A block whose first line is `# NAME.EXT` is a file to save.
"""

import re
import subprocess
from typing import NamedTuple

from support import ROOT, program

_ID = r"[0-9a-f]{8}-[0-9a-f]{4}\b"
_VARYING = (
    _ID,
    r"\d{4}[\d-]+T[\d:]+Z",
    r"\[[0-9a-f]{6}\]",
    r"\b[0-9a-f]{7,40}\b",
    r" +\d+[sm]\b",
)


class Step(NamedTuple):
    place: str
    command: str
    shown: str


class Transcript:
    def __init__(self, page, swaps):
        """`swaps` maps what the page says, such as a path, to what stands for it here."""
        self._swaps = {shown: str(real) for shown, real in swaps.items()}
        self._ids = {}
        text = (ROOT / page).read_text("utf-8")
        self.blocks = re.findall(r"(?ms)^ *```(\w+)\n(.*?)^ *```", text)
        console = "".join(block for language, block in self.blocks if language == "console")
        self.steps = [
            Step(*one) for one in re.findall(r"(?m)^([\w~]*)\$ (.*)\n((?:(?![\w~]*\$ ).*\n)*)", console)
        ]
        assert self.steps

    def real(self, text):
        for shown, real in (self._swaps | self._ids).items():
            text = text.replace(shown, real)
        return text

    def save_files(self, folder):
        for _, block in self.blocks:
            if named := re.match(r"# (\S+\.\w+)\n", block):
                (folder / named[1]).parent.mkdir(parents=True, exist_ok=True)
                (folder / named[1]).write_text(block, "utf-8")

    def type(self, step, folder, env, inside=()):
        done = subprocess.run(
            [*inside, program("sh"), "-c", self.real(step.command)],
            cwd=folder,
            env={name: str(value) for name, value in env.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
        printed = done.stdout
        for shown, real in self._swaps.items():
            printed = printed.replace(real, shown)
        status = re.search(r"# exit (\d+)$", step.command)
        assert done.returncode == (int(status[1]) if status else 0), f"{step.command}\n{printed}"
        pattern = re.escape(_masked(step.shown)).replace(re.escape("...\n"), r"(?:.*\n)*")
        assert re.fullmatch(pattern, _masked(printed)), f"{step.command}\n{printed}\nShown:\n{step.shown}"
        self._ids |= zip(re.findall(_ID, step.shown), re.findall(_ID, printed), strict=False)


def _masked(text):
    return re.sub("|".join(_VARYING), "*", text)
