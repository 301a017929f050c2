"""The entry point of `mailbox` and `python -m ainbox`."""

import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage; collecting among them is a tenth of a command's time.
    gc.disable()
    if len(sys.argv) == 4 and sys.argv[1] == "hook" and "-" not in (sys.argv[2][:1], sys.argv[3][:1]):
        from ._hosts import idle

        idle.main(sys.argv[2], sys.argv[3])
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
