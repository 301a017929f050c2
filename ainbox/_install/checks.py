"""The checks that belong to no feature: of the program, the mailbox and the records."""

from __future__ import annotations

import glob
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from ainbox._core.config import kept, paths, settings
from ainbox._core.config.setting_type import Setting
from ainbox._core.context import Context
from ainbox._core.errors import MailboxError, typed_errors
from ainbox._core.exchange import liveness
from ainbox._core.exchange.interface import Record
from ainbox._core.message import storage
from ainbox._core.system import caches, extras, files, installation
from ainbox._core.system.text import clip, without_credentials
from ainbox._plugins.checks import Finding, fault
from ainbox._version import __version__

from . import entry, launcher, plugin_sets, tree

_DAMAGED_FILES_SHOWN = 10
_MOST_SHOWN = 20


def of_program() -> Iterator[Finding]:
    about = f"mailbox {__version__} on Python {platform.python_version()}"
    if entry.running_tree:
        yield from _of_launcher(about, installation.zipapp_command[0])
    else:
        kind = "a zipapp" if installation.zipapp_command else f"installed by {extras.installer()}"
        yield Finding(check="install", status="ok", message=f"{about}, {kind}")
        if not shutil.which("mailbox"):
            remedy = "Run the installer, or activate the environment that holds it."
            yield Finding(check="path", status="warning", message="agents find no `mailbox`", remedy=remedy)
    if installation.zipapp_command:
        yield from _of_plugin_set()


def _of_launcher(about: str, path: str) -> Iterator[Finding]:
    try:
        damaged = tree.damaged_files(entry.running_tree)
    except MailboxError as error:
        yield fault("install", error)
    else:
        yield (
            _damaged_program(damaged)
            if damaged
            else Finding(check="install", status="ok", message=f"{about}, at {path}")
        )
    if os.path.exists(path) and (problem := launcher.path_problem(path)):
        remedy = f"Run this, and open a new terminal: {launcher.path_command(path)}"
        yield Finding(check="path", status="warning", message=problem, remedy=remedy)


def _damaged_program(damaged: list[str]) -> Finding:
    more = f" and {len(damaged) - 1} more" if damaged[1:] else ""
    return Finding(
        check="install",
        status="fault",
        message=f"changed or missing: {os.path.join(entry.running_tree, damaged[0])}{more}",
        remedy="Restore the files.",
        fix=partial(tree.repair, entry.running_tree),
    )


def _of_plugin_set() -> Iterator[Finding]:
    try:
        chosen = plugin_sets.PluginSet()
    except MailboxError as error:
        yield fault("plugins", error)
        return
    if cause := chosen.staleness():
        yield Finding(
            check="plugins",
            status="fault",
            message=f"the packages for {', '.join([*chosen.extras, *chosen.plugins])} {cause}",
            remedy="Install them again.",
            fix=plugin_sets.rebuild,
        )
    elif chosen.extras:
        yield Finding(check="extras", status="ok", message=", ".join(chosen.extras))


def of_mailbox(context: Context, table: Collection[Setting[Any]]) -> Iterator[Finding]:
    checks: dict[str, Callable[[Context], Iterator[Finding]]] = {
        "settings": partial(_settings, table),
        "workspace": _workspace,
        "exchange": _exchange,
        "cache": _cache,
    }
    for name, check in checks.items():
        try:
            with typed_errors():
                yield from check(context)
        except MailboxError as error:
            yield fault(name, error)


def _settings(table: Collection[Setting[Any]], context: Context) -> Iterator[Finding]:
    current = context.settings
    for path in dict.fromkeys((context.workspace.config, paths.global_config())):
        for setting in table:
            if path in current.files_of(setting):
                current.in_file(path, setting)
        for key, meant in current.misspelt_keys(path, table):
            message = f"{path} sets {clip(key)!r}, which nothing reads"
            yield Finding(
                check="settings", status="warning", message=message, remedy=f"Rename it to {meant}."
            )
    yield Finding(
        check="settings",
        status="ok",
        message=f"the name is {current.agent.value}, from {current.agent.source}",
    )


def _workspace(context: Context) -> Iterator[Finding]:
    workspace = context.workspace
    if loss := kept.loss(workspace.path):
        yield Finding(
            check="workspace", status="warning", message=loss, remedy="Run `mailbox init --private`."
        )
    if not os.path.lexists(workspace.mailbox) or paths.is_home(workspace.path):
        message = f"none in {workspace.path}; `mailbox init` makes one"
        yield Finding(check="workspace", status="ok", message=message)
        return
    problems = list(_folders(context))
    if all(problem.status != "fault" for problem in problems):
        problems += [*_unsent(context), *_damaged_mail(workspace.inbox, workspace.outbox)]
    yield from problems or [Finding(check="workspace", status="ok", message=workspace.mailbox)]


def _folders(context: Context) -> Iterator[Finding]:
    mailbox = context.workspace.mailbox
    present = os.listdir(mailbox)
    if missing := [name for name in (*paths.MAIL_FOLDERS, ".gitignore") if name not in present]:
        yield Finding(
            check="workspace",
            status="warning",
            message=f"{mailbox} lacks {', '.join(missing)}",
            remedy="Run `mailbox init`.",
            fix=context.workspace.create,
        )
    for name in ("", *paths.MAIL_FOLDERS, "state"):
        path = os.path.join(mailbox, name)
        if os.path.lexists(path) and not _can_write_in(path):
            yield _unwritable("workspace", path)


