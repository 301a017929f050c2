"""Taking back what was installed: first what plugins put elsewhere, and only then the program."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ainbox._core.errors import MailboxError, storage_error
from ainbox._core.system import bundle, caches, installation
from ainbox._plugins.checks import Removal
from ainbox._plugins.manager import Plugins

from . import entry, installer, launcher
from .asking import answers
from .generations import Generations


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
    if installation.zipapp_command and os.path.isdir(plugins := entry.plugins_folder()):
        yield Removal(what=f"the plugins in {plugins}", remove=partial(_remove_generations, plugins))
    if entry.running_tree:
        yield from _of_launcher(installation.zipapp_command[0], os.path.dirname(entry.running_tree))
    elif installation.zipapp_command and os.path.isdir(bundle.FOLDER):
        by_shiv = os.path.dirname(bundle.FOLDER)
        yield Removal(what=f"the unpacked zipapp in {by_shiv}", remove=partial(shutil.rmtree, by_shiv))


def _of_launcher(path: str, trees: str) -> Iterator[Removal]:
    if launcher.read(path):
        former = installer.programs_set_aside(path)[-1:]

        def remove() -> None:
            launcher.remove(path)
            for program in former:
                os.rename(program, path)

        yield Removal(
            what=path + (", and put back the program that it replaced" if former else ""), remove=remove
        )
    yield Removal(what=f"the program in {trees}", remove=partial(_remove_generations, trees))


def _remove_generations(folder: str) -> None:
    Generations(folder).remove_all()
    data = installation.user_data_folder()
    for emptied in (installer.programs_folder(), data):
        with suppress(OSError):
            os.rmdir(emptied)
