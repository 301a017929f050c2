"""The entry point of `mailbox` and `python -m ainbox`."""

import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage; collecting among them is a tenth of a command's time.
    gc.disable()
    words = sys.argv[2:] if len(sys.argv) == 4 and "-" not in (sys.argv[2][:1], sys.argv[3][:1]) else []
    if words and sys.argv[1] == "hook":
        from ._hosts import idle

        idle.main(*words)
    if words and sys.argv[1] == "waker":
        from ._hosts.waking import entry

        entry.main(*words)
    try:
        from ._cli.main import run

        gc.freeze()
        gc.enable()
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print("Error: Interrupted. Nothing was lost.", file=sys.stderr)
        status = 130
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
