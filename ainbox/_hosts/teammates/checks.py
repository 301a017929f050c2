"""Teammates in `doctor` and `uninstall`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import partial

from ainbox._hosts.adapters.host import known_hosts
from ainbox._plugins.checks import Finding, Removal
from ainbox._plugins.manager import Plugins

from . import records, settings, stop


def findings(plugins: Plugins) -> Iterator[Finding]:
    finding, found = partial(Finding, check="teammates"), records.listed()
    if settings.get(settings.TEAMMATES):
        running = sum(one.state in records.RUNNING for one in found)
        given = {host.name: settings.get(settings.arguments_of(host.name)) for host in known_hosts(plugins)}
        extras = "".join(f"; {name} gets {shlex.join(words)}" for name, words in given.items() if words)
        yield finding(status="ok", message=f"{running} of at most {settings.get(settings.LIMIT)} run{extras}")
    for one in found:
        if one.state in records.NEEDING_PERSON:
            remedy = f"{one.next_step} `{one.command('stop')}` frees its tasks and files."
            yield finding(status="warning", message=f"{one.name}: {one.why}", remedy=remedy)


def removals() -> Iterator[Removal]:
    for one in records.stored():
        plugins = Plugins(lambda warning: None)  # The command's own plugins have warned already.
        yield Removal(
            what=f"the teammate {one.name}, but not its work in {one.folder}",
            remove=partial(stop.stop, one, plugins, lambda warning: None, remove=False),
        )
