"""The exchange on NATS JetStream: the queue."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from ainbox._core.exchange.interface import Backlog, Claim, ExchangeRequest
from ainbox._core.message import format, ids
from ainbox._core.message.model import Message, same_letter
from ainbox._core.message.storage import BATCH_CHARACTERS, Stored, ignore_damage

from . import envelopes, parts
from .claiming import Pull
from .consumer import Consumer
from .link import Link
from .news import MailNews
from .records import NatsRecords
from .stream import Answer, Entry
from .team import Team
from .wire import Request

_EXPIRED_AT_ONCE = 32


class NatsExchange(NatsRecords):
    def __init__(self, request: ExchangeRequest) -> None:
        self.team = Team(Link(request))
        self.location = str(self.team.link.place)
        self._on_damage = request.on_damage
        self._news = MailNews(self.team)
        self._consumers: dict[str, Consumer] = {}

    def check_writable(self) -> None:
        self.team.mail.ensure()
        self.team.write_probe()

    def publish(self, messages: Sequence[Message]) -> list[Message]:
        return self._store(messages, salt="")

    def adopt(self, messages: Sequence[Message]) -> list[Message]:
        return self._store(messages, salt=os.urandom(8).hex())

    def recipients(self) -> list[str]:
        return sorted(self.backlogs())

    def backlogs(self) -> dict[str, Backlog]:
        waiting: dict[str, list[str]] = {}
        for subject in self.team.mail.subjects(envelopes.pattern(self.team)):
            if not envelopes.has_expired(subject):
                waiting.setdefault(envelopes.recipient_token(subject), []).append(subject)
        return {
            name: Backlog(len(subjects), envelopes.first_sent(subjects))
            for subjects in waiting.values()
            if (name := envelopes.recipient_of(self.team, subjects))
        }

    def holds(self, message: Message) -> bool:
        return bool(self.team.mail.subjects(envelopes.subject_of(self.team, message)))

    def claims(self, recipient: str) -> Iterator[AbstractContextManager[Claim]]:
        self._news.follow(recipient)
        announced = self._news.take(recipient)
        if self._news.is_time_to_ask(recipient):
            announced = set()
        elif not announced:
            return
        consumer = self._consumers.setdefault(recipient, Consumer(self.team, recipient))
        pull = Pull(self.team, consumer, recipient, self._on_damage)
        try:
            yield from pull.claims(announced)
        except BaseException:
            self._news.ask_next_time()
            raise
        self._news.forget(recipient, pull.seen)

    def expired_claims(self) -> Iterator[AbstractContextManager[Claim]]:
        """These are not exclusive, and need not be: all who find one replace it by the same notice."""
        if self._news.is_time_to_ask(None):
            timed = self.team.mail.subjects(envelopes.pattern(self.team, timed=True))
            expired = deque(filter(envelopes.has_expired, timed))
            while expired:
                yield self._claim_expired(expired)

    def watch_paths(self, collections: Iterable[str]) -> None:
        return None

    def on_mail(self, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self._news.waking(wake)

    def _store(self, messages: Sequence[Message], salt: str) -> list[Message]:
        """The id makes a repeat harmless for two minutes, and the subject while the message waits."""
        requests = []
        for message in messages:
            text = format.render(message)
            headers = {"Nats-Msg-Id": ids.digest(salt, text)[:32], "Nats-Expected-Last-Subject-Sequence": "0"}
            requests.append(
                self.team.parts.packed(envelopes.subject_of(self.team, message), text.encode(), headers)
            )
        answers = self.team.mail.store(requests)
        return [
            message
            for message, request, answer in zip(messages, requests, answers, strict=True)
            if ("error" in answer or answer.get("duplicate")) and not self._is_there(message, request, answer)
        ]

    def _is_there(self, message: Message, request: Request, answer: Answer) -> bool:
        """For a message that the server did not store this time: whether it has, or had, the same."""
        for _ in self.team.link.attempts("it neither stores a message nor has it"):
            (entry,) = self.team.mail.last([request.subject])
            if entry or "error" not in answer:
                break
            (answer,) = self.team.mail.store([request])  # What stood in its way has been taken since.
            if "error" not in answer and not answer.get("duplicate"):
                return True
        if not entry or entry.headers.get(parts.HEADER) != (request.headers or {}).get(parts.HEADER):
            self.team.parts.discard(request.headers)
        if not entry or answer.get("duplicate"):
            return True
        held = envelopes.opened(self.team, entry, ignore_damage)
        return held is not None and same_letter(held.message, message)

    @contextmanager
    def _claim_expired(self, subjects: deque[str]) -> Iterator[Claim]:
        parcels: list[Stored] = []
        by_place: dict[str, Entry] = {}
        batch = [subjects.popleft() for _ in range(min(len(subjects), _EXPIRED_AT_ONCE))]
        for entry in filter(None, self.team.mail.last(batch)):
            if sum(len(parcel.text) for parcel in parcels) >= BATCH_CHARACTERS:
                subjects.append(entry.subject)
            elif parcel := envelopes.opened(self.team, entry, self._on_damage):
                parcels.append(parcel)
                by_place[parcel.place] = entry
        done: list[Entry] = []
        yield Claim(parcels, lambda parcel: done.append(by_place[parcel.place]))
        self.team.mail.remove([entry.sequence for entry in done])
        for entry in done:
            self.team.parts.discard(entry.headers)
