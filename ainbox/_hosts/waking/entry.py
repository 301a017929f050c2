"""The start of `mailbox waker`. It runs after every turn, so while waking is off it imports nothing."""

import gc
import os

from ainbox._hosts.hooks import idle

_OFF = (b"false", b"no", b"off", b"0")


def may_be_on() -> bool:
    """False only where the user's config plainly does not turn it on."""
    try:
        with open(os.path.join(os.path.expanduser("~"), ".mailbox", "config.yaml"), "rb") as stream:
            lines = stream.read(2**17).replace(b"\0", b"").lower().splitlines()
    except OSError:
        return False
    for line in lines:
        key, _, value = line.partition(b"#")[0].partition(b":")
        if key.strip() == b"wake":
            if value.strip(b" \t'\"") not in _OFF:
                return True
        elif b"wake" in key + value and key.strip() != b"wake_limit":
            return True
    return False


def is_unattended(host: str) -> bool:
    """`claude -p` would wait for the hook to end."""
    return host == "claude" and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "1"


def main(host: str, event: str) -> None:
    """Ends the process, always with status 0. Only a wake-up prints to stdout."""
    try:
        data = idle.read_input()
        if may_be_on() and not is_unattended(host):
            from .running import run

            gc.enable()
            run(host, event, data)
    finally:
        os._exit(0)
