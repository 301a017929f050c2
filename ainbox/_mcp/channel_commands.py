"""`channel` and its subcommands."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli import completion
from ainbox._cli.invocation import Invocation
from ainbox._core.config import allowlist
from ainbox._core.config.setting_type import Setting
from ainbox._core.config.settings import Settings
from ainbox._core.errors import MailboxError
from ainbox._core.message import names
from ainbox._core.system.text import inert_line

from . import settings
from .mailbox_finder import MailboxFinder

# So that -5 is a value that is out of range, and not an unknown option.
_TAKING_A_NUMBER = {"ignore_unknown_options": True}


@click.group(invoke_without_command=True)
@click.pass_context
def channel(ctx: click.Context) -> None:
    """Show or change what is pushed to agents. A running server picks changes up.

    The allowlist holds for hooks too.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(status)


@channel.command()
@click.pass_obj
def status(invocation: Invocation) -> None:
    """Say whether events are pushed here, and whose."""
    values = settings.values()
    mailbox = MailboxFinder(None, invocation._agent, invocation._plugins).used_mailbox(invocation.warn)
    if not values["enabled"]:
        state = "off; `mailbox channel enable` turns it on"
    elif mailbox is None:
        state = "on, but not in this folder until a command such as `mailbox init` has been run here"
    else:
        state = f"on, for {mailbox.agent} in {mailbox.workspace}"
    senders = (", ".join(values["allowlist"]) or "none") if values["allowlistEnforced"] else "all"
    every = values["autoSyncIntervalMs"]
    lines = [
        f"Channel: {state}",
        f"Senders: {senders}",
        f"Auto sync: {f'every {every} ms' if every else 'off'}",
        f"Settings: {allowlist.config_path()}",
    ]
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {
            **values,
            "pushing": values["enabled"] and mailbox is not None,
            "agent_id": mailbox and mailbox.agent,
            "path": allowlist.config_path(),
        },
    )
    _warn_of_mistakes(invocation)


@channel.command()
@click.pass_obj
def show(invocation: Invocation) -> None:
    """Print every setting."""
    values = settings.values()
    invocation.show("\n".join(_line(key, value) for key, value in values.items()), values)
    _warn_of_mistakes(invocation)


@channel.command()
@click.pass_obj
def enable(invocation: Invocation) -> None:
    """Push events."""
    _change(invocation, settings.ENABLED, "true")


@channel.command()
@click.pass_obj
def disable(invocation: Invocation) -> None:
    """Push no events. The tools keep working."""
    _change(invocation, settings.ENABLED, "false")


@channel.command()
@click.pass_obj
def reset(invocation: Invocation) -> None:
    """Restore the defaults, and empty the allowlist."""
    settings.reset()
    invocation.show(f"Reset {allowlist.config_path()}", settings.values())


@channel.command("set-poll-interval", context_settings=_TAKING_A_NUMBER)
@click.argument("ms")
@click.pass_obj
def set_poll_interval(invocation: Invocation, ms: str) -> None:
    """Look this often where file events fail (250 to 60000)."""
    _change(invocation, settings.POLL_INTERVAL, ms)


@channel.command("set-auto-sync", context_settings=_TAKING_A_NUMBER)
@click.argument("ms")
@click.pass_obj
def set_auto_sync(invocation: Invocation, ms: str) -> None:
    """Do a full sync this often; 0 is off."""
    _change(invocation, settings.SYNC_INTERVAL, ms)


@channel.command("enforce-allowlist")
@click.argument("state", metavar="on|off")
@click.pass_obj
def enforce_allowlist(invocation: Invocation, state: str) -> None:
    """When on, only mail from the allowlist is announced."""
    _change(invocation, allowlist.ENFORCED, state)


@channel.command("set-allowlist")
@click.argument("action", type=click.Choice(["add", "remove"], case_sensitive=False))
@click.argument("typed", metavar="NAME...", nargs=-1, required=True, shell_complete=completion.agent_names)
@click.pass_obj
def set_allowlist(invocation: Invocation, action: str, typed: tuple[str, ...]) -> None:
    """Add senders to the allowlist, or remove them."""
    if any(names.means_person(one) for value in typed for one in value.split(",")):
        senders = context_of(invocation.mailbox).agents_named(typed, "name")
    else:  # Needs no workspace, whose settings may be broken.
        senders = names.recipients(typed, "name")
    before = allowlist.allowed_names(Settings.of_user())
    if action == "add":
        allowed = settings.change_allowlist(add=senders)
    else:
        allowed = settings.change_allowlist(remove=senders)
        for name in senders:
            if name not in before:
                invocation.warn(f"{name!r} was not on the allowlist.")
    _show_change(invocation, "allowlist", allowed)
    with suppress(MailboxError):
        if action == "add" and not Settings.of_user().get(allowlist.ENFORCED):
            invocation.warn("It has no effect until `mailbox channel enforce-allowlist on`.")


def _change(invocation: Invocation, setting: Setting[Any], typed: str) -> None:
    value = setting._parse(typed, "the command line")
    settings.change(setting, value)
    _show_change(invocation, setting.name, value)


def _show_change(invocation: Invocation, key: str, value: object) -> None:
    invocation.show(_line(key, value), {key: value})
    _warn_of_mistakes(invocation)


def _line(key: str, value: object) -> str:
    return inert_line(f"{key}: {json.dumps(value, ensure_ascii=False)}")


def _warn_of_mistakes(invocation: Invocation) -> None:
    try:
        settings.values()
        for mistake in settings.likely_mistakes():
            invocation.warn(mistake)
    except MailboxError as error:
        invocation.warn(f"Another setting needs mending: {error}")
