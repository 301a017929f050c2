"""`doctor` and `uninstall`."""

from __future__ import annotations

import os

import click

from ainbox._cli.invocation import Invocation
from ainbox._core.system import extras, installation
from ainbox._core.system.text import inert_line

from . import doctor as examination
from . import entry, uninstalling


@click.command()
@click.option("--fix", is_flag=True, help="First apply the remedies that are safe.")
@click.pass_context
def doctor(ctx: click.Context, fix: bool) -> None:
    """Check the install, settings, folders and plugins, and say how to mend what is wrong.

    It exits 1 on a fault; a warning does not count.
    """
    invocation: Invocation = ctx.obj
    loaded = entry.current_plugins()
    mendings = examination.mend(invocation._mailbox_in(None)) if fix else []
    for finding, failure in mendings:
        if failure:
            invocation.warn(f"Could not fix {finding.check}: {failure}")
    fixed = [examination.row_of(finding) for finding, failure in mendings if not failure]
    if entry.current_plugins() == loaded:
        found = [examination.row_of(finding) for finding in examination.examine(invocation._mailbox_in(None))]
    else:
        found = examination.examine_in_new_process(invocation._agent)
    healthy = all(row["status"] != "fault" for row in found)
    lines = [
        *(f"fixed    {row['check']}: {row['message']}" for row in fixed),
        *(line for row in found for line in _lines(row)),
    ]
    invocation.show("\n".join(map(inert_line, lines)), {"ok": healthy, "findings": found, "fixed": fixed})
    ctx.exit(0 if healthy else 1)


def _lines(row: examination.Row) -> list[str]:
    remedy = (row["remedy"] or "") + " `mailbox doctor --fix` does it." * row["fixable"]
    advice = [f"{'':9}{remedy.strip()}"] if remedy and row["status"] != "ok" else []
    return [f"{row['status']:9}{row['check']}: {row['message']}", *advice]


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@click.pass_context
def uninstall(ctx: click.Context, dry_run: bool) -> None:
    """Take back what was installed: in agent hosts, then plugins, caches and the program itself.

    Mail, settings, keys and the files in your projects stay.
    """
    invocation: Invocation = ctx.obj
    outcomes = uninstalling.uninstall(invocation._plugins, dry_run=dry_run)
    removed = [outcome.what for outcome in outcomes if not outcome.failure]
    failures = [(what, failure) for what, failure in outcomes if failure]
    last_step = None if failures else _line_that_removes_us()
    lines = [
        *(f"{'Would remove' if dry_run else 'Removed'} {what}" for what in removed),
        *(f"Cannot remove {what}: {failure}" for what, failure in failures),
        "The program stays; repeat this once that is mended." if failures else "Mail and settings stay.",
        *([f"To remove the program itself, run: {last_step}"] if last_step else []),
    ]
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {
            "dry_run": dry_run,
            "removed": removed,
            "failed": [{"what": what, "message": e.message, "hint": e.hint} for what, e in failures],
            "next": last_step,
        },
    )
    ctx.exit(1 if failures else 0)


def _line_that_removes_us() -> str | None:
    if entry.running_tree:
        return None
    if installation.zipapp_command:
        return extras.shell_line(["del" if os.name == "nt" else "rm", installation.zipapp_command[-1]])
    if (installer := extras.installer()) in ("pipx", "uv tool"):
        return f"{installer} uninstall ainbox"
    return extras.package_line("uninstall", ["ainbox"])
