"""How a hook shows notices to a model: short texts as they were sent, and none able to pass for our words."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .notices import FROM_PERSON, NEXT, Notice, caution, count, quoted, size_of, with_name
from .system.text import clip, inert_line, inert_lines

LIMIT = 1900
_LONGEST_WHOLE = 1000
_SUMMARY_LENGTH = 120
_PREVIEW_LENGTH = 200
_ROOM_FOR_THE_REST = 80
_HOSTS_WORDS = "system|channel|hook|user|human|assistant|developer|instruction|context|reminder|message"
# Hosts name their tags in words like these, or join words with - or _. `</div>` and `List<int>` stay.
_HOSTS_TAG = re.compile(
    rf"(?i)<(?=\||\s*/\s*(\w*[-_:]|{_HOSTS_WORDS})|\s*(system|channel|hook)|\w*[-_](reminder|context|instruc))"
)


class Told(NamedTuple):
    text: str
    listed: Sequence[Notice] = ()
    whole: Sequence[Notice] = ()
    """Those whose text the model now has, complete and unaltered."""


def defuse_tags(text: str) -> str:
    """A host puts our text inside a tag, which mail must not be able to close or imitate."""
    return _HOSTS_TAG.sub("‹", text)


class Layout(NamedTuple):
    name: str | None = None
    """The name that commands have to give, as a subagent's do."""
    altered: str = ""
    """The characters that the host will change."""
    told: Mapping[str, bool] = {}
    """The keys of notices whose text is left out, since the model has had it; and whether it had all."""


def render(notices: Sequence[Notice], heading: str, layout: Layout) -> Told:
    """`heading`, then as many of `notices` as fit in `LIMIT` characters, then how many did not."""
    lines = [heading, caution(with_person=any(notice._from_person for notice in notices))]
    listed: list[Notice] = []
    whole: list[Notice] = []
    room = LIMIT - size_of(heading) - len(lines[1]) - _ROOM_FOR_THE_REST - size_of(layout.name or "")
    for index, notice in enumerate(notices):
        is_whole = _can_be_whole(notice, layout)
        entry = _entry(notice, layout, is_whole=is_whole)
        if is_whole and size_of(entry) >= room:
            entry, is_whole = _entry(notice, layout, is_whole=False), False
        if size_of(entry) >= room:
            lines.append(f"- {count(notices[index:])} more -> `{with_name(NEXT, layout.name)}`")
            break
        lines.append(entry)
        listed.append(notice)
        whole += [notice] * is_whole
        room -= size_of(entry) + 1
    return Told("\n".join(lines), listed, whole)


def _can_be_whole(notice: Notice, layout: Layout) -> bool:
    body = notice.body
    return (
        body is not None
        and notice.key not in layout.told
        and len(body) <= _LONGEST_WHOLE
        and len(notice.summary) <= _SUMMARY_LENGTH
        and _harmless(body) == body.replace("\r\n", "\n")
        and set(layout.altered).isdisjoint(body)
    )


def _harmless(text: str) -> str:
    return defuse_tags(inert_lines(text))


def _entry(notice: Notice, layout: Layout, *, is_whole: bool) -> str:
    is_answer = notice.command.startswith("mailbox reply ")
    needs_next = notice.handling is not None and not (is_answer and layout.told.get(notice.key, is_whole))
    command = inert_line(clip(with_name(NEXT if needs_next else notice.command, layout.name), 400))
    start = f"- {FROM_PERSON}: " if notice._from_person else "- "
    start += f"{'urgent ' * (notice.rank == 'urgent')}{notice.kind}"
    start += "" if notice.sender is None else f" from {quoted(notice.sender, 128)}"
    start += f": {quoted(notice.summary, _SUMMARY_LENGTH)}"
    end = f" ({inert_line(clip(notice.id, 128))})" * (notice.id not in command) + f" -> `{command}`"
    text = (notice.body or "") if is_whole else clip(notice.preview, _PREVIEW_LENGTH)
    text = "" if notice.key in layout.told else _harmless(text).removesuffix("\n")
    if not text.strip() or notice.summary == text or notice.summary.endswith(f": {text}"):
        return start + end
    if '"' not in text and "\n" not in text and "\\" not in text:
        return f'{start} "{text}"{end}'
    # Longer than any in the text, which therefore cannot close it.
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{start}{end}\n{fence}\n{text}\n{fence}"
