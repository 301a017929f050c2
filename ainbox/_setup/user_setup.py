"""The user-level part of `init -g`: the common instruction file, then whatever plugins add."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ainbox._api import Mailbox
from ainbox._core.errors import MailboxError, typed_errors
from ainbox._plugins.checks import Finding

from .user_instructions import add_guide, common_place


def set_up(mailbox: Mailbox, *, dry_run: bool) -> list[Finding]:
    findings: list[Finding] = []

    @contextmanager
    def warn_on_error() -> Iterator[None]:
        try:
            with typed_errors():
                yield
        except MailboxError as error:
            findings.append(Finding(check="Setup", status="fault", message=error.message, remedy=error.hint))

    for _, answer in mailbox._plugins.call(
        "ainbox_user_setup", warn_on_error, mailbox=mailbox, dry_run=dry_run
    ):
        findings += (finding for finding in answer if isinstance(finding, Finding))
    with warn_on_error():
        if not dry_run:
            add_guide(*common_place())
        where = os.path.join(*common_place())
        message = f"would import MAILBOX.md in {where}" if dry_run else f"{where} imports MAILBOX.md"
        findings.append(Finding(check="Other agents", status="ok", message=message))
    return findings
