"""The entry point of `mailbox` and `python -m ainbox`."""

import _signal  # type: ignore[import-not-found]  # `signal` would build its enums at every start.
import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import NoReturn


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
        if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
            _signal.signal(_signal.SIGINT, _interrupt_after_imports)
        from ._cli.main import run

        gc.freeze()
        gc.enable()
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print("Error: Interrupted. Nothing was lost.", file=sys.stderr)
        status = 130
    gc.freeze()
    sys.exit(status)


def _interrupt_after_imports(number: int, frame: "FrameType | None") -> None:
    """Inside an import, Python may drop a Ctrl-C, wrap it in another error, or die of it though handled."""
    importer = None
    while frame:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            importer = frame.f_back
        frame = frame.f_back
    # A second Ctrl-C does not wait, in case the import hangs.
    if importer is None or importer.f_trace is _interrupt:
        _interrupt()
    importer.f_trace = _interrupt
    sys.settrace(lambda *event: None)


def _interrupt(*event: object) -> "NoReturn":
    sys.settrace(None)
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
