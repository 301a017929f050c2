"""What a sender asks for, checked before anything is stored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ainbox._core.errors import InvalidValueError
from ainbox._core.message import format, header, ids, names
from ainbox._core.message.model import MARKS, PERSON_FIELD, ROUTE_FIELDS, URGENT_FIELD, Message, Route
from ainbox._core.system import clock, text

LARGE_BODY_HINT = "Save it in a file and send that file's path."
RECIPIENTS_FIELD = "recipients"
# Every reader pays tokens for this list. Past this length, the header names the groups instead.
_LONGEST_RECIPIENTS = 1000


class Letter(NamedTuple):
    to: list[str]
    subject: str
    body: str
    correlation_id: str | None
    expires_at: datetime | None
    expiry_as_given: str
    """A repeat of `30m` is the same input, though it comes to a later time."""
    in_reply_to: str | None
    fields: dict[str, str]
    audience: tuple[str, ...] = ()
    """For a broadcast, the names and groups as they were given."""
    encrypt: bool = False
    is_public: bool = False
    """It says only what a record in the exchange does, so not even the setting `encrypt` seals it."""
    cause: tuple[str, datetime] | None = None
    """A key from which the id is derived, and the time to send it with. Every repeat is the same message."""
    destinations: tuple[str, ...] = ()
    """None, or for each of `to` the address that it is meant at, which may be empty."""

    def aimed_at(self, addresses: Mapping[str, Iterable[str]]) -> Letter:
        """A name with several addresses gets a copy for each."""
        pairs = [(name, one) for name in self.to for one in dict.fromkeys(addresses.get(name) or [""])]
        return self._replace(to=[name for name, _ in pairs], destinations=tuple(one for _, one in pairs))


def compose(
    to: str | Iterable[str],
    subject: str,
    body: str = "",
    *,
    correlation_id: str | None = None,
    expires_at: str | datetime | timedelta | None = None,
    in_reply_to: str | None = None,
    fields: Mapping[str, str] | None = None,
    audience_of: Callable[[str], list[str]] | None = None,
    encrypt: bool = False,
    urgent: bool = False,
) -> Letter:
    """With `audience_of`, which resolves `@name`, a letter to a group or several names is a broadcast."""
    given = names.recipients(to, groups=audience_of is not None)
    reached = [
        name
        for part in given
        for name in (audience_of(part[1:]) if audience_of and part[0] == "@" else [part])
    ]
    is_for_person = len(reached) == 1 and [part.casefold() for part in given] == [names.PERSON]
    is_broadcast = audience_of is not None and (len(given) > 1 or given != reached) and not is_for_person
    body = text.valid_unicode(body, "body")
    fields = {**(fields or {}), **({URGENT_FIELD: "true"} if urgent else {})}
    if format.body_size(body) > format.MAX_BODY:
        raise InvalidValueError("The body is longer than 10 MiB", LARGE_BODY_HINT)
    return Letter(
        to=list(dict.fromkeys(reached)),
        subject=text.single_line(subject, "subject"),
        body=format.with_final_newline(body),
        correlation_id=text.single_line(correlation_id, "correlation id") if correlation_id else None,
        expires_at=None if expires_at in (None, "") else clock.deadline(expires_at, "expiry"),
        expiry_as_given=str(expires_at),
        in_reply_to=text.single_line(in_reply_to, "id of the answered message") if in_reply_to else None,
        fields={_checked_key(key): _checked_value(key, value) for key, value in fields.items()},
        audience=tuple(given) if is_broadcast else (),
        encrypt=encrypt,
    )


def subject_from(body: str) -> str:
    """For a person who gave none. `body` must not be blank."""
    return text.clip(" ".join(body.strip().splitlines()[0].split()))


def _checked_key(key: str) -> str:
    if header.folded_key(key) in (*format.KNOWN_FIELDS, *MARKS, *ROUTE_FIELDS, PERSON_FIELD):
        raise InvalidValueError(f"The header field {key!r} is reserved", "Choose another name for it.")
    if not key or ":" in key or not key.isprintable() or len(key) > 128:
        raise InvalidValueError(
            f"{text.clip(key)!r} cannot name a header field", "Use letters, digits and _."
        )
    return key


def _checked_value(key: str, value: str) -> str:
    return value if isinstance(value, header.Block) else text.single_line(value, f"field {key!r}")


def listed_recipients(to: Iterable[str]) -> str | None:
    listed = ", ".join(dict.fromkeys(to))
    return listed if len(listed) <= _LONGEST_RECIPIENTS else None


def copies(
    letter: Letter, sender: str, stamps: Sequence[tuple[str, datetime]], origin: str = ""
) -> list[Message]:
    """One message per recipient, from an id and a time each. Those of a broadcast share a thread."""
    if letter.audience:
        recipients = listed_recipients(letter.to) or ", ".join(letter.audience)
        letter = letter._replace(
            correlation_id=letter.correlation_id or stamps[0][0],
            fields={**letter.fields, RECIPIENTS_FIELD: recipients},
        )
    routes = [Route(origin, one) for one in letter.destinations or [""] * len(letter.to)]
    return [
        addressed(letter, sender=sender, to=to, message_id=message_id, sent_at=sent_at, route=route)
        for to, (message_id, sent_at), route in zip(letter.to, stamps, routes, strict=True)
    ]


def check_size(letter: Letter, sender: str) -> None:
    """Refuse now what would be refused when it is queued."""
    copies(letter, sender, len(letter.to) * [(ids.new_id(0), clock.now())])


def addressed(
    letter: Letter, *, sender: str, to: str, message_id: str, sent_at: datetime, route: Route
) -> Message:
    message = Message(
        id=message_id,
        to=to,
        sender=sender,
        subject=letter.subject,
        sent_at=sent_at,
        body=letter.body,
        correlation_id=letter.correlation_id,
        expires_at=letter.expires_at,
        in_reply_to=letter.in_reply_to,
        fields=letter.fields,
        _route=route,
    )
    check_header(message)
    return message


def check_header(message: Message) -> None:
    if text.utf8_size(format.render_header(message)) > header.MAX_HEADER:
        raise InvalidValueError("The header is longer than 64 KiB", "Move the long text into the body.")
