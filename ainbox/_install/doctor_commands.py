"""`doctor`: it gathers every plugin's findings, and applies their fixes."""

from __future__ import annotations

import json
import subprocess
from dataclasses import replace
from typing import TypedDict

import click

from ainbox._api import Mailbox, context_of
from ainbox._cli.invocation import Invocation
from ainbox._core.errors import MailboxError
from ainbox._core.system.installation import own_command
from ainbox._core.system.text import inert_line
from ainbox._plugins.checks import Finding, fault
from ainbox._plugins.manager import DISABLING_VARIABLE, Plugins

from . import checks, entry
from .plugin_calls import PluginCaller, answers


class Row(TypedDict):
    """A finding as it is shown."""

    check: str
    status: str
    message: str
    remedy: str | None
    fixable: bool


def _row_of(finding: Finding) -> Row:
    return Row(
        check=finding.check,
        status=finding.status,
        message=finding.message,
        remedy=finding.remedy or None,
        fixable=finding.fix is not None,
    )


def _run_checks(mailbox: Mailbox) -> list[Finding]:
    # The basic checks come first, so that a damaged config is reported as a fault of the settings.
    ordered = sorted(_findings(mailbox), key=lambda pair: pair[0].plugin.name != "install")
    found = [finding for _, finding in ordered]
    found += list(checks.of_records(context_of(mailbox), found))
    # One damaged setting stops many checks, and is reported once.
    unique: dict[tuple[str, str], Finding] = {}
    for finding in [*found, *_plugin_findings(mailbox._plugins, found)]:
        unique.setdefault(("" if finding.status == "fault" else finding.check, finding.message), finding)
    return list(unique.values())


def _run_checks_in_new_process(agent: str | None) -> list[Row]:
    """For when a fix has replaced the plugins, since this process has loaded the old ones."""
    command = [*own_command(), "doctor", "--format=json", *([f"--as={agent}"] if agent else [])]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    try:
        rows: list[Row] = json.loads(done.stdout)["findings"]
    except (ValueError, KeyError):
        raise MailboxError(
            "The plugins were installed again, but not checked", "Run `mailbox doctor`."
        ) from None
    return rows


def _apply_fixes(invocation: Invocation) -> list[Row]:
    """Returns the findings that were fixed."""
    fixed = []
    for source, finding in _findings(invocation._mailbox_in(None)):
        if finding.fix and finding.status != "ok":
            if failure := source.attempt(finding.fix):
                invocation.warn(f"Could not fix {finding.check}: {failure}")
            else:
                fixed.append(_row_of(finding))
    return fixed


def _findings(mailbox: Mailbox) -> list[tuple[PluginCaller, Finding]]:
    return [
        (source, _sanitized(answer) if isinstance(answer, Finding) else fault(source.plugin.name, answer))
        for source, answer in answers(mailbox._plugins, "ainbox_checks", Finding, mailbox=mailbox)
    ]


def _sanitized(finding: Finding) -> Finding:
    """Another package's finding may hold anything."""
    return replace(
        finding,
        check=str(finding.check),
        status=finding.status if finding.status in ("ok", "warning") else "fault",
        message=str(finding.message),
        remedy=str(finding.remedy or ""),
    )


def _plugin_findings(plugins: Plugins, found: list[Finding]) -> list[Finding]:
    list(plugins.commands())
    others = [plugin for plugin in plugins.every() if plugin.package]
    reported = {finding.check for finding in found if finding.status == "fault"}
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
        if plugin.package and plugin.fault and plugin.name not in reported
    ]


@click.command()
@click.option("--fix", is_flag=True, help="First apply the remedies that are safe.")
@click.pass_context
def doctor(ctx: click.Context, fix: bool) -> None:
    """Check the install, settings, folders and plugins, and say how to mend what is wrong.

    It exits 1 on a fault; a warning does not count.
    """
    invocation: Invocation = ctx.obj
    loaded = entry.current_plugins()
    fixed = _apply_fixes(invocation) if fix else []
    if entry.current_plugins() == loaded:
        found = [_row_of(finding) for finding in _run_checks(invocation._mailbox_in(None))]
    else:
        found = _run_checks_in_new_process(invocation._agent)
    healthy = all(row["status"] != "fault" for row in found)
    lines = [
        *(f"fixed    {row['check']}: {row['message']}" for row in fixed),
        *(line for row in found for line in _lines(row)),
    ]
    invocation.show("\n".join(map(inert_line, lines)), {"ok": healthy, "findings": found, "fixed": fixed})
    ctx.exit(0 if healthy else 1)


def _lines(row: Row) -> list[str]:
    remedy = (row["remedy"] or "") + " `mailbox doctor --fix` does it." * row["fixable"]
    advice = [f"{'':9}{remedy.strip()}"] if remedy and row["status"] != "ok" else []
    return [f"{row['status']:9}{row['check']}: {row['message']}", *advice]
