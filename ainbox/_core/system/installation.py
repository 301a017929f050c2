"""How this copy of AInbox was installed. Every start of a zipapp imports this, so it stays light."""

import os
import sys

zipapp_command: list[str] = []
"""The launcher, or the interpreter and the zipapp. Empty where pip or a tool like it installed us."""
# With `-m`, a project's own `ainbox/` or `click.py` would run in our place, even from a hook.
_START = "import sys; sys.path[:] = filter(None, sys.path); from ainbox.__main__ import main; main()"


def own_command() -> list[str]:
    """The words that start this `mailbox` from anywhere. A zipapp's interpreter cannot import us."""
    if zipapp_command:
        return list(zipapp_command)
    script = os.path.join(os.path.dirname(sys.executable), "mailbox.exe" if os.name == "nt" else "mailbox")
    in_own_environment = sys.prefix != sys.base_prefix and os.path.isfile(script)
    return [script] if in_own_environment else [sys.executable, "-c", _START]


def user_data_folder() -> str:
    """platformdirs' `user_data_dir("ainbox", False)`, whose import costs more than a hook may take."""
    home = os.path.expanduser("~")
    if sys.platform == "win32":
        return os.path.join(
            os.environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local"), "ainbox"
        )
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    chosen = os.environ.get("XDG_DATA_HOME", "")
    return os.path.join(chosen if os.path.isabs(chosen) else os.path.join(home, usual), "ainbox")
