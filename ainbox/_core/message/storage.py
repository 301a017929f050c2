"""Reading and storing message files, one bad file never stopping the rest."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ainbox._core.errors import Malformed, StorageError
from ainbox._core.system import files
from ainbox._core.system.text import decode, unit_size

from . import format, header, ids
from .model import Message, file_name, is_same_message

DamageReport = Callable[[str, str], None]
"""Takes the place of a file that must be left alone, and the cause."""

ID_TAKEN = "a different message already has its id"
_FIRST_READ = 4096
BATCH_MESSAGES = 256
BATCH_CHARACTERS = 8 * 1024 * 1024


class Stored(NamedTuple):
    """A message, with where it was found and the text that it was read from."""

    place: str
    message: Message
    text: str

    @property
    def name(self) -> str:
        """Its file name from here on: the present one if AInbox 0.2 would find it by that."""
        name = os.path.basename(self.place)
        return name if ids.id_in(name) == self.message.id else file_name(self.message)


def is_short(stored: Stored) -> bool:
    """Whether its file is so short that `header_only` has read all of it."""
    try:
        return os.path.getsize(stored.place) < _FIRST_READ
    except OSError:
        return False


def is_message_name(name: str) -> bool:
    return name[-3:].lower() == ".md" and not name.startswith(".")


def read_text(path: str, *, header_only: bool = False) -> str:
    """A file that is over a limit is refused before the rest of it is loaded."""
    with files.open_regular(path) as stream:
        data = stream.read(_FIRST_READ)
        if len(data) < _FIRST_READ:
            return decode(data)
        unit = unit_size(data)
        try:
            header.split(decode(data, cut_off=True))
        except Malformed:
            data += stream.read(2 * header.READABLE_HEADER * unit)
            header.split(decode(data, cut_off=True))
        size = os.fstat(stream.fileno()).st_size
        # Half as much again leaves room for a file that was saved with CRLF.
        least_body = size // unit * 2 // (3 if b"\r" in data[:32] else 2) - 2 * header.READABLE_HEADER
        if least_body > format.MAX_BODY and least_body > _longest_body(decode(data, cut_off=True)):
            raise Malformed(format.BODY_TOO_LONG)
        return decode(data, cut_off=True) if header_only else decode(data + stream.read(size))


def _longest_body(start: str) -> int:
    try:
        return format.longest_body(format.parse(start))
    except Malformed:  # A draft lacks fields.
        return format.MAX_BODY


def load(path: str, on_damage: DamageReport, *, header_only: bool = False) -> Stored | None:
    """None if the file is gone or damaged. With `header_only`, the body may be cut short."""
    try:
        text = read_text(path, header_only=header_only)
        return Stored(path, format.parse(text), text)
    except FileNotFoundError:
        pass
    except OSError as error:
        on_damage(path, (error.strerror or str(error)).lower())
    except Malformed as error:
        on_damage(path, str(error))
    return None


def ignore_damage(place: str, cause: str) -> None:
    pass


def refuse_damage(place: str, cause: str) -> None:
    raise StorageError(f"Cannot read {place}: {cause}", "Mend the file, or move it away.")


def take_batch(folder: str, names: deque[str], on_damage: DamageReport) -> list[Stored]:
    """Load from the front of `names` as many as share one fsync of a folder, in bounded memory."""
    batch: list[Stored] = []
    size = 0
    while names and len(batch) < BATCH_MESSAGES and size < BATCH_CHARACTERS:
        if stored := load(os.path.join(folder, names.popleft()), on_damage):
            batch.append(stored)
            size += len(stored.text)
    return batch


def holds_other_message(path: str, message: Message) -> bool:
    stored = load(path, ignore_damage)
    return not is_same_message(stored.message, message) if stored else os.path.lexists(path)


def store_all(
    folder: str, messages: Sequence[Message], sharing: files.Sharing | None = None
) -> list[Message]:
    """Store messages durably, in order. Returns those whose name a different message has taken."""
    refused = []
    contents = [format.render(message).encode() for message in messages]
    with files.staged_all(folder, contents, sharing) as temporaries:
        for message, temporary in zip(messages, temporaries, strict=True):
            target = os.path.join(folder, file_name(message))
            while not files.publish(temporary, target):
                if found := load(target, ignore_damage):
                    if not is_same_message(found.message, message):
                        refused.append(message)
                    break
                if os.path.lexists(target):
                    refused.append(message)
                    break
    if messages:
        files.sync_folder(folder)
    return refused
