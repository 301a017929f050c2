"""A ballot in words, for the terminal and for mail alike. Stored text cannot add a line break."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterable

from ainbox._core.system import clock
from ainbox._core.system.text import inert_line

from . import rules
from .model import MOTION, NO, YES, Ballot

_BAR_WIDTH = 24


def result(ballot: Ballot) -> str:
    if ballot.kind is MOTION:
        counts = ballot.counts
        return f"{counts[YES]} yes, {counts[NO]} no (needs {_thresholds(ballot)})"
    leaders = ballot.leaders
    if not leaders:
        return "No votes"
    one, several = ("Leading", "Tie so far") if ballot.is_open else ("Winner", "Tie")
    return f"{several if len(leaders) > 1 else one}: {', '.join(leaders)}"


def headline(ballot: Ballot) -> str:
    """The first line of an outcome. It has no voter's words, since a hook may show it unasked."""
    is_cut_short = ballot.close and ballot.remaining_voters
    return inert_line(f"Forced close. {result(ballot)}" if is_cut_short else result(ballot))


def without_headline(outcome: str) -> str:
    """The report below it says the same."""
    first, _, rest = outcome.partition("\n\n")
    return rest if first.removeprefix("Forced close. ") in rest else outcome


def ending(ballot: Ballot) -> str | None:
    """How a ballot ended, unless its votes ended it."""
    if close := ballot.close:
        who = close.get("closed_by") or "someone using AInbox 0.2"
        reason = f": {close['reason']}" if close["reason"] else ""
        how = "The close was forced" if ballot.was_forced else "Closed"
        return f"{how} by {who} at {close['closed_at']}{reason}"
    if ballot.outcome and ballot.outcome["cause"] == rules.BY_DEADLINE:
        return f"The deadline passed at {ballot.outcome['at']}"
    return None


def not_counted(what: str) -> str:
    return f"Not counted under require_signed: {what}"


def vote_command(ballot: Ballot) -> str:
    return _bare_vote_command(ballot) + " --reason TEXT" * (ballot.kind is MOTION)


def _bare_vote_command(ballot: Ballot) -> str:
    """For the invitation, which must be the same mail whichever release sends it."""
    field = ballot.kind.choice_field
    choice = "yes|no" if ballot.kind is MOTION else field.upper()
    return f"mailbox vote-{ballot.kind.name} --id {ballot.id} --{field} {choice}"


def show_command(ballot: Ballot) -> str:
    return f"mailbox show-{ballot.kind.name} --id {ballot.id}"


def close_command(ballot: Ballot) -> str:
    return f"mailbox close-{ballot.kind.name} --id {ballot.id}"


def gate_command(motion: Ballot) -> str:
    ref = ["--ref", motion.ref] if motion.ref else []
    return shlex.join(["mailbox", "gate", "--scope", motion.definition["scope"], *ref])


def one_line(ballot: Ballot) -> str:
    cast = f"{len(ballot.votes)}" + (f"/{len(ballot.participants)}" if ballot.participants else "")
    scope = f"  [{ballot.definition['scope']}]" if ballot.kind is MOTION else ""
    return inert_line(
        f"{ballot.id}  {ballot.status}  {cast} voted  by {ballot.creator}: {ballot.topic}{scope}"
    )


def invitation(ballot: Ballot) -> str:
    choices = _choices(ballot, ballot.choices)
    return _joined([*_terms(ballot), *choices, f"Vote with `{_bare_vote_command(ballot)}`."])


def terms_of_vote(ballot: Ballot, voter: str) -> str:
    """What a voter needs beside the topic and the command."""
    choices = _choices(ballot, ballot.choices_for(voter))
    description = ballot.definition["description"].rstrip("\n")
    return f"{description}\n" * bool(description) + _joined([*_conditions(ballot), *choices])


def votes_so_far(ballot: Ballot) -> str:
    return _joined([*_tally(ballot, bars=False), result(ballot)])


def report(ballot: Ballot, *, bars: bool = False) -> str:
    lines = [*_terms(ballot), *_tally(ballot, bars)]
    lines += [
        f"  {vote['voter']} ({vote[ballot.kind.choice_field]}): {vote['reason']}"
        for vote in ballot.votes
        if vote.get("reason")
    ]
    lines.append(f"Result: {result(ballot)}" if ballot.kind is MOTION else result(ballot))
    if ended := ending(ballot):
        lines.append(ended)
    lines += map(not_counted, ballot.not_counted)
    if remaining := ballot.remaining_voters:
        lines.append(f"{'Yet to vote' if ballot.is_open else 'Did not vote'}: {', '.join(remaining)}")
    return _joined(lines)


def _thresholds(motion: Ballot) -> str:
    return f"{motion.definition['required_yes']} yes and a quorum of {motion.definition['quorum']}"


def _terms(ballot: Ballot) -> list[str]:
    lines = [f"{ballot.kind.label} {ballot.id} by {ballot.creator}, {ballot.status}: {ballot.topic}"]
    lines += [f"> {line}" for line in ballot.definition["description"].splitlines()]
    return lines + _conditions(ballot)


def _choices(ballot: Ballot, offered: Iterable[str]) -> list[str]:
    if not ballot.kind.choices_field:
        return [f"It needs {_thresholds(ballot)}."]
    return [f"{ballot.kind.choices_field.capitalize()}:", *(f"  {choice}" for choice in offered)]


def _conditions(ballot: Ballot) -> list[str]:
    lines = []
    if ballot.kind is MOTION:
        lines.append(
            f"Scope: {ballot.definition['scope']} ({'blocking' if ballot.blocked_scope else 'advisory'})"
        )
    if ballot.ref:
        lines.append(f"Ref: {ballot.ref}")
    if ballot.deadline and ballot.is_open:
        lines.append(f"Deadline: {clock.format_time(ballot.deadline)}")
    return lines


def _tally(ballot: Ballot, bars: bool) -> list[str]:
    counts = ballot.counts
    whole = max(len(ballot.participants), len(ballot.votes), 1)
    width = min(max((len(choice) for choice in counts), default=0), 40)
    lines = []
    for choice, count in counts.items():
        voters = sorted(vote["voter"] for vote in ballot.votes if vote[ballot.kind.choice_field] == choice)
        filled = math.ceil(count * _BAR_WIDTH / whole)
        label = f"{choice:{width}}  {'█' * filled:░<{_BAR_WIDTH}}" if bars else f"{choice}:"
        lines.append(f"  {label} {count}" + (f" ({', '.join(voters)})" if voters else ""))
    return lines


def _joined(lines: list[str]) -> str:
    return "".join(f"{inert_line(line)}\n" for line in lines)
