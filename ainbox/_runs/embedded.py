"""A run command inside another program, which owns stdin and stdout."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import click

from ainbox._api import Mailbox, context_of
from ainbox._cli.invocation import Invocation
from ainbox._cli.main import expected_failure
from ainbox._core.errors import InvalidValueError

from . import envelope
from .call import Call
from .group import group


class _Silent(Invocation):
    def __init__(self, host: Mailbox) -> None:
        super().__init__()
        self.envelope: dict[str, Any] = {}
        self._host = host

    def show(self, text: str, data: Any) -> None:
        self.envelope = envelope.success(data)

    def warn(self, text: str) -> None:
        context_of(self._host).warn(text)

    def _mailbox_in(self, workspace: str | None) -> Mailbox:
        return self._host


def execute(mailbox: Mailbox, arguments: list[str], body: str) -> dict[str, Any]:
    invocation = _Silent(mailbox)
    ctx = click.Context(group, info_name="mailbox --run RUN", obj=invocation)
    call = Call.of(ctx)
    call.body, call.deliver = body, invocation.envelope.update
    try:
        if any("\0" in argument for argument in arguments):
            raise InvalidValueError("An argument has a NUL character", "Remove it.")
        with suppress(click.exceptions.Exit), ctx:
            group.parse_args(ctx, arguments)
            group.invoke(ctx)
    except Exception as error:
        if (failure := expected_failure(error, invocation)) is None:
            raise
        return envelope.failure(failure)
    return invocation.envelope
