"""The full run of `mailbox waker`: how each host is watched, and how it is woken."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial

from ainbox._cli import output
from ainbox._core.errors import NotFoundError, UsageError
from ainbox._core.system import processes
from ainbox._hosts import programs
from ainbox._hosts.adapters.host import Call, Host
from ainbox._hosts.hooks.run import run as run_hook
from ainbox._plugins.manager import Plugins

from . import policy
from .codex import Terminals
from .idle_period import IdlePeriod
from .ledger import Ledger
from .waker import Waker


def run(host_name: str, event: str, data: bytes) -> None:
    run_hook(host_name, event, data, _run)


def _run(host: Host, call: Call, plugins: Plugins) -> None:
    if host.name not in _MEANS or call.moment not in ("start", "stop"):
        raise UsageError(f"{host.name} is not woken from {call.event}", "Hosts run this; you need not.")
    if not call.subagent and policy.is_on():
        _MEANS[host.name](host, call, plugins)


def _by_printing(host: Host, call: Call, plugins: Plugins) -> None:
    """The plugin's script or extension has started us, and hands the line to its host."""
    starter = processes.mark(call.process or processes.caller() or os.getppid())
    spell = IdlePeriod(host.name, call, partial(processes.condition, starter))
    if notice := Waker(spell, starter, plugins, output.warn).wait():
        output.write(notice)


def _by_queueing(host: Host, call: Call, plugins: Plugins) -> None:
    """A hook has started us, and has ended."""
    run_host = programs.find(host)
    if run_host is None:
        raise NotFoundError(
            f"`{host.name}` was not found, so it cannot be woken", f"Set {programs.variable_of(host)}."
        )
    terminals = Terminals(Ledger(host.name, call.session))
    spell = IdlePeriod(host.name, call, terminals.condition)
    if notice := Waker(spell, terminals.runner, plugins, output.warn).wait():
        run_host("queue", f"--thread={call.session}", f"--message={notice}")


_MEANS: dict[str, Callable[[Host, Call, Plugins], None]] = {
    "claude": _by_printing,
    "copilot": _by_printing,
    "codex": _by_queueing,
}
