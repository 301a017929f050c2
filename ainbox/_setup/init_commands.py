"""`init`, with `--team` for an exchange of the project's own, and `-g` for the user's hosts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ainbox._api import Mailbox, context_of
from ainbox._cli.invocation import Invocation
from ainbox._core.config import paths
from ainbox._core.config.settings import SHARED_ROOT, Settings, is_url, split_login
from ainbox._core.errors import InvalidValueError, MailboxError, UsageError, typed_errors
from ainbox._core.exchange import presence
from ainbox._core.message.names import checked_name, safe_name
from ainbox._core.system import files, machine
from ainbox._core.system.text import inert_line
from ainbox._plugins.checks import Finding, fault

from . import guide, team_change


@click.command()
@click.option("--private", is_flag=True, help="Leave the project's files alone: `git status` stays as it is.")
@click.option(
    "--team", metavar="NAME", help="Give this project, with all its worktrees, an exchange of its own."
)
@click.option(
    "-g",
    "--global",
    "for_user",
    is_flag=True,
    help="Also set up each agent host: its plugins, and your own instruction file.",
)
@click.option(
    "--allow/--no-allow",
    default=None,
    help="With -g: let agents run the harmless commands and tools unasked, or take that back.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.pass_context
def init(
    ctx: click.Context, private: bool, team: str | None, for_user: bool, allow: bool | None, dry_run: bool
) -> None:
    """Set up a mailbox in this folder, and tell its agents about it in CLAUDE.md and AGENTS.md.

    With --private, they learn of it from your own instruction files and the plugin, which -g sets up.
    It is safe to repeat.
    """
    invocation: Invocation = ctx.obj
    if allow is not None and not for_user:
        raise UsageError("Permissions are set for you, not for one project", "Add -g.")
    machine.is_dry_run.set(dry_run)
    if dry_run:
        lines, data = _dry_run(invocation, team, private=private)
    else:
        lines, data = _initialize(invocation, team, private=private, for_user=for_user)
    if private and not for_user and not guide.is_set_up_for_user():
        lines.append("To tell your agents about the mailbox, run once: mailbox init --private -g")
    findings = []
    if for_user:
        findings = _set_up_user(invocation._mailbox_in(paths.current_folder()), allow=allow, dry_run=dry_run)
        lines.append("Global agent integration:")
        for finding in findings:
            outcome = f"failed; {finding.message}" if finding.status == "fault" else finding.message
            remedy = f". {finding.remedy}" if finding.remedy else ""
            lines.append(f"{finding.check}: {outcome.removesuffix('.')}{remedy}")
        data["integration"] = [
            {"check": one.check, "status": one.status, "message": one.message, "remedy": one.remedy or None}
            for one in findings
        ]
    invocation.show("\n".join(map(inert_line, lines)), {"dry_run": dry_run, **data})
    ctx.exit(1 if any(finding.status == "fault" for finding in findings) else 0)


def _dry_run(
    invocation: Invocation, team: str | None, *, private: bool
) -> tuple[list[str], dict[str, object]]:
    context = context_of(invocation._mailbox_in(paths.current_folder()))
    mailbox = context.workspace.mailbox
    root = context.settings.shared_root.value if team is None else _team_root(context.settings, team)
    lines = [
        f"Would initialize mailbox at {mailbox}"
        + ("" if private else ", and import MAILBOX.md in CLAUDE.md and AGENTS.md"),
        f"Agent ID: {context.agent}",
        *([] if team is None else [f"Shared root: {root}"]),
    ]
    return lines, {"mailbox": mailbox, "agent_id": context.agent, "shared_mailbox_path": root}


def _initialize(
    invocation: Invocation, team: str | None, *, private: bool, for_user: bool
) -> tuple[list[str], dict[str, object]]:
    folder = paths.current_folder()
    mailbox = invocation._mailbox_in(folder)
    context, agent = context_of(mailbox), mailbox.agent
    team_root = None if team is None else _team_root(context.settings, team)
    team_change.inherit(folder)
    context.workspace.create()
    if team_root:
        with team_change.moving_agents(mailbox):
            team_change.set_team(folder, team_root, private=private)
    if not private:
        guide.install_in_project(folder, invocation.warn)

    updated = context_of(invocation._mailbox_in(folder))
    root = updated.settings.shared_root
    if team_root and root.source == "MAILBOX_SHARED":
        invocation.warn("MAILBOX_SHARED is set, and comes before the team's exchange. Unset it.")
    # Whoever runs `init -g` in the home folder is no agent, and would never read what goes to @all.
    if not (for_user and os.path.realpath(folder) == os.path.realpath(files.home())):
        presence.announce(updated)
        agent = updated.agent  # In the team's exchange, its default name may have been taken.
    lines = [f"Initialized mailbox at {context.workspace.mailbox}", f"Agent ID: {agent}"]
    return (
        [*lines, *([f"Shared root: {root.value}"] if team_root else [])],
        {"mailbox": context.workspace.mailbox, "agent_id": agent, "shared_mailbox_path": root.value},
    )


def _team_root(settings: Settings, team: str) -> str:
    """It keeps `~` unexpanded, so that the path works wherever the home folder is mounted."""
    configured = settings.in_file(paths.global_config(), SHARED_ROOT)
    base = configured.value if configured else f"~/{paths.MAILBOX}"
    name = safe_name(checked_name(team, "team name").lower())
    if is_url(base):
        if "%" in name or "~" in name or not name[0].isalnum() or len(name) > 64:
            raise InvalidValueError(
                "That cannot name a team on a server", "Use up to 64 of a-z, 0-9, - and _."
            )
        scheme, _, rest = split_login(base)[0].partition("://")
        return f"{scheme}://{rest.replace(f'{scheme}://', '').partition('/')[0]}/{name}"
    return f"{base.rstrip('/')}/{files.TEAMS}/{name}"


def _set_up_user(mailbox: Mailbox, *, allow: bool | None, dry_run: bool) -> list[Finding]:
    findings: list[Finding] = []

    @contextmanager
    def errors_as_findings() -> Iterator[None]:
        try:
            with typed_errors():
                yield
        except MailboxError as error:
            findings.append(fault("Setup", error))

    for finding in mailbox._plugins.ask(
        "ainbox_user_setup", (Finding,), errors_as_findings, mailbox=mailbox, dry_run=dry_run, allow=allow
    ):
        findings.append(finding)
    with errors_as_findings():
        left_to_user = "" if dry_run else guide.add_guide(*guide.common_place())
        where = os.path.join(*guide.common_place())
        message = f"would import MAILBOX.md in {where}" if dry_run else f"{where} imports MAILBOX.md"
        findings.append(
            Finding(check="Other agents", status="warning", message="not told", remedy=left_to_user)
            if left_to_user
            else Finding(check="Other agents", status="ok", message=message)
        )
    return findings
