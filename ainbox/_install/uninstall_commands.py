"""`uninstall`: first what plugins put elsewhere is taken back, and only then the program."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import click

from ainbox._cli.invocation import Invocation
from ainbox._core.config import paths
from ainbox._core.errors import MailboxError, storage_error
from ainbox._core.system import bundle, caches, extras, installation, machine
from ainbox._core.system.text import inert_line
from ainbox._plugins.checks import Removal
from ainbox._plugins.manager import Plugins

from . import entry, installer, launcher
from .generations import Generations
from .plugin_calls import answers


@click.command()
@click.option(
    "--project", is_flag=True, help="Only take back the lines and files that `init` put in this project."
)
@click.option("--dry-run", is_flag=True, help="Only say what would be removed.")
@click.pass_context
def uninstall(ctx: click.Context, project: bool, dry_run: bool) -> None:
    """Take back what was installed: in agent hosts, then plugins, caches and the program itself.

    Mail, settings and keys stay. So do the files in your projects, without --project.
    """
    invocation: Invocation = ctx.obj
    outcomes = (_remove_from_project if project else _remove_all)(invocation._plugins, dry_run=dry_run)
    removed = [outcome.what for outcome in outcomes if not outcome.failure]
    failures = [(what, failure) for what, failure in outcomes if failure]
    last_step = None if failures or project else _removal_command()
    lines = [
        *(f"{'Would remove' if dry_run else 'Removed'} {what}" for what in removed),
        *(f"Cannot remove {what}: {failure}" for what, failure in failures),
        "The program stays; repeat this once that is mended." if failures else "Mail and settings stay.",
        *([f"To remove the program itself, run: {last_step}"] if last_step else []),
    ]
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {
            "dry_run": dry_run,
            "removed": removed,
            "failed": [{"what": what, "message": e.message, "hint": e.hint} for what, e in failures],
            "next": last_step,
        },
    )
    ctx.exit(1 if failures else 0)


def _removal_command() -> str | None:
    if entry.running_tree:
        return None
    if installation.zipapp_command:
        return extras.shell_line(["del" if os.name == "nt" else "rm", installation.zipapp_command[-1]])
    if (installer := extras.installer()) in ("pipx", "uv tool"):
        return f"{installer} uninstall ainbox"
    return extras.package_line("uninstall", ["ainbox"])


class Outcome(NamedTuple):
    what: str
    failure: MailboxError | None = None


def _remove_for_plugins(plugins: Plugins, hook: str, *, dry_run: bool, **arguments: object) -> list[Outcome]:
    return [
        Outcome(str(answer.what), None if dry_run else source.attempt(answer.remove))
        if isinstance(answer, Removal)
        else Outcome(f"what the plugin {source.plugin.name!r} installed", answer)
        for source, answer in answers(plugins, hook, Removal, **arguments)
    ]


def _remove_from_project(plugins: Plugins, *, dry_run: bool) -> list[Outcome]:
    """From the current folder, where `init` works, or else from its workspace."""
    remove = partial(_remove_for_plugins, plugins, "ainbox_project_removals", dry_run=dry_run)
    folder = paths.current_folder()
    return remove(folder=folder) or remove(folder=paths.find_workspace(folder))


def _remove_all(plugins: Plugins, *, dry_run: bool) -> list[Outcome]:
    """After a failure the program stays, so that the command can be repeated."""
    outcomes = _remove_for_plugins(plugins, "ainbox_uninstall", dry_run=dry_run)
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
    if os.path.isdir(state := os.path.dirname(machine.id_path())):
        what = f"the machine's id and any teammates' logs in {state}"
        yield Removal(what=what, remove=partial(shutil.rmtree, state))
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
