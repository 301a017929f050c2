"""Watching a folder through the operating system's events, or by polling where there are none."""

from __future__ import annotations

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

_FALLBACK_POLL_SECONDS = 0.25

Stop = Callable[[], None]


def watching(folder: str, wake: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `wake` when a file in `folder` appears or is written. Without events, call it often.

    One thread may serve every watch of the process, so `wake` must neither block nor raise.
    """
    return watching_names(folder, lambda name: wake())


@contextmanager
def watching_names(folder: str, on_file: Callable[[str | None], None]) -> Iterator[None]:
    """The same, with the file's name, or None where any file may have changed."""
    watch = _FolderWatch(folder, on_file)
    try:
        if not watch.start_events():
            watch.on_lost()
        yield
    finally:
        watch.close()


class _FolderWatch:
    def __init__(self, folder: str, on_file: Callable[[str | None], None]) -> None:
        self._folder = folder
        self._on_file = on_file
        self._closed = threading.Event()
        self._starting = threading.Lock()
        self._stop: Stop | None = None

    def start_events(self) -> bool:
        with self._starting:
            if not self._closed.is_set():
                self._stop = _start_events(self._folder, self)
            return self._stop is not None

    def close(self) -> None:
        with self._starting:
            self._closed.set()
            if self._stop:
                self._stop()

    def on_file(self, name: str | None) -> None:
        if name is None or not name.startswith("."):
            self._on_file(name)

    def on_lost(self) -> None:
        threading.Thread(target=self._poll, daemon=True).start()

    def _poll(self) -> None:
        """On Linux, only until events can be had: the folder may come back, or a watch become free."""
        has_events = False
        while not has_events and not self._closed.wait(_FALLBACK_POLL_SECONDS):
            has_events = sys.platform == "linux" and self.start_events()
            self._on_file(None)


def _start_events(folder: str, watch: _FolderWatch) -> Stop | None:
    if sys.platform == "linux":
        from . import inotify

        return inotify.INSTANCE.add(folder, watch)
    return _start_watchdog(folder, watch.on_file)


def _start_watchdog(folder: str, on_file: Callable[[str], None]) -> Stop | None:
    if not os.path.isdir(folder):  # On Windows, watchdog's thread would print a traceback.
        return None
    # It warns when it has no compiled part. `catch_warnings` would swap the filters of every thread.
    warnings.filterwarnings("ignore", module=r"watchdog\.observers$")
    from watchdog import events, observers, version

    # kqueue opens every file in the folder, and watchdog's own polling stats every file.
    kind = observers.Observer.__name__  # type: ignore[attr-defined]
    if kind in ("KqueueObserver", "PollingObserver"):
        return None
    # If FSEvents cannot start, an older watchdog prints a traceback and stays deaf.
    if kind == "FSEventsObserver" and version.VERSION_INFO < (7, 1, 1):
        return None

    class Handler(events.FileSystemEventHandler):
        def on_any_event(self, event: events.FileSystemEvent) -> None:
            on_file(os.path.basename(os.fsdecode(event.dest_path or event.src_path)))

    kinds = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent]
    observer = observers.Observer()
    try:
        observer.schedule(Handler(), folder, event_filter=kinds)
        observer.start()
    except Exception:  # Each system has its own for a limit, a sandbox or a slow start.
        with suppress(OSError, RuntimeError):
            observer.stop()
        return None
    # Dropping a watch takes milliseconds, and whoever waited has a result to hand on.
    return threading.Thread(target=observer.stop, daemon=True).start
