"""`init` and `config`."""

from __future__ import annotations

import os

import click

from .._api import session_of
from .._cli.invocation import Invocation
from .._core import config_file, files, places, presence, settings
from .._core.errors import InvalidValueError, UsageError
from .._core.header import folded_key
from .._core.names import nearest
from .._core.session import Session
from .._core.settings import Setting
from .._core.text import clip, inert_line, valid_unicode
from . import instructions, leaving, teams


@click.command()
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
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.pass_context
def init(context: click.Context, team: str | None, for_user: bool, dry_run: bool) -> None:
    """Set up a mailbox in this folder, and tell its agents about it in CLAUDE.md and AGENTS.md.

    It is safe to repeat.
    """
    invocation: Invocation = context.obj
    lines, data = _foresee(invocation, team) if dry_run else _initialize(invocation, team, for_user=for_user)
    findings = []
    if for_user:
        from .user_setup import set_up

        findings = set_up(invocation._mailbox_in(places.current_folder()), dry_run=dry_run)
        lines.append("Global agent integration:")
        for finding in findings:
            outcome = f"failed; {finding.message}" if finding.status == "fault" else finding.message
            remedy = f". {finding.remedy}" if finding.remedy else ""
            lines.append(inert_line(f"{finding.check}: {outcome.removesuffix('.')}{remedy}"))
        data["integration"] = [
            {"name": one.check, "status": one.status, "message": one.message, "remedy": one.remedy or None}
            for one in findings
        ]
    invocation.show("\n".join(lines), data)
    context.exit(1 if any(finding.status == "fault" for finding in findings) else 0)


def _foresee(invocation: Invocation, team: str | None) -> tuple[list[str], dict[str, object]]:
    session = session_of(invocation._mailbox_in(places.current_folder()))
    mailbox = session.workspace.mailbox
    root = session.settings.shared_root.value if team is None else teams.root_of(session.settings, team)
    lines = [
        f"Would initialize mailbox at {mailbox}, and import MAILBOX.md in CLAUDE.md and AGENTS.md",
        f"Agent ID: {session.agent}",
        *([] if team is None else [f"Shared root: {root}"]),
    ]
    return lines, {
        "dry_run": True,
        "mailbox": mailbox,
        "agent_id": session.agent,
        "shared_mailbox_path": root,
    }


def _initialize(
    invocation: Invocation, team: str | None, *, for_user: bool
) -> tuple[list[str], dict[str, object]]:
    folder = places.current_folder()
    session = session_of(invocation._mailbox_in(folder))
    agent, former_root = session.agent, session.settings.shared_root.value
    team_root = None if team is None else teams.root_of(session.settings, team)
    session.workspace.create()
    if team_root:
        teams.join(session.settings, folder, team_root)
    instructions.install_in_project(folder, invocation.warn)

    updated = session_of(invocation._mailbox_in(folder))
    root = updated.settings.shared_root
    if team_root and root.source == "MAILBOX_SHARED":
        invocation.warn("MAILBOX_SHARED is set, and comes before the team's exchange. Unset it.")
    if root.value != former_root:
        leaving.leave_exchange(session)
    # Whoever runs `init -g` in the home folder is no agent, and would never read what goes to @all.
    if not (for_user and os.path.realpath(folder) == os.path.realpath(files.home())):
        presence.announce(updated)
    lines = [f"Initialized mailbox at {session.workspace.mailbox}", f"Agent ID: {agent}"]
    return (
        [*lines, *([f"Shared root: {root.value}"] if team_root else [])],
        {"mailbox": session.workspace.mailbox, "agent_id": agent, "shared_mailbox_path": root.value},
    )


@click.command()
@click.option(
    "--list", "listing", is_flag=True, help="Show each value and where it comes from (the default)."
)
@click.option(
    "--set", "change", nargs=2, metavar="KEY VALUE", help="Change a setting. An empty value unsets it."
)
@click.option("-g", "--global", "for_user", is_flag=True, help="With --set: for all of your workspaces.")
@click.pass_obj
def config(invocation: Invocation, listing: bool, change: tuple[str, str] | None, for_user: bool) -> None:
    """Show or change settings: agent_id, shared_mailbox_path, auto_sync, encrypt and require_signed.

    Only with -g: wake and wake_limit, for waking idle agents; and for an exchange on NATS, nats_credentials,
    nats_ca, nats_cert, nats_key, nats_replicas and nats_servers.
    """
    if change and listing:
        raise UsageError("--list and --set are mutually exclusive", "Give one of them.")
    if change:
        _change(invocation, *change, for_user=for_user)
    else:
        _list(invocation)


