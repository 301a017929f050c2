"""Teammates in `status`: one that cannot go on waits on the person."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ainbox._api import Mailbox, context_of
from ainbox._core.system import clock
from ainbox._plugins.status import Wait

from . import records


def waits(mailbox: Mailbox) -> Iterator[Wait]:
    context = context_of(mailbox)
    for one in records.listed():
        if one.state in records.NEEDING_PERSON and one.exchange == context.settings.shared_root.value:
            yield Wait(
                waiter=one.name,
                on=context.name_of_person(),
                kind="teammate",
                id=f"{one.tag[:8]}-{int(one.since)}",
                what=f"a new start or a stop, since {one.why}. {one.remedy}".rstrip(". "),
                since=clock.from_epoch(one.since),
                command=f"cd {shlex.quote(one.project)} && {one.command('start')}",
            )
