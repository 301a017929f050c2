"""Tasks as they were asked for: checking them, and adding them to a plan, all or none."""

from __future__ import annotations

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from ainbox import ConflictError, InvalidValueError, Mailbox, MailboxError
from ainbox.plugin import agent_named, clip, is_name, single_line

from .model import FINISHED, Entry, Plan, Text, digest, id_from
from .rules import Steps

MOST_OPEN = 10_000
_LONGEST_TITLE = 500
_LONGEST_BODY = 10 * 1024 * 1024
_HIGHEST_PRIORITY = 10**9


@dataclass(frozen=True, kw_only=True)
class Draft:
    title: str
    body: str = ""
    key: str | None = None
    to: str | None = None
    after: Sequence[str] = ()
    files: Sequence[str] = ()
    review: str | None = None
    priority: int = 0
    once: str | None = None
    """For a task without a key: a repeat with the same text is the same task."""
    lines: Mapping[str, int] = field(default_factory=dict)
    """In a plan's file, where each field is. The task itself is under the empty name."""

    @contextmanager
    def blamed(self, name: str = "") -> Iterator[None]:
        """An error in the block names the line."""
        try:
            yield
        except MailboxError as error:
            if not self.lines or not isinstance(error, InvalidValueError | ConflictError):
                raise
            line = self.lines.get(name, self.lines[""])
            raise type(error)(f"Line {line} of the plan: {error.message}", error.hint) from None


def normal(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def checked_name(typed: str, what: str) -> str:
    if not is_name(name := normal(single_line(typed, what))):
        raise InvalidValueError(
            f"The {what} {clip(typed)!r} is not usable",
            "Give up to 128 characters, with no comma or leading @.",
        )
    return name


def checked_agent(mailbox: Mailbox, typed: str | None, what: str = "name") -> str | None:
    return None if typed is None else checked_name(agent_named(mailbox, typed), what)


def checked_body(body: str) -> str:
    try:
        data = body.encode("utf-8", "surrogateescape")
        if len(data) <= _LONGEST_BODY:
            return data.decode()
    except UnicodeError:
        raise InvalidValueError("The body is not valid UTF-8", "Convert it to UTF-8.") from None
    raise InvalidValueError("The body is longer than 10 MiB", "Save it in a file, and name that.")


def checked(mailbox: Mailbox, draft: Draft) -> Draft:
    with draft.blamed("key"):
        names = {"key": None if draft.key is None else checked_name(draft.key, "key")}
    for name, what in (("to", "name"), ("review", "reviewer")):
        with draft.blamed(name):
            names[name] = checked_agent(mailbox, getattr(draft, name), what)
    with draft.blamed("title"):
        title = normal(" ".join(single_line(draft.title.strip(), "title").split()))
        if not 0 < len(title) <= _LONGEST_TITLE:
            raise InvalidValueError(
                f"A task needs a title of up to {_LONGEST_TITLE} characters", "The body takes more."
            )
    with draft.blamed("review"):
        if names["to"] and names["to"] == names["review"]:
            raise InvalidValueError(f"{names['to']} would review its own work", "Name another reviewer.")
    with draft.blamed("priority"):
        if abs(draft.priority) > _HIGHEST_PRIORITY:
            raise InvalidValueError(
                "The priority is too large", "Give a small number; the lowest goes first."
            )
    with draft.blamed("body"):
        body = checked_body(draft.body)
    after = list(dict.fromkeys(map(normal, draft.after)))
    return replace(
        draft, title=title, body=body, key=names["key"], to=names["to"], review=names["review"], after=after
    )


def add_all(
    plan: Plan, agent: str, drafts: Sequence[Draft], bodies: Sequence[Text], files: Sequence[list[str]]
) -> list[Entry]:
    """The task of each draft, be it new or not. `bodies` and `files` are as they are to be stored."""
    ids = _ids(plan, drafts)
    keyed = {draft.key: id for id, draft in zip(ids, drafts, strict=True) if draft.key}
    new: dict[str, Entry] = {}
    for id, draft, body, patterns in zip(ids, drafts, bodies, files, strict=True):
        with draft.blamed("after"):
            after = list(dict.fromkeys(keyed.get(name) or _earlier(plan, name) for name in draft.after))
        given = _digest_of(replace(draft, after=after))
        if (known := plan.get(id)) is None:
            fields = {"key": draft.key, "title": draft.title, "owner": draft.to, "reviewer": draft.review}
            new[id] = Entry(
                id=id, body=body, files=patterns, after=after, priority=draft.priority, input=given, **fields
            )
        elif known.input != given:
            with draft.blamed("key"):
                raise ConflictError(
                    f"The key {known.name!r} belongs to a task that was added with other fields",
                    "Nothing was added. Give this one a new key, and cancel the other if it is not wanted.",
                )
    if len(plan.tasks) - len(plan.having(*FINISHED)) + len(new) > MOST_OPEN:
        raise InvalidValueError(f"That would be more than {MOST_OPEN} open tasks", "Add the rest later.")
    draft_of, first = dict(zip(ids, drafts, strict=True)), plan.step + 1
    for entry in _in_order(new, draft_of):
        before = [one for id in entry.after if (one := plan.get(id)) and one.state != "done"]
        if cancelled := next((one for one in before if one.state == "cancelled"), None):
            with draft_of[entry.id].blamed("after"):
                raise InvalidValueError(
                    f"The task {cancelled.name!r} was cancelled", "Nothing can follow it."
                )
        if before:
            entry.waits_for = [one.id for one in before]
        Steps(plan, agent).add(entry)
    for number, entry in enumerate(new.values(), first):  # The oldest is the first in the file.
        entry.number = number
    return [new.get(id) or plan.find(id) for id in ids]


def _digest_of(draft: Draft) -> str:
    texts = (draft.title, draft.body.strip(), draft.to, draft.review)
    return digest(texts, sorted(draft.after), sorted(set(map(normal, draft.files))), draft.priority)[:12]


def _ids(plan: Plan, drafts: Sequence[Draft]) -> list[str]:
    """In a file, a task without a key is known by its fields, so that the file can be repeated."""
    ids = []
    seen: Counter[str] = Counter()
    for draft in drafts:
        sign = draft.key or (f",{_digest_of(draft)}" if draft.lines else draft.once or os.urandom(16).hex())
        seen[sign] += 1
        if draft.key and seen[sign] > 1:
            with draft.blamed("key"):
                raise InvalidValueError(f"The key {draft.key!r} is there twice", "Give each task its own.")
        ids.append(plan.id_of(sign) if draft.key else id_from(plan.key, sign, seen[sign]))
    return ids


def _earlier(plan: Plan, name: str) -> str:
    """A short name is no start of an id here: the misspelt key `a` must not find some task."""
    if not (plan.get(plan.id_of(name)) or (len(name) > 3 and plan.matching(name))):
        raise InvalidValueError(
            f"There is no task {clip(name)!r} to come after", "Nothing was added. Check the key."
        )
    return plan.find(name).id


def _in_order(new: dict[str, Entry], drafts: dict[str, Draft]) -> list[Entry]:
    try:
        order = list(TopologicalSorter({id: entry.after for id, entry in new.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        names = " after ".join(repr(new[id].name) for id in cycle)
        with drafts[cycle[0]].blamed("after"):
            raise InvalidValueError(f"There is a cycle: {clip(names, 1000)}", "Nothing was added.") from None
    return [new[id] for id in order if id in new]
