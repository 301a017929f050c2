"""`config`."""

from __future__ import annotations

import os

import click

from ainbox._api import context_of
from ainbox._cli.invocation import Invocation
from ainbox._core.config import config_file, settings
from ainbox._core.config.paths import global_config
from ainbox._core.config.settings import Setting
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.message.header import folded_key
from ainbox._core.message.names import nearest
from ainbox._core.system.text import clip, inert_line, valid_unicode

from . import leaving


@click.command()
@click.option(
    "--list", "listing", is_flag=True, help="Show each value and where it comes from (the default)."
)
@click.option(
    "--set",
    "change",
    nargs=2,
    metavar="KEY VALUE",
    help="Change a setting. An empty value unsets it, except for encrypt and require_signed.",
)
@click.option("-g", "--global", "for_user", is_flag=True, help="With --set: for all of your workspaces.")
@click.pass_obj
def config(invocation: Invocation, listing: bool, change: tuple[str, str] | None, for_user: bool) -> None:
    """Show or change settings: agent_id, shared_mailbox_path, auto_sync and encrypt.

    Only with -g: require_signed; wake and wake_limit, for waking idle agents; and for an exchange on NATS,
    nats_credentials, nats_ca, nats_cert, nats_key, nats_replicas, nats_max_bytes and nats_servers.
    """
    if change and listing:
        raise UsageError("--list and --set are mutually exclusive", "Give one of them.")
    if change:
        _change(invocation, *change, for_user=for_user)
    else:
        _list(invocation)


def _current(context: Context) -> dict[str, Setting]:
    current = context.settings
    return {
        "agent_id": current.agent,
        "shared_mailbox_path": current.shared_root,
        "auto_sync": current.auto_sync,
        "encrypt": current.encrypt,
        "require_signed": current.require_signed,
        "wake": current.wake,
        "wake_limit": current.wake_limit,
    }


def _as_json(key: str, value: str) -> object:
    if key in settings.SWITCHES:
        return value == "true"
    return int(value) if key == "wake_limit" else value


def _list(invocation: Invocation) -> None:
    context = context_of(invocation.mailbox)
    values = _current(context)
    paths = {"local_config": context.workspace.config, "global_config": global_config()}
    for path in dict.fromkeys(paths.values()):
        for key, meant in context.settings.misspelt_keys(path):
            invocation.warn(f"{path} sets {clip(key)!r}, which nothing reads. Did you mean {meant}?")
    for key in context.settings.ignored_local_keys():
        invocation.warn(f"{context.workspace.config} sets {key}, which counts only with `config -g`.")
    lines = [
        f"Agent ID: {context.agent}",
        f"Local mailbox: {context.workspace.mailbox}",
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
            **{key: _as_json(key, setting.value) for key, setting in values.items()},
            "mailbox": context.workspace.mailbox,
            "sources": {key: setting.source for key, setting in values.items()},
            **paths,
        },
    )


def _change(invocation: Invocation, typed_key: str, value: str, *, for_user: bool) -> None:
    key = folded_key(typed_key)
    if key not in settings.KEYS + settings.USER_KEYS:
        similar = " or ".join(nearest(key, settings.KEYS + settings.USER_KEYS))
        hint = f"Did you mean {similar}?" if similar else "`mailbox config --help` lists them."
        raise InvalidValueError(f"There is no setting {clip(typed_key)!r}", hint)
    if key in ("encrypt", "require_signed") and not value.strip():
        raise InvalidValueError(
            f"The value for {key} is empty", "Give true or false; is a shell variable not set?"
        )
    value = value.strip() and settings.checked_value(key, valid_unicode(value.strip(), key), "--set")
    if key in settings.USER_KEYS and value and not for_user:
        raise InvalidValueError(f"{key} is the user's setting, and no workspace's", "Add -g.")
    settings.refuse_login(value, "--set")
    if key in settings.NATS_FILE_KEYS and value:
        value = os.path.abspath(os.path.expanduser(value))
        if not os.path.isfile(value):  # It is not shown, since it may be the secret itself.
            raise InvalidValueError(f"The value for {key} names no file", "Give the file's path.")
    former = context_of(invocation.mailbox)
    workspace, before = former.workspace, leaving.identity(former)
    path = global_config() if for_user else workspace.config
    if not for_user:
        workspace.create()
    config_file.set_value(path, key, value)
    invocation.show(
        inert_line(f"Set {key} to {value} in {path}" if value else f"Unset {key} in {path}"),
        {"key": key, "value": _as_json(key, value) if value else None, "path": path},
    )
    updated = context_of(invocation._mailbox_in(workspace.path))
    with updated.warn_on_error("Another setting needs mending"):
        if value and key in settings.KEYS and (source := _current(updated)[key].source) != path:
            invocation.warn(f"Here, {key} still comes from {source}.")
        if before and before[0] != updated.agent:
            leaving.leave_name(former)
        elif before and before != leaving.identity(updated):
            presence.leave(former)
        if not for_user:
            presence.announce(updated)
