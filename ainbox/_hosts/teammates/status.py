"""Teammates in `status`, with what they have spent. One that cannot go on waits on the person."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ainbox._api import Mailbox, context_of
from ainbox._core.system import clock
from ainbox._plugins.status import TeammateStatus, Wait

from . import records, views


def described(mailbox: Mailbox) -> Iterator[TeammateStatus | Wait]:
    """Of namesakes, that of this project comes last, and so is the one that is shown."""
    context = context_of(mailbox)
    team = [one for one in records.listed() if one.exchange == context.settings.shared_root.value]
    for one in sorted(team, key=lambda one: one.project_id == context.identity.project_id):
        yield views.for_status(one)
        if one.state in records.NEEDING_PERSON:
            yield Wait(
                waiter=one.name,
                on=context.name_of_person(),
                kind="teammate",
                id=f"{one.tag[:8]}-{one.supervisor['pid'] if one.supervisor else int(one.since)}",
                what=f"a new start or a stop, since {one.why}. {one.remedy}".rstrip(". "),
                since=clock.from_epoch(one.since),
                command=f"cd {shlex.quote(one.project)} && {one.command('start')}",
            )