def _current(session: Session) -> dict[str, Setting]:
    current = session.settings
    return {
        "agent_id": current.agent,
        "shared_mailbox_path": current.shared_root,
        "auto_sync": current.auto_sync,
        "encrypt": current.encrypt,
        "require_signed": current.require_signed,
        "wake": current.wake,
        "wake_limit": current.wake_limit,
    }


def _list(invocation: Invocation) -> None:
    session = session_of(invocation.mailbox)
    values = _current(session)
    paths = {"local_config": session.workspace.config, "global_config": places.global_config()}
    for path in dict.fromkeys(paths.values()):
        for key, meant in session.settings.misspelt_keys(path):
            invocation.warn(f"{path} sets {clip(key)!r}, which nothing reads. Did you mean {meant}?")
    if session.settings.ignores_local_policy:
        invocation.warn(
            f"{session.workspace.config} sets require_signed, which counts only with `config -g`."
        )
    for key in session.settings.ignored_local_keys():
        invocation.warn(f"{session.workspace.config} sets {key}, which counts only with `config -g`.")
    lines = [
        f"Agent ID: {session.agent}",
        f"Local mailbox: {session.workspace.mailbox}",
        f"Shared root: {values['shared_mailbox_path'].value}",
        f"Auto sync: {values['auto_sync'].value}",
        f"Encrypt: {values['encrypt'].value}",
        f"Require signed: {values['require_signed'].value}",
        f"Wake idle agents: {values['wake'].value} (at most {values['wake_limit'].value} times in a row)",
        "Sources:",
        *(f"  {key}: {setting.source}" for key, setting in values.items()),
    ]
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {
            **{key: setting.value for key, setting in values.items()},
            **{key: values[key].value == "true" for key in settings.SWITCHES},
            "wake_limit": int(values["wake_limit"].value),
            "mailbox": session.workspace.mailbox,
            "sources": {key: setting.source for key, setting in values.items()},
            **paths,
        },
    )


def _change(invocation: Invocation, typed_key: str, value: str, *, for_user: bool) -> None:
    key = folded_key(typed_key)
    if key not in settings.KEYS + settings.USER_KEYS:
        choices = nearest(key, settings.KEYS + settings.USER_KEYS) or settings.KEYS
        raise InvalidValueError(f"There is no setting {clip(typed_key)!r}", f"Try {' or '.join(choices)}.")
    value = value.strip() and settings.checked_value(key, valid_unicode(value.strip(), key), "--set")
    if key in ("require_signed", *settings.USER_KEYS) and value and not for_user:
        raise InvalidValueError(f"{key} is the user's setting, and no workspace's", "Add -g.")
    settings.refuse_login(value, "--set")
    if key in settings.NATS_FILE_KEYS and value:
        value = os.path.abspath(os.path.expanduser(value))
        if not os.path.isfile(value):  # It is not shown, since it may be the secret itself.
            raise InvalidValueError(f"The value for {key} names no file", "Give the file's path.")
    former = session_of(invocation.mailbox)
    workspace, before = former.workspace, leaving.identity(former)
    path = places.global_config() if for_user else workspace.config
    if not for_user:
        workspace.create()
    config_file.set_value(path, key, value)
    invocation.show(
        f"Set {key} to {value} in {path}" if value else f"Unset {key} in {path}",
        {"key": key, "value": value or None, "path": path},
    )
    updated = session_of(invocation._mailbox_in(workspace.path))
    with updated.carrying_on("Another setting needs mending"):
        if value and key in settings.KEYS and (source := _current(updated)[key].source) != path:
            invocation.warn(f"Here, {key} still comes from {source}.")
        if before and before[0] != updated.agent:
            leaving.leave_name(former)
        elif before and before != leaving.identity(updated):
            presence.leave(former)
        if not for_user:
            presence.announce(updated)
