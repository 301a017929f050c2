"""What an agent does with ballots: create, find, list, vote and close."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, MailboxError, NotFoundError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.message import names
from ainbox._core.system.text import clip

from . import acts, index, refs, rules, store, survey
from .gate_motions import for_gate
from .kinds import KINDS, MOTION, OPEN, Kind
from .model import Ballot

ANY_STATUS = "all"


def create(
    context: Context,
    kind: Kind,
    topic: str,
    *,
    audience_of: Callable[[str], list[str]],
    choices: Iterable[str] = (),
    participants: Iterable[str] = (),
    description: str = "",
    deadline: str | datetime | timedelta | None = None,
    scope: str | None = None,
    quorum: int | None = None,
    required_yes: int | None = None,
    advisory: bool = False,
    ref: str | None = None,
) -> Ballot:
    voters, choices, after = acts.participants(participants, audience_of), list(choices), 0
    if kind is MOTION:
        if choices:
            raise UsageError("A motion's choices are yes and no", "Give none, or create a poll.")
        scope = acts.scope_named(scope)
        ref = None if ref is None else refs.spellings(context, ref)[0]
        terms = acts.motion_terms(
            voters, scope=scope, quorum=quorum, required_yes=required_yes, blocking=not advisory, ref=ref
        )
        after = _last_order(context, scope)
    elif advisory or any(term is not None for term in (scope, quorum, required_yes, ref)):
        raise UsageError("Only a motion has a scope, a ref or thresholds, or is advisory", "Leave them out.")
    else:
        terms = acts.choice_terms(kind, choices)
    definition = acts.definition(
        context,
        kind,
        topic,
        terms,
        participants=voters,
        description=description,
        deadline=deadline,
        after=after,
    )
    ballot = Ballot(kind=kind, definition=definition)
    presence.announce(context)
    if not index.is_sealed(context.exchange):
        survey.reindex(context, even_if_empty=True)
    store.create(context, ballot)
    presence.check_recipients(context, voters, strict=False)
    return ballot


def notified(context: Context, ballot: Ballot) -> int:
    """How many invitations are known to have been sent. A failure here would invite a second ballot."""
    with context.ignoring_errors():
        marker = index.marker(context.exchange, ballot.kind, ballot.id)
        return 0 if marker and marker.owes_invitations else len(ballot.participants)
    return 0


def existing(
    context: Context,
    kind: Kind,
    ballot_id: str,
    change: store.Change | None = None,
    *,
    missing: type[MailboxError] = InvalidValueError,
) -> Ballot:
    ballot_id = ballot_id.strip().removeprefix(f"{kind.name}:")  # As a correlation id has it.
    if ballot := store.load(context, kind, ballot_id, change):
        return ballot
    hint = f"`mailbox list-{kind.collection}` lists them."
    for other in KINDS.values():
        if other is not kind and ballot_id.isascii() and context.exchange.get(other.collection, ballot_id):
            hint = f"That id is among the {other.collection}: see `mailbox show-{other.name}`."
    raise missing(f"{kind.label} {clip(ballot_id)!r} not found", hint)


def show(context: Context, kind: Kind, ballot_id: str) -> Ballot:
    return existing(context, kind, ballot_id, missing=NotFoundError)


def vote(context: Context, kind: Kind, ballot_id: str, choice: str, reason: str = "") -> Ballot:
    def cast(ballot: Ballot, now: datetime) -> Ballot:
        return rules.with_vote(ballot, acts.vote(context, ballot, choice, reason, now))

    presence.announce(context)
    return existing(context, kind, ballot_id, cast)


def close(context: Context, kind: Kind, ballot_id: str, status: str | None, reason: str = "") -> Ballot:
    def end(ballot: Ballot, now: datetime) -> Ballot:
        return rules.with_close(ballot, acts.close(context, ballot, status, reason, now))

    presence.announce(context)
    return existing(context, kind, ballot_id, end)


def matching(
    context: Context, kinds: Sequence[Kind], status: str, participant: str | None, creator: str | None
) -> list[Ballot]:
    """Newest first. A ballot without participants is anyone's."""
    statuses = dict.fromkeys([ANY_STATUS, OPEN, *(ending for kind in kinds for ending in kind.endings)])
    if status not in statuses:
        raise InvalidValueError(f"{clip(status)!r} is no status here", f"Give one of {', '.join(statuses)}.")
    participant = participant and names.checked_name(participant, "participant")
    creator = creator and names.checked_name(creator, "creator")

    def matches(ballot: Ballot) -> bool:
        may_vote = not (participant and ballot.participants) or participant in ballot.participants
        return ballot.kind in kinds and may_vote and (not creator or creator == ballot.creator)

    found = (
        survey.unfinished(context, kinds, matches) if status == OPEN else survey.everything(context, kinds)
    )
    found.report_damage()
    return [ballot for ballot in found.ballots if matches(ballot) and status in (ANY_STATUS, ballot.status)]


def _last_order(context: Context, scope: str) -> int:
    motions = [ballot for ballot in for_gate(context, scope, []).ballots if ballot.blocked_scope == scope]
    latest = index.latest(context.exchange, scope)  # It may be that of a motion which is damaged or gone.
    return max([latest.order if latest else 0, *(motion.order for motion in motions)])
