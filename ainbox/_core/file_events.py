"""Word from the operating system that a folder has changed."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watchdog.observers.api import BaseObserver

_FALLBACK_POLL_SECONDS = 0.25


def watching(folder: str, wake: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `wake` when a file in `folder` appears or is written. Without events, call it often."""
    return watching_names(folder, lambda name: wake())


@contextmanager
def watching_names(folder: str, on_file: Callable[[str | None], None]) -> Iterator[None]:
    """The same, with the file's name, or None where there are no events."""
    observer = _start_observer(folder, on_file)
    if observer is None:
        with _ticking(lambda: on_file(None)):
            yield
        return
    finished = threading.Event()

    def stop_when_finished() -> None:
        finished.wait()
        observer.stop()

    # Dropping a watch takes milliseconds, and whoever waited has a result to hand on.
    threading.Thread(target=stop_when_finished, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _start_observer(folder: str, on_file: Callable[[str | None], None]) -> BaseObserver | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # watchdog warns when it has no compiled part.
        from watchdog import events, observers

    # kqueue opens every file in the folder, and watchdog's own polling stats every file.
    if observers.Observer.__name__ in ("KqueueObserver", "PollingObserver"):  # type: ignore[attr-defined]
        return None

    class Handler(events.FileSystemEventHandler):
        def on_any_event(self, event: events.FileSystemEvent) -> None:
            name = os.path.basename(os.fsdecode(event.dest_path or event.src_path))
            if not name.startswith("."):
                on_file(name)

    kinds = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent]
    observer = observers.Observer()
    try:
        observer.schedule(Handler(), folder, event_filter=kinds)
        observer.start()
    except OSError:  # A missing folder, or the system's limit on watches.
        with suppress(OSError, RuntimeError):
            observer.stop()
        return None
    return observer


@contextmanager
def _ticking(wake: Callable[[], None]) -> Iterator[None]:
    finished = threading.Event()

    def tick() -> None:
        while not finished.wait(_FALLBACK_POLL_SECONDS):
            wake()

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
