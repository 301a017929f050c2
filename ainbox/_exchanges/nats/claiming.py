"""One pull: taking from a recipient's consumer until it has given all that the stream's leader lists."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from ainbox._core.errors import UnreachableError
from ainbox._core.exchange.interface import Claim
from ainbox._core.message.model import file_name
from ainbox._core.message.storage import BATCH_CHARACTERS, BATCH_MESSAGES, DamageReport, Stored
from ainbox._core.system import files, locks, time_limit

from . import envelopes
from .consumer import Consumer, Delivery
from .team import Team

# A consumer may be a moment behind its stream, so an empty answer proves nothing until the second.
_FIRST_WAIT_SECONDS = 0.1
_SECOND_WAIT_SECONDS = 0.4


class Pull:
    def __init__(self, team: Team, consumer: Consumer, recipient: str, on_damage: DamageReport) -> None:
        self.seen: set[str] = set()
        self._team = team
        self._consumer = consumer
        self._recipient = recipient
        self._on_damage = on_damage
        self._wanted: set[str] = set()
        self._fetched: deque[Delivery] = deque()
        # Given back only at the end, or they would come first in every batch.
        self._left: dict[str, Delivery] = {}
        self._failure: UnreachableError | None = None
        self._is_in_step = True
        self._lock = os.path.join(team.link.folder, f"{consumer.name}.lock")
        self._unfinished = os.path.join(team.link.folder, f"{consumer.name}.unfinished")

    def claims(self, announced: set[str]) -> Iterator[AbstractContextManager[Claim]]:
        """`announced` are subjects that a watch has heard of; without any, the stream is asked."""
        self._wanted = self._due(announced) if announced else self._listed()
        try:
            while (self._wanted or self._fetched) and not self._failure:
                yield self._claim()
        finally:
            self._give_back()
        if self._failure:
            raise self._failure
        self._team.link.note_served()

    @contextmanager
    def _claim(self) -> Iterator[Claim]:
        """The lock makes a second reader on this machine wait, and then find the mail in the inbox."""
        with locks.locked(self._lock, patience=min(locks.PATIENCE_SECONDS, time_limit.seconds_left())):
            # The server would hold back what a dead process had taken until its claim ran out.
            if os.path.exists(self._unfinished):
                self._start_over()
            os.close(files.open_creating(self._unfinished, os.O_WRONLY | os.O_CREAT))
            if not self._fetched:
                self._fetch()
            parcels, by_place = self._open_batch()
            self._team.link.note_served()
            done: list[Delivery] = []
            try:
                total = len(parcels) + len(self._wanted) + len(self._fetched)
                yield Claim(parcels, lambda parcel: done.append(by_place[parcel.place]), total)
            finally:
                self._finish(done)

    def _fetch(self) -> None:
        seconds, has_started_over = _FIRST_WAIT_SECONDS, False
        for _ in self._team.link.attempts("it lists mail, but does not deliver it"):
            deliveries, is_whole = self._consumer.fetch(min(len(self._wanted), BATCH_MESSAGES), seconds)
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
                parcel := envelopes.opened(self._team, delivery.entry, self._on_damage)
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
