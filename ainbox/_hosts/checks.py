"""The hosts' part in `doctor` and `uninstall`."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from functools import partial

from ainbox._core.config import trust
from ainbox._core.context import Context
from ainbox._core.errors import MailboxError
from ainbox._hosts.adapters.host import MARKETPLACE, PLUGINS, Host
from ainbox._plugins.checks import Finding, Removal
from ainbox._version import __version__

from . import marketplace, programs, shim
from .hooks import failures, idle
from .setup import for_each, is_our_copy

_SET_UP = "Run `mailbox init -g`."


def findings(hosts: list[Host], context: Context) -> Iterator[Finding]:
    yield from for_each(hosts, _of_host)
    yield from _of_hooks(context)


def _of_host(host: Host) -> Finding:
    finding = partial(Finding, check=host.title)
    run = programs.find(host)
    if run is None:
        return finding(status="ok", message="not found")
    source = host.marketplace_source(run) if os.path.isdir(host.config_folder()) else None
    if source and is_our_copy(source) and not os.path.isfile(os.path.join(source, host.manifest)):
        return finding(status="fault", message=f"its marketplace is gone from {source}", remedy=_SET_UP)
    installed = host.installed(run) if source else {}
    if (core := installed.get(PLUGINS[0])) is None:
        return finding(status="warning", message="no ainbox plugin, so no mail is announced", remedy=_SET_UP)
    if not core.enabled:
        return finding(status="warning", message="the ainbox plugin is disabled", remedy=host.how_to_enable())
    if other := [f"{name} {one.version}" for name, one in installed.items() if one.version != __version__]:
        message = f"has {', '.join(other)}, but `mailbox` is {__version__}"
        return finding(
            status="warning", message=message, remedy=f"Upgrade `mailbox` if it is older. {_SET_UP}"
        )
    if not host.can_extend_path and not shutil.which("mailbox"):
        message = "`mailbox` is not on PATH, where its agents look for it"
        return finding(status="warning", message=message, remedy=f"Add {shim.folder()} to PATH.")
    if obstacle := host.obstacle(programs.path_of(host) or host.name):
        return finding(status="warning", message=obstacle[0], remedy=obstacle[1])
    return finding(status="ok", message=f"{', '.join(sorted(installed))} {__version__}, from {source}")


def _of_hooks(context: Context) -> Iterator[Finding]:
    warning = partial(Finding, check="hooks", status="warning")
    workspace = context.workspace
    if (recorded := trust.settings_of(workspace.path)) is not None:
        try:
            trust.refuse_links_out(workspace)
        except MailboxError as error:
            yield warning(message=error.message, remedy=error.hint)
        if recorded != context.settings.for_hooks():
            yield warning(
                message=f"they go by what {workspace.config} said before it changed",
                remedy="If the change is yours, `mailbox list` accepts it.",
            )
    elif os.path.isdir(workspace.inbox):
        yield warning(
            message=f"they do nothing in {workspace.path}, where no command has used the mailbox",
            remedy="If its .mailbox/ is yours, `mailbox list` starts them.",
        )
    yield from failures.findings()
    if log := shim.failed_install_log():
        yield warning(message=f"the plugin could not install `mailbox`; see {log}", remedy=_SET_UP)


def removals(hosts: list[Host]) -> Iterator[Removal]:
    """A marketplace from another source goes too, since its plugin would install `mailbox` again."""
    errors = []
    for host in hosts:
        try:
            run = programs.find(host) if os.path.isdir(host.config_folder()) else None
            if run and host.marketplace_source(run) is not None:
                what = f"{MARKETPLACE} and its plugins from {host.title}"
                yield Removal(what=what, remove=partial(host.remove_marketplace, run))
            if run:
                yield from host.leftovers()
        except MailboxError as error:
            errors.append(error)
        yield from host.instruction_removals()
    if errors:
        raise errors[0]
    for folder in filter(os.path.isdir, (marketplace.folder(), shim.folder(), idle.state_folder())):
        yield Removal(what=folder, remove=partial(shutil.rmtree, folder))
