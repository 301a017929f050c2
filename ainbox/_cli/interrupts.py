"""Ctrl-C. It is held back while a command could not yet report it in the form that its caller reads."""

import _signal  # type: ignore[import-not-found]  # `signal` would build its enums at every start.
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import NoReturn

_is_held = False
_is_pending = False


def install() -> None:
    hold()
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _on_signal)


def hold() -> None:
    """A second Ctrl-C does not wait."""
    global _is_held
    _is_held = True


def release() -> None:
    """Raises the `KeyboardInterrupt` that was held back, if there was one."""
    global _is_held, _is_pending
    _is_held = False
    if _is_pending:
        _is_pending = False
        raise KeyboardInterrupt


def _on_signal(number: int, frame: "FrameType | None") -> None:
    global _is_pending
    if not _is_held:
        _interrupt_after_imports(frame)
    elif _is_pending:
        _is_pending = False
        _interrupt()
    else:
        _is_pending = True


def _interrupt_after_imports(frame: "FrameType | None") -> None:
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
