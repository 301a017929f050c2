"""A recipient's durable consumer. It is made when there is mail, and the server drops it when it lies idle.

The stream keeps each message until it is acknowledged, so a consumer can be replaced with no loss.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .location import token
from .stream import NO_STREAM, Entry
from .team import Team
from .wire import Packet, Request, api

_CLAIM_SECONDS = 30
_IDLE_SECONDS = 3600
_BATCH_BYTES = 8 * 1024 * 1024
_NO_CONSUMER = 10014
# Somebody else has just made it.
_EXISTS = (10013, 10100, 10105, 10148)
_NOTHING_MORE = ("", "404", "408")


class Delivery(NamedTuple):
    entry: Entry
    reply: str


class Progress(NamedTuple):
    undelivered: int
    unacknowledged: int


class Consumer:
    def __init__(self, team: Team, recipient: str) -> None:
        self.name = token(recipient)
        self._stream = team.mail
        self._link = team.link
        self._filter = f"{team.mail_prefix}.{self.name}.>"
        self._path = f"{team.mail.name}.{self.name}"
        self._is_known = False

    def fetch(self, most: int, seconds: float) -> tuple[list[Delivery], bool]:
        """Up to `most` messages within `seconds`, and whether all that the server sent has arrived."""
        for silence in self._link.attempts():
            if not self._is_known:
                self.progress()
            request = api(
                f"CONSUMER.MSG.NEXT.{self._path}",
                batch=most,
                max_bytes=_BATCH_BYTES,
                expires=int(seconds * 1e9),
            )
            packets, status = self._link.fetch(request, most, seconds + silence)
            self._is_known = status in _NOTHING_MORE or bool(packets and status)
            if packets or self._is_known or status is None:
                break
        return [_delivery(packet) for packet in packets if packet.reply], status is not None

    def progress(self) -> Progress:
        """Makes the consumer if it is missing."""
        info = self._stream.call(api(f"CONSUMER.INFO.{self._path}"), _NO_CONSUMER, NO_STREAM)
        if "error" in info:
            config = {
                "durable_name": self.name,
                "filter_subject": self._filter,
                "deliver_policy": "all",
                "ack_policy": "explicit",
                "ack_wait": _CLAIM_SECONDS * 10**9,
                "max_ack_pending": -1,
                "inactive_threshold": _IDLE_SECONDS * 10**9,
            }
            creating = api(
                f"CONSUMER.DURABLE.CREATE.{self._path}", stream_name=self._stream.name, config=config
            )
            info = self._stream.call(creating, *_EXISTS)
        self._is_known = "error" not in info
        return Progress(info.get("num_pending", 1), info.get("num_ack_pending", 0))

    def start_over(self) -> None:
        """Everything in the stream is then delivered again, in order."""
        self._is_known = False
        self._stream.call(api(f"CONSUMER.DELETE.{self._path}"), _NO_CONSUMER, NO_STREAM)

    def acknowledge(self, deliveries: Sequence[Delivery]) -> bool:
        return self._tell(deliveries, b"+ACK")

    def give_back(self, deliveries: Sequence[Delivery]) -> bool:
        return self._tell(deliveries, b"-NAK")

    def _tell(self, deliveries: Sequence[Delivery], word: bytes) -> bool:
        """False if the consumer is gone or has no leader; the messages then come again."""
        requests, is_heard = [Request(delivery.reply, word) for delivery in deliveries], True
        for silence in self._link.attempts() if requests else ():
            packets = self._link.ask_once(requests, silence)
            is_heard = is_heard and not any(packet and packet.status for packet in packets)
            requests = [request for request, packet in zip(requests, packets, strict=True) if not packet]
            if not requests:
                break
        return is_heard


def _delivery(packet: Packet) -> Delivery:
    """The reply's subject has nine parts, or two more in front of the stream's name and some at the end."""
    parts = packet.reply.split(".")
    sequence = int(parts[5 if len(parts) == 9 else 7])
    return Delivery(Entry(packet.subject, sequence, packet.data, packet.headers), packet.reply)
