"""The exchange on NATS JetStream: mail is in a work queue, and records are the keys of a bucket."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

from ainbox._core.errors import Malformed, UnreachableError
from ainbox._core.exchange.interface import (
    Backlog,
    Claim,
    Exchange,
    ExchangeRequest,
    Record,
    Selector,
    record_bytes,
)
from ainbox._core.message import format, ids
from ainbox._core.message.model import Message, is_same_message
from ainbox._core.message.storage import ignore_damage

from . import direct, envelopes, parts
from .client import BlockingClient
from .consumer import Consumer, Pull
from .location import name_in, token
from .news import MailNews
from .packets import Request
from .stream import Answer, Entry
from .team import Team

_OPERATION = "KV-Operation"
_WRITES = "Ainbox-Writes"
_WRITES_KEPT = 32


class NatsExchange(Exchange):
    def __init__(self, request: ExchangeRequest) -> None:
        self.team = Team(BlockingClient(request))
        self.location = str(self.team.client.location)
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

    def claims(
        self, recipient: str, selector: Selector | None = None
    ) -> Iterator[AbstractContextManager[Claim]]:
        self._news.follow(recipient)
        announced = self._news.take(recipient)
        if self._news.is_time_to_ask(recipient):
            announced = set()
        elif not announced:
            return
        consumer = self._consumers.setdefault(recipient, Consumer(self.team, recipient))
        pull = Pull(self.team, consumer, recipient, self._on_damage)
        try:
            yield from pull.claims(announced, selector)
        except BaseException:
            self._news.ask_next_time()
            raise
        self._news.forget(recipient, pull.seen)

    def expired_claims(self) -> Iterator[AbstractContextManager[Claim]]:
        """These claims need not be exclusive: whoever finds an expired message sends the same notice."""
        if self._news.is_time_to_ask(None):
            timed = self.team.mail.subjects(envelopes.pattern(self.team, timed=True))
            expired = deque(filter(envelopes.has_expired, timed))
            while expired:
                yield direct.claim(self.team, expired, self._on_damage)

    def watch_paths(self, collections: Iterable[str]) -> None:
        return None

    def on_mail(self, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self._news.listening(wake)

    def collections(self) -> list[str]:
        subjects = self.team.bucket.subjects(f"{self.team.key_prefix}.*.*")
        return sorted({name_in(subject.split(".")[-2]) for subject in subjects})

    def get(self, collection: str, key: str) -> Record | None:
        return self._record(self._entry(self._subject(collection, key)), key)

    def records(self, collection: str) -> list[Record]:
        bucket = self.team.bucket
        entries = bucket.last(bucket.subjects(f"{self.team.key_prefix}.{token(collection)}.*"))
        return [record for entry in entries if (record := self._record(entry))]

    def put(
        self,
        collection: str,
        key: str,
        value: dict[str, Any],
        *,
        replacing: Record | None,
        durable: bool = True,
    ) -> bool:
        return self._swap(self._subject(collection, key), replacing, record_bytes(key, value), {})

    def delete(self, collection: str, record: Record) -> bool:
        subject = self._subject(collection, record.key)
        if not self._swap(subject, record, b"", {_OPERATION: "DEL"}):
            return False
        with suppress(UnreachableError):  # A marker that stays costs each listing a little.
            if (marker := self._entry(subject)) and not _is_live(marker):
                self.team.bucket.remove([marker.sequence])
        return True

    def on_records(self, collection: str, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return self.team.client.listening(f"{self.team.key_news}.{token(collection)}.*", lambda _: wake())

    def _store(self, messages: Sequence[Message], salt: str) -> list[Message]:
        """The server refuses a repeat: by its id for two minutes, and by its subject until it is pulled."""
        requests = []
        try:
            for message in messages:
                requests.append(self._packed(message, salt))
            self.team.mail.refuse_if_full(requests)
        except UnreachableError:  # Or each retry would leave more parts, until they fill the bucket.
            for request in requests:
                self.team.parts.discard(request.headers)
            raise
        answers = self.team.mail.store(requests)
        return [
            message
            for message, request, answer in zip(messages, requests, answers, strict=True)
            if ("error" in answer or answer.get("duplicate")) and not self._is_there(message, request, answer)
        ]

    def _packed(self, message: Message, salt: str) -> Request:
        text = format.render(message)
        headers = {"Nats-Msg-Id": ids.digest(salt, text)[:32], "Nats-Expected-Last-Subject-Sequence": "0"}
        return self.team.parts.pack(envelopes.subject_of(self.team, message), text.encode(), headers)

    def _is_there(self, message: Message, request: Request, answer: Answer) -> bool:
        """For a message that the server did not store this time: whether it has, or had, the same."""
        for _ in self.team.client.attempts("it neither stores a message nor has it"):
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
        held = envelopes.parse(self.team, entry, ignore_damage)
        return held is not None and is_same_message(held.message, message)

    def _subject(self, collection: str, key: str) -> str:
        return f"{self.team.key_prefix}.{token(collection)}.{token(key)}"

    def _entry(self, subject: str) -> Entry | None:
        return self.team.bucket.last([subject])[0]

    def _swap(self, subject: str, replacing: Record | None, data: bytes, headers: dict[str, str]) -> bool:
        old = replacing.version if replacing else self._entry(subject)
        assert old is None or isinstance(old, Entry)
        if not replacing and _is_live(old):
            return False
        expected, write = old.sequence if old else 0, os.urandom(6).hex()
        headers = {
            **headers,
            "Nats-Expected-Last-Subject-Sequence": str(expected),
            _WRITES: " ".join([write, *_writes(old)][:_WRITES_KEPT]),
        }
        if expected:
            # A cluster before 2.9.21 lets two swaps of one revision both pass, but not two of one id.
            headers["Nats-Msg-Id"] = f"{subject} {expected}"
        request = self.team.parts.pack(subject, data, headers)
        is_written = self._write(request, old, write)
        self.team.parts.discard((old and old.headers) if is_written else request.headers)
        return is_written

    def _write(self, request: Request, old: Entry | None, write: str) -> bool:
        """A repeated request can be refused because its first copy got through.

        So a record lists its latest writes, and a change is never made twice for a lost reply.
        """
        client = self.team.client
        lost_before = client.lost_replies
        for _ in client.attempts("a record neither changes nor can be changed"):
            (answer,) = self.team.bucket.store([request])
            if "error" not in answer and not answer.get("duplicate"):
                return True
            current = self._entry(request.subject)
            if (current and current.sequence) != (old and old.sequence):
                break
        writes = _writes(current)
        is_past_history = len(writes) == _WRITES_KEPT and {write, *_writes(old)}.isdisjoint(writes)
        if is_past_history and client.lost_replies != lost_before:
            raise client.unreachable(
                "a reply was lost, so the change may have been made", "Look, then try again."
            )
        return write in writes

    def _record(self, entry: Entry | None, key: str | None = None) -> Record | None:
        while entry and _is_live(entry):
            try:
                return self._parsed(entry, self.team.parts.unpack(entry.data, entry.headers), key)
            except Malformed:  # Parts go when their record is replaced.
                before, entry = entry, self._entry(entry.subject)
                if entry and entry.sequence == before.sequence:
                    return self._parsed(entry, b"", key)
        return None

    def _parsed(self, entry: Entry, data: bytes, key: str | None) -> Record:
        name = entry.subject.removeprefix(f"{self.team.key_prefix}.")
        place, version = f"{self.team.client.location} (key {name})", entry._replace(data=b"")
        own_token = name.rpartition(".")[2]
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            stored = json.loads(data)
            if isinstance(stored["value"], dict) and token(stored["key"]) == own_token:
                return Record(stored["key"], stored["value"], place, version)
        return Record(name_in(own_token) if key is None else key, None, place, version)


def _is_live(entry: Entry | None) -> bool:
    return entry is not None and _OPERATION not in entry.headers


def _writes(entry: Entry | None) -> list[str]:
    return entry.headers.get(_WRITES, "").split() if entry else []
