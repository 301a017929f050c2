"""Whatever stops the installer, and wherever, `mailbox` is the old program or the new one."""

import os

import pytest

from support import drop
from support.crashes import forked
from support.crashes.installing import installed_version, installing, launcher
from support.crashes.snapshot import Snapshot
from support.crashes.stops import stops

pytestmark = pytest.mark.posix


def files_of(home):
    """What a kill leaves in a temporary file is cleared a day later."""
    found = (os.path.join(folder, name) for folder, _, names in os.walk(home / ".local") for name in names)
    return sorted(path for path in found if not path.endswith(".tmp") and "__pycache__" not in path)


@pytest.mark.parametrize("before", ["two releases", "another program"])
def test_a_stopped_install_leaves_a_working_program_and_can_be_repeated(before, home):
    if before == "another program":
        drop(launcher().parent, "#!/bin/sh\necho old\n", name="mailbox").chmod(0o755)
    else:
        assert [forked.run(installing(version)).status for version in ("older", "old")] == [0, 0]
    command = installing("new")
    start = Snapshot(home)
    undisturbed = []
    for _ in ("once", "twice, which prunes the former release"):
        assert forked.run(command).status == 0
        undisturbed.append(files_of(home))
    start.restore()
    for run in stops(command):
        assert installed_version() in (["new"] if run.status == 0 else ["old", "new"]), run
        assert run.status <= 0 or run.err.startswith("Error: "), run
        assert forked.run(command).status == 0, run
        assert files_of(home) in undisturbed, run
        assert installed_version() == "new", run
