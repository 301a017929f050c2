"""A recipient's durable consumer. It is made when there is mail, and the server drops it when it lies idle.

The stream keeps each message until it is acknowledged, so a consumer can be replaced with no loss.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import NamedTuple

from ainbox._core.errors import UnreachableError
from ainbox._core.exchange.interface import Claim, Selector
from ainbox._core.message.model import file_name
from ainbox._core.message.storage import BATCH_CHARACTERS, BATCH_MESSAGES, DamageReport, Stored
from ainbox._core.system import files, locks, time_limit

from . import direct, envelopes
from .location import token
from .packets import Packet, Request, api
from .stream import NO_STREAM, Entry
from .team import Team

_CLAIM_SECONDS = 30
_IDLE_SECONDS = 3600
_BATCH_BYTES = 8 * 1024 * 1024
_NO_CONSUMER = 10014
# Somebody else has just made it.
_EXISTS = (10013, 10100, 10105, 10148)
_NOTHING_MORE = ("", "404", "408")
# A consumer may be a moment behind its stream, so an empty answer proves nothing until the second.
_FIRST_WAIT_SECONDS = 0.1
_SECOND_WAIT_SECONDS = 0.4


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
        self._client = team.client
        self._filter = f"{team.mail_prefix}.{self.name}.>"
        self._path = f"{team.mail.name}.{self.name}"
        self._is_known = False

    def fetch(self, most: int, seconds: float) -> tuple[list[Delivery], bool]:
        """Up to `most` messages within `seconds`, and whether all that the server sent has arrived."""
        for timeout in self._client.attempts():
            if not self._is_known:
                self.progress()
            request = api(
                f"CONSUMER.MSG.NEXT.{self._path}",
                batch=most,
                max_bytes=_BATCH_BYTES,
                expires=int(seconds * 1e9),
            )
            packets, status = self._client.fetch(request, most, seconds + timeout)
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
        return self._respond(deliveries, b"+ACK")

    def give_back(self, deliveries: Sequence[Delivery]) -> bool:
        return self._respond(deliveries, b"-NAK")

    def _respond(self, deliveries: Sequence[Delivery], word: bytes) -> bool:
        """False if the consumer is gone or has no leader; the messages then come again."""
        requests, is_heard = [Request(delivery.reply, word) for delivery in deliveries], True
        for timeout in self._client.attempts() if requests else ():
            packets = self._client.ask_once(requests, timeout)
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


class Pull:
    """Takes from a consumer until it has given all the mail that the stream's leader lists."""

    def __init__(self, team: Team, consumer: Consumer, recipient: str, on_damage: DamageReport) -> None:
        self.seen: set[str] = set()
        self._team = team
        self._consumer = consumer
        self._recipient = recipient
        self._on_damage = on_damage
        self._wanted: set[str] = set()
        self._not_wanted = 0
        self._fetched: deque[Delivery] = deque()
        # Given back only at the end, or they would come first in every batch.
        self._left: dict[str, Delivery] = {}
        self._failure: UnreachableError | None = None
        self._is_in_step = True
        self._lock = os.path.join(team.client.folder, f"{consumer.name}.lock")
        self._unfinished = os.path.join(team.client.folder, f"{consumer.name}.unfinished")

    def claims(
        self, announced: set[str], selector: Selector | None
    ) -> Iterator[AbstractContextManager[Claim]]:
        """`announced` are subjects that a watch has heard of; without any, the stream is asked."""
        self._wanted = self._due(announced) if announced else self._listed()
        if self._wanted and selector and selector.has_namesakes():
            own = self._sort_out(selector, are_all=not announced)
            while own and not self._failure:
                yield self._claim_directly(own)
        try:
            while (self._wanted or self._fetched) and not self._failure:
                yield self._claim()
        finally:
            self._give_back()
        if self._failure:
            raise self._failure
        self._team.client.note_served()

    def _sort_out(self, selector: Selector, *, are_all: bool) -> deque[str]:
        """Returns the agent's own mail, and leaves wanted only what it shares.

        Namesakes have one consumer, where each would hold up the other's mail, so that is for shared mail.
        """
        routes = direct.routes(self._team, self._recipient, self._wanted, are_all=are_all)
        shares = {one: selector.share_of(route, envelopes.first_sent([one])) for one, route in routes.items()}
        self._wanted = {subject for subject, share in shares.items() if share == "shared"}
        self._not_wanted = sum(share == "other" for share in shares.values())
        self.seen.update(shares.keys() - self._wanted)
        own = (subject for subject, share in shares.items() if share == "own")
        return deque(sorted(own, key=lambda subject: subject.rpartition(".")[2]))

    def _locked(self) -> AbstractContextManager[None]:
        """It makes a second reader on this machine wait, and then find the mail in the inbox."""
        return locks.locked(self._lock, patience=min(locks.PATIENCE_SECONDS, time_limit.seconds_left()))

    @contextmanager
    def _claim_directly(self, subjects: deque[str]) -> Iterator[Claim]:
        with self._locked(), ExitStack() as claiming:
            claim = claiming.enter_context(direct.claim(self._team, subjects, self._on_damage))
            self._team.client.note_served()
            yield claim
            try:
                claiming.close()
            except UnreachableError as error:  # Kept for the next turn, as in `_finish`.
                self._failure = error

    @contextmanager
    def _claim(self) -> Iterator[Claim]:
        with self._locked():
            # The server would hold back what a dead process had taken until its claim ran out.
            if os.path.exists(self._unfinished):
                self._start_over()
            os.close(files.open_creating(self._unfinished, os.O_WRONLY | os.O_CREAT))
            if not self._fetched:
                self._fetch()
            parcels, by_place = self._open_batch()
            self._team.client.note_served()
            done: list[Delivery] = []
            try:
                total = len(parcels) + len(self._wanted) + len(self._fetched)
                yield Claim(parcels, lambda parcel: done.append(by_place[parcel.place]), total)
            finally:
                self._finish(done)

    def _fetch(self) -> None:
        seconds, has_started_over = _FIRST_WAIT_SECONDS, False
        for _ in self._team.client.attempts("it lists mail, but does not deliver it"):
            most = min(len(self._wanted) + self._not_wanted, BATCH_MESSAGES)
            deliveries, is_whole = self._consumer.fetch(most, seconds)
            self._is_in_step = self._is_in_step and is_whole
            for delivery in deliveries:
                if (subject := delivery.entry.subject) not in self._left:
                    self._fetched.append(delivery)
                self._left[subject] = delivery
                self._wanted.discard(subject)
                self.seen.add(subject)
            if not self._fetched:
                self._wanted &= self._listed()
            if self._fetched or not self._wanted:
                return
            progress = self._consumer.progress()
            if deliveries or progress.undelivered or seconds == _FIRST_WAIT_SECONDS:
                seconds = _SECOND_WAIT_SECONDS
            elif has_started_over or (self._is_in_step and progress.unacknowledged > len(self._left)):
                self._wanted.clear()  # Another machine has them.
                return
            else:
                self._start_over()
                seconds, has_started_over = _FIRST_WAIT_SECONDS, True

    def _open_batch(self) -> tuple[list[Stored], dict[str, Delivery]]:
        parcels, by_place, size = [], {}, 0
        while self._fetched and size < BATCH_CHARACTERS:
            delivery = self._fetched.popleft()
            if not envelopes.has_expired(delivery.entry.subject) and (
                parcel := envelopes.parse(self._team, delivery.entry, self._on_damage)
            ):
                parcels.append(parcel)
                by_place[parcel.place] = delivery
                size += len(parcel.text)
        return sorted(parcels, key=lambda parcel: file_name(parcel.message)), by_place

    def _finish(self, done: list[Delivery]) -> None:
        """A failure is kept for the next turn, since the caller has mail in hand that it must report."""
        for delivery in done:
            self._left.pop(delivery.entry.subject, None)
        try:
            if not self._consumer.acknowledge(done):
                return
        except UnreachableError as error:
            self._failure = error
            return
        if self._is_in_step:
            files.remove(self._unfinished)
        for delivery in done:
            self._team.parts.discard(delivery.entry.headers)

    def _give_back(self) -> None:
        if not self._failure:
            with suppress(UnreachableError):
                self._consumer.give_back(list(self._left.values()))

    def _start_over(self) -> None:
        self._consumer.start_over()
        self._wanted.update(delivery.entry.subject for delivery in self._fetched)
        self._fetched.clear()
        self._left.clear()
        self._is_in_step = True

    def _listed(self) -> set[str]:
        return self._due(self._team.mail.subjects(envelopes.pattern(self._team, self._recipient)))

    def _due(self, subjects: Iterable[str]) -> set[str]:
        return {subject for subject in subjects if not envelopes.has_expired(subject)}
