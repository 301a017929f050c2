"""Running an earlier release, from the copy of its source in tests/compatibility/recorded/.

The copy is there because a shallow clone or an sdist has no history, and no package index has the project.
"""

import tarfile
from functools import cached_property

from support import ROOT
from support.install import FOR_PIP, build
from support.patching import patched

RECORDED = ROOT / "tests" / "compatibility" / "recorded"
SOURCE = "source.tar.gz"


class OldRelease:
    """Unpacked in `folder`. To run it as an agent: `alice.run("list", command=release.command)`."""

    def __init__(self, version, folder):
        self.version = version
        self.source = folder / "source"
        with tarfile.open(RECORDED / version / SOURCE) as archive:
            archive.extraction_filter = lambda member, path: member  # It is our own.
            archive.extractall(self.source)
        self.command = patched(code=choosing(self.source))

    @cached_property
    def zipapp(self):
        """Built by the release's own script, which shares this checkout's store of locked wheels."""
        (ROOT / "build" / "wheels").mkdir(parents=True, exist_ok=True)
        (self.source / "build").mkdir(exist_ok=True)
        (self.source / "build" / "wheels").symlink_to(ROOT / "build" / "wheels")
        done = build(self.source / "dist", "--zipapp-only", checkout=self.source, env=FOR_PIP)
        assert done.returncode == 0, done.stderr
        return self.source / "dist" / "mailbox.pyz"


def choosing(source):
    """Python code after which `ainbox` is the one in `source`."""
    return f"import sys; sys.path.insert(0, {str(source)!r})\n"
