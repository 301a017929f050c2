"""A message in the stream: `<prefix>.<recipient>.<timed|plain>.<expiry>.<sent>_<digest>`, holding its file.

Each has a subject of its own, which is what lets the server refuse to overwrite it. And a list of
subjects says who has mail and what has expired, without a message being read.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime

from ainbox._core.errors import Malformed
from ainbox._core.message import format, ids
from ainbox._core.message.model import Message, expiry_of, file_name
from ainbox._core.message.storage import DamageReport, Stored, ignore_damage
from ainbox._core.system import clock
from ainbox._core.system.text import decode

from .location import name_in, token
from .stream import Entry
from .team import Team


def subject_of(team: Team, message: Message) -> str:
    expiry = expiry_of(message)
    lifetime = f"timed.{int(expiry.timestamp())}" if expiry else "plain.0"
    name = f"{int(message.sent_at.timestamp())}_{ids.digest(file_name(message))[:20]}"
    return f"{team.mail_prefix}.{token(message.to)}.{lifetime}.{name}"


def pattern(team: Team, recipient: str | None = None, *, timed: bool = False) -> str:
    return (
        f"{team.mail_prefix}.{'*' if recipient is None else token(recipient)}.{'timed' if timed else '*'}.*.*"
    )


def recipient_token(subject: str) -> str:
    return subject.split(".")[-4]


def recipient_of(team: Team, subjects: Sequence[str]) -> str | None:
    """Whose subjects these are. A long name is shortened in a subject, so it is read from a message."""
    spelled = recipient_token(subjects[0])
    if token(name_in(spelled)) == spelled:
        return name_in(spelled)
    for subject in subjects:
        (entry,) = team.mail.last([subject])
        if parcel := entry and parse(team, entry, ignore_damage):
            return parcel.message.to
    return None


def first_sent(subjects: Iterable[str]) -> datetime | None:
    try:
        return clock.from_epoch(
            min(int(subject.rpartition(".")[2].partition("_")[0]) for subject in subjects)
        )
    except (ValueError, OverflowError, OSError):
        return None


def has_expired(subject: str) -> bool:
    _, kind, expiry, _ = subject.rsplit(".", 3)
    try:
        return kind == "timed" and int(expiry) <= clock.now().timestamp()
    except ValueError:
        return False


def place_of(team: Team, entry: Entry) -> str:
    return f"{team.client.location} (stream {team.mail.name}, message {entry.sequence})"


def parse(team: Team, entry: Entry, on_damage: DamageReport) -> Stored | None:
    """None if it is damaged, or has been taken meanwhile."""
    try:
        try:
            data = team.parts.unpack(entry.data, entry.headers)
        except Malformed:
            if team.mail.last([entry.subject]) == [None]:
                return None
            raise
        text = decode(data)
        message = format.parse(text)
        if subject_of(team, message) != entry.subject:
            raise Malformed("its subject does not match its header")
    except Malformed as error:
        on_damage(place_of(team, entry), str(error))
        return None
    return Stored(place_of(team, entry), message, text)
