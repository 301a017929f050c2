"""`mailbox.pyz --install`, which the install scripts end with, and `--repair`, which the launcher calls.

They run from inside the zipapp, where nothing stays compiled, so they do without click.
"""

from __future__ import annotations

import io
import sys

from ainbox._core.errors import MailboxError, UsageError, describe
from ainbox._core.system.text import inert_line
from ainbox._version import __version__

from . import installer, path_advice, tree


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        match sys.argv[1:]:
            case ["--install"]:
                _install(sys.argv[0])
            case ["--repair", target]:
                tree.repair(target)
            case ["--repair", target, launcher]:
                installer.adopt_interpreter(launcher, target)
            case _:
                raise UsageError(
                    "--install takes no arguments", f"{installer.FOLDER_VARIABLE} names the folder."
                )
    except OSError as error:
        hint = f"Mend that, or set {installer.FOLDER_VARIABLE} to another folder. Any former install is kept."
        _fail(MailboxError(f"Cannot install: {describe(error)}", hint))
    except MailboxError as error:
        _fail(error)
    except KeyboardInterrupt:
        sys.exit(130)


def _fail(error: MailboxError) -> None:
    print(inert_line(f"Error: {error}"), file=sys.stderr)
    sys.exit(error.exit_status)


def _install(archive: str) -> None:
    launcher, set_aside = installer.install(archive, installer.chosen_folder())
    lines = [f"Installed mailbox {__version__} at {launcher}"]
    if set_aside:
        lines.append(f"The program that was there is now {set_aside}; `mailbox uninstall` puts it back.")
    if problem := path_advice.problem(launcher):
        lines += [
            f"{problem}. To mend that, run this and open a new terminal:",
            f"  {path_advice.line(launcher)}",
        ]
    print(*map(inert_line, lines), sep="\n")
