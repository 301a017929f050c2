"""Word that the page may be out of date, from watches' threads to the requests that wait for it."""

from __future__ import annotations

import asyncio
from contextlib import suppress


class Changes:
    def __init__(self) -> None:
        self.count = 0
        self.is_closed = False
        self._waiting: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}

    def note(self) -> None:
        """From any thread."""
        self.count += 1
        for event, loop in self._waiting.copy().items():
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(event.set)

    def close(self) -> None:
        self.is_closed = True
        self.note()

    async def after(self, seen: int, longest: float) -> None:
        """Return once `count` is no longer `seen`, or after `longest` seconds."""
        event = asyncio.Event()
        self._waiting[event] = asyncio.get_running_loop()
        try:
            with suppress(asyncio.TimeoutError):
                if self.count == seen and not self.is_closed:
                    await asyncio.wait_for(event.wait(), longest)
        finally:
            del self._waiting[event]
