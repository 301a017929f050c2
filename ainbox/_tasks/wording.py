"""One task in words, for a model: all that it needs, and the command that ends its step."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator

from ainbox.plugin import inert_line, with_name

from .actions import Found
from .model import Entry, Report

_MOST_NAMED = 20


def heading(entry: Entry) -> str:
    return inert_line(f"{entry.name}: {entry.title}")


def several(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    return inert_line(", ".join(listed[:_MOST_NAMED]) + more)


def origin(report: Report) -> str:
    """Such as `by bob in 3f9c21aa01 on parser`."""
    commit = f" in {report.commit[:10]}" if report.commit else ""
    branch = f" on {report.branch}" if report.branch else ""
    return inert_line(f"by {report.by}{commit}{branch}" + ", with uncommitted changes" * report.dirty)


def told(found: Found, label: str, report: Report) -> str:
    body = found.store.text(report.body).rstrip()
    separator = "" if not body else ":\n" if "\n" in body else ": "
    return f"{inert_line(label)} {origin(report)}{separator}{body}"


def instructions(found: Found) -> str:
    return "\n".join(_instructions(found))


def _instructions(found: Found) -> Iterator[str]:
    store, plan, entry = found
    if body := store.text(entry.body).rstrip():
        yield body
    if entry.files:
        yield inert_line(f"Files: {', '.join(entry.files)}")
    if entry.checkpoint:
        yield told(found, f"Checkpoint {entry.checkpoint.number}", entry.checkpoint)
    if entry.result:
        yield told(
            found, "Result" if entry.state in ("review", "done", "failed") else "Earlier result", entry.result
        )
    if entry.verdict:
        yield told(found, "Approved" if entry.state == "done" else "Sent back", entry.verdict)
    # These come last, since `next` cuts the end of a long item.
    for before in filter(None, map(plan.get, entry.after)):
        if before.state == "done" and before.result:
            yield told(found, f"After {before.name}, done", before.result)
        else:
            yield inert_line(f"After {before.name}, which is {before.state}")


def ending_command(entry: Entry) -> str:
    return entry.command("done", "--body RESULT")


def taken(found: Found) -> str:
    entry = found.entry
    start = inert_line(f"Task {heading(entry)} (from {entry.creator})")
    end = inert_line(f"When it is done: {with_name(found.store.mailbox, ending_command(entry))}")
    return "\n".join(filter(None, [start, instructions(found), end]))


def shown(found: Found) -> str:
    entry = found.entry
    roles = {
        "id": entry.key and entry.id,
        "from": entry.creator,
        "owner": entry.owner,
        "reviewer": entry.reviewer,
    }
    facts = [entry.state, *(f"{role} {name}" for role, name in roles.items() if name)]
    facts += [f"priority {entry.priority}"] if entry.priority else []
    later = several(one.name for one in found.plan.having("blocked") if entry.id in one.waits_for)
    lines = [f"Task {heading(entry)}", inert_line(", ".join(facts)), instructions(found)]
    return "\n".join(filter(None, [*lines, later and f"Blocks: {later}", *_verdicts(found)]))


def _verdicts(found: Found) -> Iterator[str]:
    """They name the whole id, since the task may be another project's."""
    mailbox, entry = found.store.mailbox, found.entry
    if (entry.state, entry.reviewer) == ("review", mailbox.agent):
        id = shlex.quote(entry.id)
        accept, reject = f"mailbox task approve --id {id}", f"mailbox task reject --id {id} --body REASON"
        yield inert_line(f"To accept it: {with_name(mailbox, accept)}")
        yield inert_line(f"To send it back: {with_name(mailbox, reject)}")


def stuck(found: Found) -> str:
    """Empty unless others wait for this task in vain."""
    _, plan, entry = found
    if entry.state in ("failed", "cancelled") and (
        names := several(one.name for one in plan.waiting_for(entry.id))
    ):
        return f"Stuck without it: {names}"
    return ""


def outcome(found: Found) -> str:
    """Where a step has left the task."""
    _, plan, entry = found
    meant = f" for {entry.owner}" if entry.owner else ""
    state = {
        "blocked": f"will be ready{meant} after {several(map(plan.name_of, entry.waits_for))}",
        "ready": f"is ready{meant}",
        "active": f"is with {entry.owner}",
        "review": f"awaits the review of {entry.reviewer}",
        "failed": "has failed",
    }.get(entry.state, f"is {entry.state}")
    return ". ".join(filter(None, [inert_line(f"Task {entry.name} {state}"), stuck(found)]))


def after_step(verb: str, found: Found) -> str:
    if verb == "note" and found.entry.checkpoint:
        return inert_line(f"Saved checkpoint {found.entry.checkpoint.number} of {found.entry.name}")
    if verb == "done" and found.entry.result and found.entry.result.commit:
        return f"{outcome(found)}\nCommit: {found.entry.result.commit[:10]}"
    return outcome(found)


def outcomes(found: list[Found]) -> str:
    more = [f"and {len(found) - _MOST_NAMED} more"] if len(found) > _MOST_NAMED else []
    return "\n".join([*map(outcome, found[:_MOST_NAMED]), *more]) or "No tasks"
