"""What agents may run unasked after `init -g --allow`, and its part in `doctor` and `uninstall`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from ainbox._core.config import paths
from ainbox._core.config.settings import Settings, is_url
from ainbox._core.system import files
from ainbox._hosts.adapters.host import Harmless, Host
from ainbox._plugins.checks import Finding, Removal
from ainbox._plugins.hookspecs import CommandSet
from ainbox._plugins.manager import Plugins
from ainbox._plugins.tools import Tool

from . import rule_files
from .setup import for_each, holding_lock

# A rule admits a command with all of its flags and subcommands. So none here may run a program of the
# caller's choice, change a setting or a key, install anything, delete mail, or make a file at a given path.
# tests/hosts/test_permissions.py lists the others, and every flag of these.
HARMLESS = (
    *("next", "send", "reply", "ask", "retract", "list", "read", "wait", "thread", "archive", "sync"),
    *("who", "group", "search", "name", "help", "status", "brief", "resend", "step-in"),
    *("reserve", "release", "reservations", "task"),
    *("create-poll", "list-polls", "show-poll", "vote-poll", "close-poll", "wait-poll"),
    *("create-election", "list-elections", "show-election", "vote-election", "close-election"),
    *("wait-election", "create-motion", "list-motions", "show-motion", "vote-motion", "close-motion"),
    *("wait-motion", "gate"),
    *("register", "run-close", "assign", "packet", "accept", "tasks", "checkpoint", "handoff"),
    *("inbox", "claim", "renew", "ack", "history"),
)
# Any other tool is as harmless as the commands that it replaces, or else as the command of its name.
_HARMLESS_TOOLS = ("run",)

_ALLOW = "`mailbox init -g --allow`"
_IMPLIES = (
    "With these, an agent can mail, vote and reserve under any name, close ballots, release others' files, "
    "and use the exchange that a project's own .mailbox/config.yaml names. With --body-file, --draft or "
    "--batch it can mail any file that its shell can read, even one that the host's file rules deny. "
    "Your own deny rules for commands and tools still win. `mailbox init -g --no-allow` takes it all back"
)


def harmless(plugins: Plugins) -> Harmless:
    """Of what is built in. A third-party command may have the name of a run's, and then that is left out."""
    is_builtin = {
        name: True for one in plugins.ask("ainbox_command_sets", (CommandSet,)) for name in one.names
    } | {command.name: not plugin.package for plugin, command in plugins.commands()}
    tools = [
        tool.name
        for plugin, offered in plugins.ask_each("ainbox_tools", (Tool,))
        for tool in offered
        if not plugin.package
        if tool.name in _HARMLESS_TOOLS or set(tool.commands or [tool.name]) <= set(HARMLESS)
    ]
    # The user's own exchange: a cloned repository could name any folder.
    root = Settings.of_user().shared_root.value
    return Harmless(
        commands=[name for name in HARMLESS if is_builtin.get(name)],
        tools=tools,
        folders=[] if is_url(root) else [os.path.join(root, name) for name in ("shared", files.TEAMS)],
        project=paths.project_of(paths.find_workspace(paths.current_folder())),
    )


def allow(hosts: list[Host], plugins: Plugins, *, dry_run: bool) -> Iterator[Finding]:
    allowed = harmless(plugins)

    def step(host: Host) -> Finding:
        permission = host.permission(allowed)
        message = permission.scope
        if rules := permission.rules:
            rules.write(dry_run=dry_run)
            message = f"{'would allow' if dry_run else 'allowed'} {message}, in {rules.path}"
        return Finding(check=_check(host), status="ok", message=message, remedy=permission.limits)

    with holding_lock(dry_run=dry_run):
        yield from for_each(hosts, step, _check)
    yield Finding(check="Harmless commands", status="ok", message=", ".join(allowed.commands))
    yield Finding(check="Harmless tools", status="ok", message=", ".join(allowed.tools))
    yield Finding(check="What that implies", status="ok", message=_IMPLIES)


def take_back(*, dry_run: bool) -> Iterator[Finding]:
    with holding_lock(dry_run=dry_run):
        taken = list(removals())
        for removal in taken:
            if not dry_run:
                removal.remove()
    what = "; ".join(removal.what for removal in taken) or "nothing, since nothing was allowed"
    yield Finding(
        check="Permissions", status="ok", message=f"{'would remove' if dry_run else 'removed'} {what}"
    )


def mention() -> Finding:
    remedy = f"To let agents use mail without a prompt for each call, run {_ALLOW}; again after an upgrade."
    return Finding(check="Permissions", status="ok", message="not changed", remedy=remedy)


def findings(hosts: list[Host], plugins: Plugins) -> list[Finding]:
    allowed = harmless(plugins)

    def step(host: Host) -> Finding:
        finding, permission = partial(Finding, check=_check(host)), host.permission(allowed)
        rules = permission.rules
        if too_wide := host.too_wide_rule():
            return finding(status="warning", message=too_wide, remedy=f"Remove it, and run {_ALLOW}.")
        if not rules:
            return finding(status="ok", message=permission.scope)
        if not rules.is_written():
            return finding(status="ok", message=f"none of ours here; {_ALLOW} spares you the prompts")
        if not rules.is_current():
            message = f"the rules in {rules.path} are not those for today's commands, tools and exchange"
            return finding(status="warning", message=message, remedy=f"Run {_ALLOW}, or --no-allow.")
        return finding(status="ok", message=f"allows {permission.scope}, in {rules.path}")

    return for_each([host for host in hosts if os.path.isdir(host.config_folder())], step, _check)


def removals() -> Iterator[Removal]:
    for path in rule_files.recorded():
        yield Removal(what=f"our permission rules from {path}", remove=partial(rule_files.take_back, path))


def _check(host: Host) -> str:
    return f"{host.title} permissions"
