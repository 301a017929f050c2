"""Gathering every plugin's findings, and applying their fixes."""

from __future__ import annotations

import json
import subprocess
from dataclasses import replace
from typing import NamedTuple, TypedDict

from ainbox._api import Mailbox, context_of
from ainbox._core.errors import MailboxError
from ainbox._core.system.installation import own_command
from ainbox._plugins.checks import Finding
from ainbox._plugins.manager import DISABLING_VARIABLE, Plugins

from . import record_checks
from .asking import Offered, answers


class Mending(NamedTuple):
    finding: Finding
    failure: MailboxError | None


class Row(TypedDict):
    """A finding as it is shown."""

    check: str
    status: str
    message: str
    remedy: str | None
    fixable: bool


def row_of(finding: Finding) -> Row:
    return Row(
        check=finding.check,
        status=finding.status,
        message=finding.message,
        remedy=finding.remedy or None,
        fixable=finding.fix is not None,
    )


def fault(check: str, error: MailboxError) -> Finding:
    return Finding(check=check, status="fault", message=error.message, remedy=error.hint)


def examine(mailbox: Mailbox) -> list[Finding]:
    found = [finding for _, finding in _ask(mailbox)]
    found += list(record_checks.findings(context_of(mailbox), found))
    # One damaged setting stops many checks, and is told once.
    unique: dict[tuple[str, str], Finding] = {}
    for finding in [*found, *_of_plugins(mailbox._plugins, found)]:
        unique.setdefault(("" if finding.status == "fault" else finding.check, finding.message), finding)
    return list(unique.values())


def examine_in_new_process(agent: str | None) -> list[Row]:
    """After a fix has replaced the plugins, of which this process has loaded the old ones."""
    command = [*own_command(), "doctor", "--format=json", *([f"--as={agent}"] if agent else [])]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    try:
        rows: list[Row] = json.loads(done.stdout)["findings"]
    except (ValueError, KeyError):
        raise MailboxError(
            "The plugins were installed again, but not checked", "Run `mailbox doctor`."
        ) from None
    return rows


def mend(mailbox: Mailbox) -> list[Mending]:
    return [
        Mending(finding, source.attempt(finding.fix))
        for source, finding in _ask(mailbox)
        if finding.fix and finding.status != "ok"
    ]


def _ask(mailbox: Mailbox) -> list[tuple[Offered, Finding]]:
    return [
        (source, _checked(answer) if isinstance(answer, Finding) else fault(source.plugin.name, answer))
        for source, answer in answers(mailbox._plugins, "ainbox_checks", Finding, mailbox=mailbox)
    ]


def _checked(finding: Finding) -> Finding:
    """Another package's finding may hold anything."""
    return replace(
        finding,
        check=str(finding.check),
        status=finding.status if finding.status in ("ok", "warning") else "fault",
        message=str(finding.message),
        remedy=str(finding.remedy or ""),
    )


def _of_plugins(plugins: Plugins, found: list[Finding]) -> list[Finding]:
    list(plugins.commands())
    others = [plugin for plugin in plugins.every() if plugin.package]
    told = {finding.check for finding in found if finding.status == "fault"}
    if not any(plugin.fault for plugin in others):
        names = ", ".join(plugin.name for plugin in others)
        return [Finding(check="plugins", status="ok", message=names or "only the built-in ones")]
    return [
        Finding(
            check="plugins",
            status="fault",
            message=f"{plugin.name} ({plugin.package}) is broken: {plugin.fault}",
            remedy=f"Update it, run `mailbox plugins uninstall {plugin.package.split()[0]}`, "
            f"or set {DISABLING_VARIABLE}={plugin.name}.",
        )
        for plugin in others
        if plugin.package and plugin.fault and plugin.name not in told
    ]
