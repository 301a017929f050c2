"""The real installer, on a zipapp of two files, so that its steps are dozens and not thousands."""

import subprocess
import zipfile
from pathlib import Path

from support.crashes import forked


def launcher():
    return Path.home() / ".local" / "bin" / "mailbox"


def installing(version):
    """The command that installs a program which prints `version`."""
    zipapp = Path.home() / f"mailbox-{version}.pyz"
    sources = {
        "_ainbox_start.py": "def main():\n    import app\n",
        "app.py": f"print({version!r})\n",
    }
    with zipfile.ZipFile(zipapp, "w") as archive:
        for name, source in sources.items():
            archive.writestr(f"site-packages/{name}", source)
    return forked.Command(Path.home(), [zipapp, "--install"], entry="ainbox._install.installer")


def installed_version():
    """None if there is no launcher."""
    return subprocess.check_output([launcher()], text=True).strip() if launcher().exists() else None
