"""The plan as a person reads it, and as a Mermaid graph."""

from __future__ import annotations

import re

from ainbox.plugin import clip, inert_line, why_gone

from . import rules
from .model import FINISHED, UNDER_WAY, Entry, Plan
from .store import Store
from .wording import origin, several

_HEADINGS = {
    "done": "Done",
    "cancelled": "Cancelled",
    "failed": "Failed",
    "stuck": "Stuck",
    "review": "In review",
    "active": "Active",
    "ready": "Ready",
    "blocked": "Blocked",
}
_WIDEST_NAME = 24
_MOST_EXPLAINED = 50


def selected(store: Store, plan: Plan, *, everything: bool) -> list[Entry]:
    if everything:
        return store.everything(plan)
    return sorted(
        (one for one in plan.tasks.values() if one.state not in FINISHED), key=lambda one: one.number
    )


def text(store: Store, plan: Plan, entries: list[Entry], *, everything: bool) -> str:
    """Unless it is `everything`, the latest that are done come too."""
    stuck = {entry.id for entry in plan.stuck()}
    groups: dict[str, list[Entry]] = {state: [] for state in _HEADINGS}
    for entry in entries if everything else [*plan.having("done"), *entries]:
        groups["stuck" if entry.id in stuck else entry.state].append(entry)
    groups["done"].sort(key=lambda entry: entry.step)
    groups["ready"].sort(key=lambda entry: entry.priority)
    width = min(_WIDEST_NAME, max((len(one.name) for each in groups.values() for one in each), default=0))
    remarks, lines = _Remarks(store, plan), []
    for state, group in groups.items():
        if group:
            is_part = state == "done" and not everything
            lines.append(
                "Done lately (--all lists all):" if is_part else f"{_HEADINGS[state]} ({len(group)}):"
            )
        for entry in group:
            remark = remarks.on(entry)
            lines.append(f"  {entry.name:{width}}  {clip(entry.title, 80)}" + (remark and f"  [{remark}]"))
    if not lines:
        return (
            "No open tasks"
            if plan.tasks
            else "No tasks. `mailbox task add` or `mailbox task plan` adds some."
        )
    return "\n".join(map(inert_line, lines))


class _Remarks:
    def __init__(self, store: Store, plan: Plan) -> None:
        self._store = store
        self._plan = plan
        self._under_way = plan.having(*UNDER_WAY)
        self._gone: dict[str | None, bool] = {None: False}
        self._explained = 0
        has_files = any(entry.files for entry in plan.having("ready"))
        self._reserved = (
            [one for one in store.mailbox.reservations.list() if not one.task] if has_files else []
        )

    def on(self, entry: Entry) -> str:
        if entry.state in ("done", "failed", "review") and entry.result:
            words = clip(" ".join(self._store.text(entry.result.body)[:200].split()), 80)
            review = f"; awaits {self._agent(entry.reviewer)}" if entry.state == "review" else ""
            review += f"; approved by {entry.reviewer}" if entry.state == "done" and entry.reviewer else ""
            return origin(entry.result) + review + (words and f": {words}")
        if entry.state == "active":
            return self._agent(entry.owner) + (
                f"; checkpoint {entry.checkpoint.number}" if entry.checkpoint else ""
            )
        if entry.state == "cancelled":
            return ""
        after = f"after {several(map(self._awaited, entry.waits_for))}" if entry.waits_for else ""
        parts = [entry.owner and f"for {self._agent(entry.owner)}", after or self._files_in_the_way(entry)]
        return "; ".join(filter(None, parts))

    def _agent(self, name: str | None) -> str:
        if name and name not in self._gone:
            self._gone[name] = bool(why_gone(self._store.mailbox, name))
        return f"{name}, who is gone" if self._gone[name] else str(name)

    def _awaited(self, id: str) -> str:
        entry = self._plan.get(id)
        ended = f" ({entry.state})" if entry and entry.state in ("failed", "cancelled") else ""
        return self._plan.name_of(id) + ended

    def _files_in_the_way(self, entry: Entry) -> str:
        """Only for the first, since comparing patterns would take most of a long listing's time."""
        self._explained += bool(entry.files)
        if not entry.files or self._explained > _MOST_EXPLAINED:
            return ""
        overlap = self._store.mailbox.reservations.overlap
        holders = [one.name for one in rules.sharing_files(entry, self._under_way, overlap)]
        holders += [
            one.holder for one in self._reserved if any(overlap(one.pattern, own) for own in entry.files)
        ]
        return f"its files are held by {several(dict.fromkeys(holders))}" if holders else ""


def graph(plan: Plan, entries: list[Entry]) -> str:
    """Those that `entries` come after are drawn too."""
    drawn = {one.id: one for entry in entries for one in (*map(plan.get, entry.after), entry) if one}
    nodes = {id: f"t{number}" for number, id in enumerate(drawn, 1)}
    lines = [f'{nodes[id]}["{_label(entry)}"]' for id, entry in drawn.items()]
    lines += [f"{nodes[id]} --> {nodes[one.id]}" for one in drawn.values() for id in one.after if id in nodes]
    return "\n    ".join(["flowchart TD", *lines])


def _label(entry: Entry) -> str:
    """Mermaid reads `#35;` as a character, so no title can end the label or bring markup."""
    parts = (f"{entry.name}: {clip(entry.title, 80)}", ", ".join(filter(None, [entry.state, entry.owner])))
    return "<br>".join(re.sub(r"[^\w ,.:/-]", lambda found: f"#{ord(found[0])};", part) for part in parts)
