"""One JetStream stream, made on first use. Every read is answered by its leader, never by a stale replica."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ainbox._core.errors import UnreachableError

from . import settings
from .client import BlockingClient
from .packets import NO_RESPONDERS, Packet, Request, api

Answer = dict[str, Any]

NO_STREAM = 10059
NO_MESSAGE = 10037
WRONG_SEQUENCE = (10071, 10164)
_NAME_TAKEN = 10058
_NO_JETSTREAM = 10076
_NOT_DELETED = (10043, 10057)
# No leader yet, or the same message is still on its way to the replicas.
_TRANSIENT = (10008, 10118, 10158)
_HINTS = {
    10039: "Enable JetStream for this user's account.",
    _NO_JETSTREAM: "Start the server with --jetstream.",
    10074: "Set nats_replicas to 1, or run a cluster.",
    10005: "Start all of the servers, or lower nats_replicas.",
    10113: "Choose a size for the team's streams: `mailbox config -g --set nats_max_bytes 256MB`.",
    10122: "Set nats_max_bytes to a size that the account allows.",
    10047: "Set nats_max_bytes so that two streams of that size fit, or give the account more storage.",
}
# The rest is left for writers that look at the same moment, and for deleting records.
_USABLE_SHARE = 0.9
_BYTES_BESIDE_A_MESSAGE = 64
DUPLICATE_WINDOW_SECONDS = 120


class Entry(NamedTuple):
    subject: str
    sequence: int
    data: bytes
    headers: Mapping[str, str]
    time: str = ""


class Stream:
    def __init__(self, client: BlockingClient, name: str, config: Answer) -> None:
        self.client = client
        self.name = name
        self._config = {
            "name": name,
            "storage": "file",
            "discard": "new",
            "allow_direct": False,
            "duplicate_window": DUPLICATE_WINDOW_SECONDS * 10**9,
            **config,
        }
        self._has_stored = False
        self._is_limited: bool | None = None

    def call(self, request: Request, *tolerated: int) -> Answer:
        return self.call_all([request], *tolerated)[0]

    def call_all(
        self,
        requests: Sequence[Request],
        *tolerated: int,
        on_no_responders: Callable[[], object] | None = None,
    ) -> list[Answer]:
        """Each request must be safe to repeat. An error raises, unless its code is among `tolerated`."""
        answers: dict[int, Answer] = {}
        while len(answers) < len(requests):
            before = len(answers)
            for timeout in self.client.attempts():
                open_ones = [number for number in range(len(requests)) if number not in answers]
                packets = self.client.ask_once([requests[number] for number in open_ones], timeout)
                for number, packet in zip(open_ones, packets, strict=True):
                    if (answer := self._answer_in(packet, tolerated)) is not None:
                        answers[number] = answer
                if len(answers) > before:
                    break
                if any(packet and packet.status == NO_RESPONDERS for packet in packets):
                    (on_no_responders or self._refuse_without_jetstream)()
        return [answers[number] for number in range(len(requests))]

    def store(self, requests: Sequence[Request]) -> list[Answer]:
        """Publish, and return once the server has stored each, or has found its place taken."""
        self.refuse_if_full(requests)
        return self.call_all(requests, *WRONG_SEQUENCE, on_no_responders=self.ensure)

    def ensure(self) -> Answer:
        for _ in self.client.attempts():
            if info := self.info():
                break
            config = {**self._config, "num_replicas": settings.REPLICAS.get() or 1}
            config["max_bytes"] = settings.MAX_BYTES.get() or -1
            self.call(api(f"STREAM.CREATE.{self.name}", **config), _NAME_TAKEN)
        return info or {}

    def info(self, **options: Any) -> Answer | None:
        answer = self.call(api(f"STREAM.INFO.{self.name}", **options), NO_STREAM)
        if "error" in answer:
            return None
        self._is_limited = answer["config"].get("max_bytes", -1) > 0
        return answer

    def subjects(self, pattern: str) -> list[str]:
        """Those that hold a message."""
        found: list[str] = []
        while self._may_hold_any() and (info := self.info(subjects_filter=pattern, offset=len(found))):
            page = info["state"].get("subjects") or {}
            found += page
            if not page or len(found) >= info.get("total", 0):
                break
        return sorted(set(found))

    def last(self, subjects: Sequence[str]) -> list[Entry | None]:
        if not subjects or not self._may_hold_any():
            return [None] * len(subjects)
        requests = [api(f"STREAM.MSG.GET.{self.name}", last_by_subj=subject) for subject in subjects]
        answers = self.call_all(requests, NO_MESSAGE, NO_STREAM)
        return [_entry(answer["message"]) if "message" in answer else None for answer in answers]

    def remove(self, sequences: Sequence[int]) -> None:
        requests = [api(f"STREAM.MSG.DELETE.{self.name}", seq=number, no_erase=True) for number in sequences]
        if requests and self._may_hold_any():
            self.call_all(requests, NO_MESSAGE, NO_STREAM, *_NOT_DELETED)

    def purge(self, pattern: str) -> None:
        if self._may_hold_any():
            self.call(api(f"STREAM.PURGE.{self.name}", filter=pattern), NO_STREAM)

    def refuse_if_full(self, requests: Sequence[Request]) -> None:
        """A 2.9 server that is all but full takes a message and drops its oldest, despite `discard: new`."""
        if self._is_limited is False or not requests:
            return
        info = self.ensure()
        limit, used = info["config"].get("max_bytes", -1), info["state"]["bytes"]
        needed = sum(
            len(request.subject) + len(request.data) + len(str(request.headers)) + _BYTES_BESIDE_A_MESSAGE
            for request in requests
        )
        share = _USABLE_SHARE if any(request.data for request in requests) else 1
        if limit > 0 and used + needed > limit * share:
            raise self.client.unreachable(
                f"the stream {self.name} holds {used} of its {limit} bytes, too many for {needed} more",
                "Nothing is lost. Raise nats_max_bytes, and run `mailbox doctor --fix`.",
            )

    def _may_hold_any(self) -> bool:
        """A 2.9 server crashes if it is asked for the content of a stream that it is still making."""
        if not self._has_stored:
            self._has_stored = bool((info := self.info()) and info["state"]["last_seq"])
        return self._has_stored

    def _answer_in(self, packet: Packet | None, tolerated: Sequence[int]) -> Answer | None:
        """None if it is worth asking again."""
        if packet is None or packet.status:
            return None
        try:
            answer: Answer = json.loads(packet.data)
            error = answer.get("error")
        except (ValueError, AttributeError):
            raise self.client.unreachable("something other than JetStream answered") from None
        if error:
            if error.get("err_code") in _TRANSIENT:
                return None
            if error.get("err_code") not in tolerated:
                raise self._refused(error)
        cluster = answer.get("cluster") or {}
        is_leaderless = cluster.get("replicas") and not cluster.get("leader")
        return None if is_leaderless or (answer.get("duplicate") and not answer.get("seq")) else answer

    def _refuse_without_jetstream(self) -> None:
        raise self.client.unreachable("JetStream is not running there", _HINTS[_NO_JETSTREAM])

    def _refused(self, error: Answer) -> UnreachableError:
        hint = _HINTS.get(error.get("err_code", 0), "Nothing is lost; see the server's log and its limits.")
        return self.client.unreachable(str(error.get("description")), hint)


def _entry(message: Answer) -> Entry:
    lines = base64.b64decode(message.get("hdrs", "")).decode(errors="replace").split("\r\n")[1:]
    headers = {name: value.strip() for name, colon, value in (line.partition(":") for line in lines) if colon}
    data = base64.b64decode(message.get("data", ""))
    return Entry(message["subject"], message["seq"], data, headers, message["time"])
