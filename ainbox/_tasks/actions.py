"""An agent's steps: checking what was given, and storing what the rules make of it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ainbox import ConflictError, InvalidValueError, Mailbox, NotFoundError, UsageError
from ainbox.plugin import announce, project_of, protections, quoted, warn, why_gone

from . import drafts, git, rules
from .drafts import Draft, checked_agent, checked_body, normal
from .model import FINISHED, UNDER_WAY, Entry, Plan, Report
from .rules import Steps
from .store import Store, all_plans

if TYPE_CHECKING:
    from ainbox import Reservation


class Found(NamedTuple):
    """A task, with what is needed to show it."""

    store: Store
    plan: Plan
    entry: Entry


def opened(mailbox: Mailbox, *, to_write: bool = False) -> Store:
    _check_protections(mailbox, to_write=to_write)
    return Store(mailbox)


def _check_protections(mailbox: Mailbox, *, to_write: bool) -> None:
    """Records are neither signed nor sealed, so either setting refuses what it would have to protect."""
    settings = protections(mailbox)
    if "require_signed" in settings:
        raise InvalidValueError("Tasks are not signed, and require_signed is set", "Hand out work by mail.")
    if to_write and "encrypt" in settings:
        raise InvalidValueError(
            "Tasks are stored as plain text, and encrypt is set", "Hand out work by mail."
        )


def _acting(mailbox: Mailbox, *, to_write: bool = True) -> Store:
    store = opened(mailbox, to_write=to_write)
    announce(mailbox)
    if store.record():
        store.bind()
    return store


def add(mailbox: Mailbox, asked: Sequence[Draft], folder: str | None = None) -> list[Found]:
    """Patterns start in `folder`, or else at the top of the repository."""
    return _add(_acting(mailbox), asked, folder, mailbox.workspace)


def add_elsewhere(mailbox: Mailbox, project: Sequence[str], draft: Draft, there: Mailbox | None) -> Entry:
    """In the project with these ids. `there` is a mailbox in it, if it is on this machine."""
    _acting_elsewhere(mailbox, there)
    return _add(Store(mailbox, project=project), [draft], None, there.workspace if there else None)[0].entry


def _acting_elsewhere(mailbox: Mailbox, there: Mailbox | None, *, to_write: bool = True) -> None:
    for one in filter(None, (mailbox, there)):
        _check_protections(one, to_write=to_write)
    announce(mailbox)


def _add(store: Store, asked: Sequence[Draft], folder: str | None, workspace: str | None) -> list[Found]:
    mailbox = store.mailbox
    wanted, files = [drafts.checked(mailbox, one) for one in asked], []
    for draft in wanted:
        with draft.blamed("files"):
            files.append(mailbox.reservations.resolve(draft.files, folder=folder) if draft.files else [])
    store.bind()
    bodies = store.save_texts([draft.body for draft in wanted])
    plan, entries = store.change(lambda plan: drafts.add_all(plan, mailbox.agent, wanted, bodies, files))
    named = {name for draft in wanted for name in (draft.to, draft.review) if name}
    _warn_of_strangers(mailbox, named, workspace)
    return [Found(store, plan, entry) for entry in entries]


def _warn_of_strangers(mailbox: Mailbox, names: set[str], workspace: str | None) -> None:
    """`workspace` is in the project of the tasks."""
    known = {agent.name: agent.workspace for agent in mailbox.who()} if names else {}
    for name in sorted(names - {mailbox.agent}):
        if name not in known:
            warn(mailbox, f"No agent has used the name {name!r} yet. Its tasks wait for it.")
        elif workspace and os.path.isdir(there := known[name]) and project_of(there) != project_of(workspace):
            warn(
                mailbox,
                f"{name} was last seen in {there}. It sees tasks only in this project and its clones.",
            )


def find(mailbox: Mailbox, typed: str) -> Found:
    store = _holding(opened(mailbox), typed)
    plan = store.read()
    return Found(store, plan, plan.find(normal(typed)))


def _holding(own: Store, typed: str) -> Store:
    """`status` names the tasks of all projects, so the whole id of an open one works from anywhere."""
    if own.read().matching(id := normal(typed)):
        return own
    holding = (store for store, record in all_plans(own.mailbox) if id in store.plan_in(record).tasks)
    return next(holding, own)


def _step(store: Store, typed: str, step: Callable[[Steps, Entry], None]) -> Found:
    def change(plan: Plan) -> Entry:
        store.archive(plan)
        entry = plan.find(normal(typed))
        step(Steps(plan, store.mailbox.agent), entry)
        return entry

    return Found(store, *store.change(change))


def _report(store: Store, body: str, folder: str | None) -> Report:
    (text,) = store.save_texts([checked_body(body)])
    state = git.state_of(folder) if folder else {}
    return Report(by=store.mailbox.agent, at=int(time.time()), body=text, **state)


def report(mailbox: Mailbox, verb: str, typed: str, body: str, folder: str | None = None) -> Found:
    """`verb` is note, done, fail, approve or reject. The git state is of `folder`, or the workspace."""
    store = _acting(mailbox)
    if verb in ("approve", "reject"):
        store = _holding(store, typed)
        verdict = _report(store, body, None)
        return _step(
            store, typed, lambda steps, entry: steps.judge(entry, verdict, approves=verb == "approve")
        )
    said = _report(store, body, folder or mailbox.workspace)
    if verb == "note":
        return _step(store, typed, lambda steps, entry: steps.note(entry, said))
    return _step(store, typed, lambda steps, entry: steps.end(entry, said, has_failed=verb == "fail"))


def cancel(mailbox: Mailbox, typed: str) -> Found:
    return _step(_holding(_acting(mailbox, to_write=False), typed), typed, Steps.cancel)


def hand_off(mailbox: Mailbox, typed: str | None, former: str | None, to: str | None) -> list[Found]:
    """The task `typed`, or all that `former` owns. With `to`, also what `former` is to review."""
    if (typed is None) == (former is None):
        raise UsageError("A handoff is of one task, or of all of an agent's", "Give either --id or --from.")
    heir = checked_agent(mailbox, to)
    store, name = _acting(mailbox, to_write=False), checked_agent(mailbox, former) or ""

    def change(plan: Plan) -> list[Entry]:
        steps = Steps(plan, mailbox.agent)
        unended = plan.having("blocked", "ready", *UNDER_WAY)
        moved = [entry for entry in unended if name == entry.owner or (heir and name == entry.reviewer)]
        for entry in moved:
            if entry.owner == name:
                steps.hand_off(entry, heir)
            elif heir and heir != name:
                steps.hand_off_review(entry, heir)
        return moved

    if typed is None:
        plan, entries = store.change(change)
        found = [Found(store, plan, entry) for entry in entries]
    else:
        found = [_step(_holding(store, typed), typed, lambda steps, entry: steps.hand_off(entry, heir))]
    _warn_of_strangers(mailbox, {heir} if heir else set(), mailbox.workspace)
    return found


def judge_as_shown(
    mailbox: Mailbox, plan: str, id: str, result: int, body: str, *, approves: bool, there: Mailbox | None
) -> Entry:
    """The verdict on the result with that number, and on no later one."""
    _acting_elsewhere(mailbox, there)
    store = Store(mailbox, plan)
    verdict = _report(store, body, None)
    return _step(
        store, id, lambda steps, entry: steps.judge(entry, verdict, approves=approves, shown=result)
    ).entry


def hand_off_as_shown(
    mailbox: Mailbox,
    plan: str,
    id: str,
    to: str | None,
    *,
    state: str,
    owner: str | None,
    there: Mailbox | None,
) -> Entry:
    """Only while the task has that state and owner."""
    _acting_elsewhere(mailbox, there, to_write=False)
    heir = checked_agent(mailbox, to)

    def step(steps: Steps, entry: Entry) -> None:
        is_repeat = (entry.owner, entry.handed_by) == (heir, mailbox.agent) and entry.state != "failed"
        if (entry.state, entry.owner) != (state, owner) and not is_repeat:
            raise rules.refusal(entry, "has changed since you looked at it", "Look at it again.")
        steps.hand_off(entry, heir)

    entry = _step(Store(mailbox, plan), id, step).entry
    _warn_of_strangers(mailbox, {heir} if heir else set(), there.workspace if there else None)
    return entry


@contextmanager
def taking(mailbox: Mailbox, typed: str | None, *, if_idle: bool = False) -> Iterator[Found]:
    """Show the task in the block. If that fails, the next `take` or `next` gives the same one."""
    store, agent = _acting(mailbox), mailbox.agent
    while True:
        plan, (entry, before) = store.change(lambda plan: _take(mailbox, plan, typed, if_idle))
        # No swap covers reservations too. So both sides write and look again, and one that sees the other
        # steps back.
        held = mailbox.reservations.list() if entry.files and before else []
        if not (before and _reserved(mailbox, entry, held)):
            break
        _put_back(store, entry.id, before.owner)
    _absorb_reservations(mailbox, entry, held)
    yield Found(store, plan, entry)
    if unheard := {one.key for one in plan.news if (one.to, one.task) == (agent, entry.id)}:
        store.mark_heard(unheard)


def _put_back(store: Store, id: str, owner: str | None) -> None:
    _step(store, id, lambda steps, entry: steps.put_back(entry, owner))


def _take(mailbox: Mailbox, plan: Plan, typed: str | None, if_idle: bool) -> tuple[Entry, Entry | None]:
    """The task, and what it was before unless the agent had it already."""
    agent, steps = mailbox.agent, Steps(plan, mailbox.agent)
    under_way, held = plan.having(*UNDER_WAY), cache(lambda: mailbox.reservations.list())
    own = [entry for entry in plan.having("active") if entry.owner == agent]

    def obstacle(entry: Entry) -> ConflictError | None:
        if not entry.files:  # Then reservations, which take milliseconds to load, are never touched.
            return None
        hint = "Take another, or wait with `mailbox next --take`."
        for other in rules.sharing_files(entry, under_way, mailbox.reservations.overlap):
            return rules.refusal(
                entry, f"shares files with {quoted(other.name, 128)}, which is under way", hint
            )
        if other_one := _reserved(mailbox, entry, held()):
            if why := why_gone(mailbox, other_one.holder):
                hint = f"It is gone: {why}. `mailbox release --force PATH` frees them."
            cause = f"needs {quoted(other_one.pattern, 200)}, which {other_one.holder} holds"
            return rules.refusal(entry, cause, hint)
        return None

    if if_idle and own:
        raise NotFoundError("You have a task")
    if typed is None:
        unseen = {one.task for one in plan.news if (one.to, one.kind) == (agent, "yours")}
        if entry := next((one for one in own if one.id in unseen), None):
            return entry, None
        entry = next((one for one in rules.ready_for(plan, agent) if not obstacle(one)), None)
        if entry is None:
            raise _nothing_to_take(plan)
    else:
        steps.check_takeable(entry := plan.find(normal(typed)))
        if entry.state == "active":
            return entry, None
        if refusal := obstacle(entry):
            raise refusal
    before = Entry(**vars(entry))
    steps.take(entry)
    if typed is None:
        steps.remind(entry)
    return entry, before


def _nothing_to_take(plan: Plan) -> NotFoundError:
    if len(plan.tasks) == len(plan.having(*FINISHED)):
        return NotFoundError("There is no open task", "`mailbox task add` adds one.")
    return NotFoundError(
        "No task is ready for you", "`mailbox next --take` waits for one, and `mailbox task list` says why."
    )


def _meeting(mailbox: Mailbox, entry: Entry, held: list[Reservation]) -> Iterator[Reservation]:
    for one in held:
        if not one.task and any(mailbox.reservations.overlap(one.pattern, each) for each in entry.files):
            yield one


def _reserved(mailbox: Mailbox, entry: Entry, held: list[Reservation]) -> Reservation | None:
    return next((one for one in _meeting(mailbox, entry, held) if one.holder != mailbox.agent), None)


def _absorb_reservations(mailbox: Mailbox, entry: Entry, held: list[Reservation]) -> None:
    """What the agent had reserved of the task's files now follows the task."""
    for pattern in entry.files if any(_meeting(mailbox, entry, held)) else ():
        with suppress(ConflictError):
            mailbox.reservations.release(pattern)
