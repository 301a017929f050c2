"""Ballots for the features that present them. Results are JSON-ready; failures are `MailboxError`s.

`kind` is `poll`, `election` or `motion`. A ballot comes as `show-KIND --format json` prints it:
`{"kind": kind, kind: definition, "votes": tally}`, with `remaining_voters` and `outcome` in every tally.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ainbox._api import Mailbox, context_of
from ainbox._core.errors import typed_errors

from . import actions, json_views
from .gate import check_gate, checked_request
from .model import KINDS, kind_named

KIND_NAMES = tuple(KINDS)


@typed_errors()
def list_ballots(
    mailbox: Mailbox, kind: str | None = None, *, status: str = actions.ANY_STATUS
) -> list[dict[str, Any]]:
    """Newest first, of every kind unless one is given. `status="open"` reads no finished ballot."""
    kinds = list(KINDS.values()) if kind is None else [kind_named(kind)]
    found = actions.matching(context_of(mailbox), kinds, status)
    return [json_views.ballot_json(ballot) for ballot in found]


@typed_errors()
def show(mailbox: Mailbox, kind: str, id: str) -> dict[str, Any]:
    return json_views.ballot_json(actions.show(context_of(mailbox), kind_named(kind), id))


@typed_errors()
def own_vote(mailbox: Mailbox, kind: str, id: str) -> str | None:
    """This agent's choice, which the tally of a poll or an election does not give."""
    ballot = actions.show(context_of(mailbox), kind_named(kind), id)
    own = (vote for vote in ballot.votes if vote["voter"] == mailbox.agent)
    return next((vote[ballot.kind.choice_field] for vote in own), None)


@typed_errors()
def create(mailbox: Mailbox, kind: str, topic: str, **terms: Any) -> dict[str, Any]:
    """`topic` is the question, role or title, and `terms` are those of `actions.create`."""
    context = context_of(mailbox)
    ballot = actions.create(context, kind_named(kind), topic, audience_of=mailbox._audience, **terms)
    return json_views.ballot_json(ballot)


@typed_errors()
def vote(mailbox: Mailbox, kind: str, id: str, choice: str, *, reason: str = "") -> dict[str, Any]:
    """`choice` is an option, a candidate, or `yes` or `no`."""
    return json_views.ballot_json(actions.vote(context_of(mailbox), kind_named(kind), id, choice, reason))


@typed_errors()
def close(
    mailbox: Mailbox, kind: str, id: str, *, status: str | None = None, reason: str = ""
) -> dict[str, Any]:
    """A motion is cancelled, unless `status` is `accepted` or `rejected`."""
    return json_views.ballot_json(actions.close(context_of(mailbox), kind_named(kind), id, status, reason))


@typed_errors()
def gate(
    mailbox: Mailbox, scope: str, *, ref: str | None = None, require: Sequence[str] = ()
) -> dict[str, Any]:
    """What `mailbox gate --format json` prints."""
    context = context_of(mailbox)
    return check_gate(context, checked_request(context, scope, ref, require)).json()
