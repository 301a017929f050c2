"""examples/motion-gate does what it says."""

import os
import sys
from pathlib import Path

import pytest

from support import ROOT, program

EXAMPLE = ROOT / "examples" / "motion-gate"


@pytest.mark.parametrize(
    ("shell", "arguments"),
    [
        pytest.param("sh", [EXAMPLE / "run.sh"], marks=pytest.mark.posix),
        ("pwsh", ["-NoProfile", "-NonInteractive", "-File", EXAMPLE / "run.ps1"]),
    ],
)
def test_three_agents_stop_a_deploy(alice, home, shell, arguments):
    environment = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    result = alice.run(*arguments, command=[program(shell)], env=environment)
    assert [line for line in result.out.splitlines() if line.startswith("=>")] == [
        "=> build-41 is held back",
        "=> build-41 is held back",
        "=> build-42 is deployed",
        "=> build-43 is held back",
    ]
    assert "is waiting for reviewer, tester" in result.out
    assert "tester (no): The migration drops a column" in result.out
    assert (result.err, (home / ".mailbox" / "shared").exists(), list(alice.folder.iterdir())) == (
        "",
        False,
        [],
    )