def _unsent(context: Context) -> Iterator[Finding]:
    queued = sum(map(storage.is_message_name, files.list_folder(context.workspace.outbox)))
    if queued:
        message = f"{queued} in {context.workspace.outbox} not sent yet"
        yield Finding(check="workspace", status="warning", message=message, remedy="Run `mailbox sync`.")


def _damaged_mail(*folders: str) -> Iterator[Finding]:
    causes: dict[str, str] = {}
    for folder in folders:
        for name in sorted(filter(storage.is_message_name, files.list_folder(folder))):
            storage.load(os.path.join(folder, name), causes.__setitem__, header_only=True)
    messages = [f"{path} is passed over: {cause}" for path, cause in causes.items()]
    if (more := len(messages) - _DAMAGED_FILES_SHOWN) > 1:
        messages[-more:] = [f"{more} more files are passed over"]
    for message in messages:
        yield Finding(
            check="workspace", status="warning", message=message, remedy="Mend the file, or move it away."
        )


def _exchange(context: Context) -> Iterator[Finding]:
    root = context.settings.shared_root
    if settings.is_url(root.value) or os.path.isdir(os.path.join(root.value, "shared")):
        yield from _unshared_paths(root.value)
        context.exchange.check_writable()
    elif not _can_write_in(existing := paths.nearest_existing(root.value)):
        yield _unwritable("exchange", existing)
        return
    elif existing != root.value and root.source != "default":
        yield Finding(
            check="exchange",
            status="warning",
            message=f"{root.value}, from {root.source}, does not exist",
            remedy="Check the path, and that its disk is mounted. The first message creates it.",
        )
        return
    yield Finding(
        check="exchange", status="ok", message=f"{without_credentials(root.value)}, from {root.source}"
    )


def _unshared_paths(root: str) -> Iterator[Finding]:
    """In a root that a group shares, a killed process or a copy may have left a folder or lock private."""
    is_a_teams = os.path.basename(os.path.dirname(root)) == files.TEAMS
    base = os.path.dirname(os.path.dirname(root)) if is_a_teams else root
    if sys.platform == "win32" or not (files.sharing_of(root) or files.sharing_of(base)):
        return
    patterns = ("", "shared/", "shared/*/", "shared/*/*/", "shared/locks/*")
    for path in (path for one in patterns for path in glob.glob(os.path.join(glob.escape(root), one))):
        if os.stat(path).st_mode & 0o060 != 0o060:
            yield Finding(
                check="exchange",
                status="warning",
                message=f"the other users of {base} cannot write to {path}",
                remedy=f"If they should, have its owner run `chmod -R g+rwX {shlex.quote(root)}`.",
            )
            return


def _cache(context: Context) -> Iterator[Finding]:
    folder = caches.user_cache_folder()
    if not _can_write_in(paths.nearest_existing(folder)):
        yield Finding(
            check="cache",
            status="warning",
            message=f"{folder} cannot be written, so commands are slower",
            remedy="Check its owner and permissions, and any sandbox.",
        )


def _can_write_in(folder: str) -> bool:
    """It tries a write, because a sandbox may refuse what the folder's mode allows."""
    try:
        with files.staged(folder, b"", durable=False):
            return True
    except OSError:
        return False


def _unwritable(check: str, path: str) -> Finding:
    if not os.path.isdir(path):
        return Finding(check=check, status="fault", message=f"{path} is not a folder", remedy="Move it away.")
    remedy = "Check its owner and permissions, and any sandbox."
    return Finding(check=check, status="fault", message=f"{path} cannot be written", remedy=remedy)


def of_records(context: Context, reported: list[Finding]) -> Iterator[Finding]:
    """Leaves out the records that `reported` names, since their own feature knows the better remedy."""
    damaged: list[str] = []
    try:
        for collection in context.exchange.collections():
            try:
                records = context.exchange.records(collection)
            except MailboxError as error:
                yield fault("records", error)
            else:
                damaged += [record.place for record in records if _is_damaged(collection, record)]
    except MailboxError as error:
        yield fault("records", error)
    unreported = [place for place in damaged if not any(place in finding.message for finding in reported)]
    for place in unreported[:_MOST_SHOWN]:
        yield Finding(
            check="records",
            status="warning",
            message=f"{place} is damaged or unreadable",
            remedy="Remove it on the server."
            if settings.is_url(place)
            else "Check its permissions; then mend the file, or move it away.",
        )
    if (more := len(unreported) - _MOST_SHOWN) > 0:
        message = f"{more} more are damaged or unreadable"
        yield Finding(check="records", status="warning", message=message, remedy="Mend those above first.")


def _is_damaged(collection: str, record: Record) -> bool:
    if record.value is None:
        return True
    places = record.value.get("places", []) if collection == liveness.COLLECTION else []
    return bool(places != [] and places != liveness.to_value(liveness.parse(record.value)).get("places"))
