"""The entry point of `mailbox` and `python -m ainbox`."""

import _signal  # type: ignore[import-not-found]  # `signal` would build its enums at every start.
import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage; collecting among them is a tenth of a command's time.
    gc.disable()
    words = sys.argv[2:] if len(sys.argv) == 4 and "-" not in (sys.argv[2][:1], sys.argv[3][:1]) else []
    if words and sys.argv[1] == "hook":
        _unblock_ctrl_c()
        from ainbox._hosts.hooks.main import main as hook

        hook(*words)
    if words and sys.argv[1] == "waker":
        _unblock_ctrl_c()
        from ainbox._hosts.waking import waker

        waker.main(*words)
    try:
        from ainbox._cli import interrupts

        interrupts.install()
        _unblock_ctrl_c()
        from ainbox._cli.main import run

        gc.freeze()
        gc.set_threshold(20_000)  # The command has imports of its own still to come.
        gc.enable()
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print("Error: Interrupted. Nothing was lost.", file=sys.stderr)
        status = 130
    gc.freeze()
    sys.exit(status)


def _unblock_ctrl_c() -> None:
    """The launcher and the zipapp block it with their first statement, so that an early one is kept."""
    if sys.platform != "win32":
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGINT])


if __name__ == "__main__":
    main()
