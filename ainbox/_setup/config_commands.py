"""`config`."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli.invocation import Invocation
from ainbox._core.config import host_sessions, kept, settings
from ainbox._core.config.paths import current_folder, find_workspace, global_config
from ainbox._core.config.setting_type import Setting, as_text
from ainbox._core.config.settings import Settings, Sourced
from ainbox._core.errors import InvalidValueError, UsageError
from ainbox._core.exchange import presence
from ainbox._core.message.header import folded_key
from ainbox._core.message.names import nearest
from ainbox._core.system.text import clip, inert_line, valid_unicode
from ainbox._plugins.settings import all_settings

from . import identity_change, team_change


class _ListingSettings(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        table = all_settings(ctx.ensure_object(Invocation)._plugins).values()
        for title, user_only in (("Settings", False), ("Only with -g", True)):
            with formatter.section(title):
                formatter.write_dl([(one.name, one.help) for one in table if one.user_only == user_only])


@click.command(cls=_ListingSettings)
@click.option(
    "--list", "listing", is_flag=True, help="Show each value and where it comes from (the default)."
)
@click.option(
    "--set",
    "change",
    type=(str, str),  # As a pair, it is exempt from the rule that refuses empty values.
    metavar="KEY VALUE",
    help="Change a setting. An empty value unsets it, except for encrypt and require_signed.",
)
@click.option("-g", "--global", "for_user", is_flag=True, help="With --set: for all of your workspaces.")
@click.pass_obj
def config(invocation: Invocation, listing: bool, change: tuple[str, str] | None, for_user: bool) -> None:
    """Show or change settings."""
    if change and listing:
        raise UsageError("--list and --set are mutually exclusive", "Give one of them.")
    if change:
        _change(invocation, *change, for_user=for_user)
    else:
        _list(invocation)


def _current(current: Settings, setting: Setting[Any]) -> Sourced[Any]:
    """The name and the exchange have more sources than other settings, such as --as and the main checkout."""
    if setting is settings.AGENT_ID:
        return current.agent
    found = current.shared_root if setting is settings.SHARED_ROOT else current.lookup(setting)
    return Sourced(setting._shown(found.value), found.source)


def _list(invocation: Invocation) -> None:
    context = context_of(invocation.mailbox)
    table = all_settings(invocation._plugins).values()
    listed = [setting for setting in table if setting._line is not None]
    found = {setting.name: _current(context.settings, setting) for setting in listed}
    paths = {"local_config": context.workspace.config, "global_config": global_config()}
    for path in dict.fromkeys(paths.values()):
        for key, meant in context.settings.misspelt_keys(path, table):
            invocation.warn(f"{path} sets {clip(key)!r}, which nothing reads. Did you mean {meant}?")
    for setting in filter(context.settings.is_ignored_here, table):
        invocation.warn(
            f"{context.workspace.config} sets {setting.name}, which counts only with `config -g`."
        )
    found[settings.USER.name] = Sourced(context.name_of_person(), found[settings.USER.name].source)
    texts = {name: as_text(one.value) for name, one in found.items()}
    sources = {name: one.source for name, one in found.items()}
    lines = [
        setting._line.format_map({**texts, "name": setting.name, "value": texts[setting.name]})
        for setting in listed
        if setting._line
    ]
    lines.insert(1, f"Local mailbox: {context.workspace.mailbox}")
    lines += ["Sources:", *(f"  {name}: {source}" for name, source in sources.items())]
    values = {name: _as_json(one.value) for name, one in found.items()}
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {**values, "mailbox": context.workspace.mailbox, "sources": sources, **paths},
    )


def _as_json(value: object) -> object:
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    return value if isinstance(value, int | float | None) else str(value)


def _named(invocation: Invocation, typed: str) -> Setting[Any]:
    table = all_settings(invocation._plugins)
    if (key := folded_key(typed)) in table:
        return table[key]
    similar = " or ".join(nearest(key, [setting.name for setting in table.values()]))
    hint = f"Did you mean {similar}?" if similar else "`mailbox config --help` lists them."
    raise InvalidValueError(f"There is no setting {clip(typed)!r}", hint)


def _change(invocation: Invocation, typed_key: str, typed: str, *, for_user: bool) -> None:
    setting = _named(invocation, typed_key)
    key, typed = setting.name, valid_unicode(typed.strip(), setting.name)
    if setting._protects and not typed:
        raise InvalidValueError(
            f"The value for {key} is empty", "Give true or false; is a shell variable not set?"
        )
    # Without -g, an empty value takes a line out of the workspace's config, where it did not count.
    if setting.user_only and typed and not for_user:
        raise InvalidValueError(f"{key} is the user's setting, and no workspace's", "Add -g.")
    if setting._is_for_person and host_sessions.is_inside_one():
        raise InvalidValueError(
            f"Only the person in charge sets {key}, and this is an agent's session",
            "They run this in a terminal outside the agent's host.",
        )
    if not setting._is_secret:
        settings.refuse_login(typed, "--set")
    value = setting._to_store(typed) if typed else ""
    # A session that sets up another worktree must not change its own name or exchange by that.
    mailbox = invocation.mailbox_in(find_workspace(current_folder()))
    former = context_of(mailbox)
    workspace, before = former.workspace, identity_change.name_of(former)
    path = setting._user_file() if for_user else workspace.config
    with team_change.moving_agents(mailbox) if setting is settings.SHARED_ROOT else nullcontext():
        if not for_user:
            workspace.create()
            with former.ignoring_errors():
                former.settings.keep()
        settings.store(path, setting, value)
        if setting._is_secret and value:
            os.chmod(path, 0o600)
        if not for_user and setting in (settings.SHARED_ROOT, settings.ENCRYPT) and not value:
            with former.warn_on_error(f"The copy of {key} in git's folder still holds"):
                kept.update(workspace.path, {key: ""})
    shown = setting._shown(value)
    invocation.show(
        inert_line(f"Set {key} to {as_text(shown)} in {path}" if typed else f"Unset {key} in {path}"),
        {"key": key, "value": shown if typed else None, "path": path},
    )
    if setting is settings.NOTIFY and value:
        invocation.warn("It has not been tried yet. `mailbox notify` sends a test.")
    updated = context_of(invocation._mailbox_in(workspace.path))
    with updated.warn_on_error("Another setting needs mending"):
        if typed and not setting.user_only and (source := _current(updated.settings, setting).source) != path:
            invocation.warn(f"Here, {key} still comes from {source}.")
        if before and before != updated.agent:
            identity_change.leave_name(former)
        if not for_user:
            presence.announce(updated)
