"""Taking back what was installed: first what plugins put elsewhere, and only then the program."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from .._core import caches
from .._core.errors import MailboxError, storage_error
from .._core.upkeep import Removal
from .._extend.manager import Plugins
from .asking import answers


class Outcome(NamedTuple):
    what: str
    failure: MailboxError | None = None


def uninstall(plugins: Plugins, *, dry_run: bool) -> list[Outcome]:
    """After a failure the program stays, so that the command can be repeated."""
    outcomes = [
        Outcome(str(answer.what), None if dry_run else source.attempt(answer.remove))
        if isinstance(answer, Removal)
        else Outcome(f"what the plugin {source.plugin.name!r} installed", answer)
        for source, answer in answers(plugins, "ainbox_uninstall", Removal)
    ]
    for removal in list(_own_removals()):
        if any(outcome.failure for outcome in outcomes):
            break
        try:
            if not dry_run:
                removal.remove()
            outcomes.append(Outcome(removal.what))
        except OSError as error:
            outcomes.append(Outcome(removal.what, storage_error(error)))
    return outcomes


def _own_removals() -> Iterator[Removal]:
    cache = caches.user_cache_folder()
    if os.path.isdir(cache):
        yield Removal(what=f"the caches in {cache}", remove=lambda: shutil.rmtree(cache, ignore_errors=True))
