"""Each host's part in `init -g`: its instruction file, our marketplace and its plugins."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace

from ainbox._core.config import paths
from ainbox._core.errors import MailboxError, typed_errors
from ainbox._core.system import files, locks
from ainbox._hosts.adapters.host import MARKETPLACE, Host, Run
from ainbox._plugins.checks import Finding, fault

from . import marketplace, programs, shim

# Two hosts' instruction files may be links to one, so they are edited in turn.
_INSTRUCTING = threading.Lock()


def for_each(
    hosts: list[Host], step: Callable[[Host], Finding], check: Callable[[Host], str] = lambda host: host.title
) -> list[Finding]:
    """Side by side, since hosts are slow to start. One that fails keeps no other from its turn."""

    def attempt(host: Host) -> Finding:
        try:
            with typed_errors():
                return step(host)
        except MailboxError as error:
            return fault(check(host), error)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(attempt, hosts))


def set_up(hosts: list[Host], *, dry_run: bool) -> Iterator[Finding]:
    wanted = marketplace.carried(hosts)
    if dry_run:
        yield from for_each(hosts, _dry_run)
        return
    with holding_lock():
        marketplace.mirror(wanted, marketplace.folder())
        shim.point_at_this_program()
        yield from for_each(hosts, _set_up)


def holding_lock(*, dry_run: bool = False) -> AbstractContextManager[None]:
    path = os.path.join(paths.global_folder(), "state", "locks", "hosts.lock")
    return nullcontext() if dry_run else locks.locked(path, patience=300)


def is_in_use(host: Host) -> bool:
    with suppress(MailboxError):  # `set_up` reports a variable that names no program.
        return _is_instructed(host, programs.find(host))
    return False


def is_our_copy(source: str) -> bool:
    return os.path.realpath(source) == os.path.realpath(marketplace.folder())


def _is_instructed(host: Host, run: Run | None) -> bool:
    return bool(run) or host.is_always_instructed or os.path.isdir(host.config_folder())


def _set_up(host: Host) -> Finding:
    run, left_to_user = programs.find(host), ""
    if _is_instructed(host, run):
        with files.staged(host.config_folder(), b"", durable=False):
            pass  # A host may report success though it could not save its settings.
        with _INSTRUCTING:
            left_to_user = host.instruct()
    finding = _install_plugins(host, run) if run else _not_found(host)
    if left_to_user:
        return replace(finding, status="warning", remedy=f"{left_to_user} {finding.remedy}".rstrip())
    return finding


def _install_plugins(host: Host, run: Run) -> Finding:
    source = host.marketplace_source(run)
    is_update = source is not None and is_our_copy(source)
    before = host.installed(run) if is_update else {}
    if is_update:
        host.update_marketplace(run)
    else:
        if source is not None:
            host.remove_marketplace(run)
        host.add_marketplace(run, marketplace.folder())
    off = {plugin for plugin, one in before.items() if host.does_update_enable and not one.enabled}
    for plugin in host.plugins:
        if plugin not in off:
            (host.update if plugin in before else host.install)(run, plugin)
    after = host.installed(run)
    if missing := [plugin for plugin in host.plugins if plugin not in after]:
        raise MailboxError(f"{', '.join(missing)} did not install", f"See what `{host.name}` lists.")
    states = [
        f"{plugin} {'left' if plugin in off else 'updated' if plugin in before else 'installed'}"
        + ("" if after[plugin].enabled else " (disabled)")
        for plugin in host.plugins
    ]
    message = f"marketplace {'updated' if is_update else 'added'}; {', '.join(states)}"
    if source is not None and not is_update:
        message += f"; replaced the {MARKETPLACE} from {source}"
    return Finding(check=host.title, status="ok", message=message, remedy=host.after_setup)


def _dry_run(host: Host) -> Finding:
    """A host writes its own files whenever it runs, so one that has none yet is not started."""
    run = programs.find(host)
    steps = []
    if run:
        source = host.marketplace_source(run) if os.path.isdir(host.config_folder()) else None
        if source is None:
            steps.append("add the marketplace")
        elif is_our_copy(source):
            steps.append("update the marketplace")
        else:
            steps.append(f"replace the {MARKETPLACE} from {source}")
        steps.append(f"install or update {', '.join(host.plugins)}")
    if _is_instructed(host, run):
        steps.append(host.instruction_step())
    parts = [*([] if run else ["not found"]), *map("would {}".format, steps)]
    return Finding(check=host.title, status="ok", message="; ".join(parts))


def _not_found(host: Host) -> Finding:
    remedy = f"If you use it, set {programs.variable_of(host)} to its program and run this again."
    return Finding(check=host.title, status="warning", message="not found", remedy=remedy)
