"""Giving a project another exchange, and taking its agents and their waiting mail along."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ainbox._api import Mailbox, context_of
from ainbox._core.config import kept, paths, trust
from ainbox._core.config.identity import Identity
from ainbox._core.config.settings import ENCRYPT, SHARED_ROOT, HookSettings, Settings, store
from ainbox._core.context import Context
from ainbox._core.errors import ConflictError, MailboxError
from ainbox._core.exchange import presence, receipts
from ainbox._core.exchange.liveness import Place
from ainbox._core.exchange.records import entries
from ainbox._core.mail.inbox import Inbox
from ainbox._core.mail.sync import pull
from ainbox._core.mail.workspace import Workspace
from ainbox._core.system import files, state_files

_ROOT = SHARED_ROOT.name


def _root_of(workspace: str) -> str | None:
    """What the project's files choose, even if a variable overrides it."""
    return Settings(workspace).of_workspace().get(_ROOT)


def set_team(workspace: str, root: str, *, private: bool) -> None:
    """Set it where other worktrees take it from, and wherever the former one would still come first."""
    identity, former = Identity(workspace), _root_of(workspace)
    is_top = paths.work_tree_top(workspace) == workspace
    sources = identity.counterparts if is_top else paths.counterparts(workspace)[:1]
    chain = [*reversed(sources), workspace]
    for folder in chain if private else ():
        _refuse_if_committed(folder, root)
    others = [
        other
        for other in trust.used_workspaces(identity)
        if other not in chain
        and (is_top or chain[0] in paths.counterparts(other))
        and (trust.settings_of(other) or {}).get(_ROOT) == former
    ]
    for folder in chain:
        if folder == chain[0] or _root_of(folder) != _root_of(chain[0]):
            _set_root(folder, root, may_show_in_git=not private)
    for folder in sorted(others, key=lambda other: len(Identity(other).counterparts)):
        with suppress(MailboxError):  # `moving_agents` names a workspace that stays behind.
            if _root_of(folder) == former:
                trust.refuse_links_out(Workspace(folder))
                _set_root(folder, root, may_show_in_git=False)


def inherit(folder: str) -> None:
    """A new workspace in a subfolder starts with the exchange and `encrypt` of the one around it."""
    if paths.work_tree_top(folder) is None or (around := paths.find_workspace(folder)) == folder:
        return
    workspace, root = Workspace(folder), _root_of(around)
    if root and not _root_of(folder):
        _set_root(folder, root, may_show_in_git=False)
    if Settings(around).encrypt and not Settings(folder).encrypt:
        workspace.create()
        store(workspace.config, ENCRYPT, True)


def _refuse_if_committed(folder: str, root: str) -> None:
    settings = Settings(folder)
    own = settings.in_file(settings.local_config, SHARED_ROOT)
    if own and own.value != root and _is_committed(settings.local_config):
        raise ConflictError(
            f"{settings.local_config} is in git and chooses the exchange, so a change would show there",
            "Leave out --private to change that file.",
        )


def _is_committed(path: str) -> bool:
    if not (os.path.exists(path) and (top := paths.work_tree_top(path))):
        return False
    with suppress(FileNotFoundError):  # Without git, there is no `git status` either.
        asking = ["git", "-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "--", path]
        return subprocess.run(asking, cwd=top, capture_output=True, check=False).returncode == 0
    return False


def _set_root(folder: str, root: str, *, may_show_in_git: bool) -> None:
    workspace = Workspace(folder)
    is_new = not os.path.lexists(workspace.mailbox) and paths.work_tree_top(folder) == folder
    Settings(folder).keep()
    if may_show_in_git or not _is_committed(workspace.config):
        workspace.create()
        store(workspace.config, SHARED_ROOT, root)
    with suppress(OSError):  # In a sandbox, the next hook makes the copy.
        kept.update(folder, {_ROOT: root})
        if (
            is_new and trust.settings_of(folder) is None
        ):  # Or hooks would take it for one that a clone brought.
            trust.remember(Identity(folder), Settings(folder).for_hooks())


@contextmanager
def moving_agents(mailbox: Mailbox) -> Iterator[None]:
    """Change settings in the block. Each workspace of the project that gets the new exchange then moves."""
    context = context_of(mailbox)
    former = {}
    with context.ignoring_errors():  # A setting may be what the user is mending.
        former[mailbox.workspace] = _exchange_of(mailbox.workspace, None)
    others = [one for one in _workspaces_of(context.identity) if one != mailbox.workspace]
    for other in others:
        with context.ignoring_errors():
            former[other] = _exchange_of(other, trust.settings_of(other))
    yield
    with context.warn_on_error("The project's agents were not moved"):
        new, chosen = _exchange_of(mailbox.workspace, None), _root_of(mailbox.workspace)
        moved = [mailbox.workspace] if mailbox.workspace in former else []
        for other in filter(former.__contains__, others):
            with context.warn_on_error(f"{other} stays behind"):
                if _root_of(other) == chosen:
                    trust.accept_root(other, chosen)
                    moved.append(other)
        _move_all(mailbox, {workspace: former[workspace] for workspace in moved}, new)


def _move_all(mailbox: Mailbox, former: dict[str, str], new: str) -> None:
    """Each move is noted until it is done, so that a repeat finishes one that failed or was killed."""
    context = context_of(mailbox)
    path = os.path.join(context.identity.project_state, "moves.json")
    noted = entries(state_files.load(path).get("due"), workspace=str, exchange=str)
    due = {(one["workspace"], one["exchange"]) for one in noted} | set(former.items())
    due -= {(workspace, new) for workspace in former}

    def note() -> None:
        with suppress(OSError):
            if due:
                state_files.save(
                    path, {"due": [{"workspace": one, "exchange": at} for one, at in sorted(due)]}
                )
            else:
                files.remove(path)

    note()
    for old in sorted({exchange for workspace, exchange in due if workspace in former}):
        workspaces = [workspace for workspace in former if (workspace, old) in due]
        with context.warn_on_error(
            f"Repeat this command to fetch the mail and ballots that are still in {old}"
        ):
            _move(mailbox, workspaces, old, new)
            due -= {(workspace, old) for workspace in workspaces}
    note()


def _workspaces_of(identity: Identity) -> list[str]:
    """Also the worktrees that nobody has used yet, since mail may wait for them."""
    tops = paths.linked_worktrees(os.path.dirname(identity.project_state))
    unused = [folder for folder in (*identity.counterparts, *tops) if paths.work_tree_top(folder) == folder]
    return list(dict.fromkeys([*trust.used_workspaces(identity), *unused]))


def _exchange_of(workspace: str, recorded: dict[str, str] | None) -> str:
    from_hook = None if recorded is None else HookSettings(recorded, None)
    return Settings(workspace, from_hook=from_hook).shared_root.value


def _move(mailbox: Mailbox, workspaces: list[str], old: str, new: str) -> None:
    """Mail is pulled before any agent leaves, since their presence tells whose it is."""

    def opened(workspace: str, name: str | None, exchange: str) -> Mailbox:
        warn, plugins = context_of(mailbox).warn, mailbox._plugins
        return Mailbox(workspace, name, shared=exchange, on_warning=warn, _plugins=plugins)

    at_old, at_new = opened(mailbox.workspace, None, old), opened(mailbox.workspace, None, new)
    source, target = context_of(at_old), context_of(at_new)
    identities, known = list(map(Identity, workspaces)), presence.of_all(source)

    def is_moving(place: Place) -> bool:
        is_of_project = place.project_id == source.identity.project_id
        return any(map(place.is_of, identities)) or (is_of_project and place.is_removed and takes_all)

    takes_all = any(identity.is_main_checkout for identity in identities) or len(identities) > 1
    agents = {name for name, one in known.items() if any(map(is_moving, one.places))}
    if agents:
        mailbox._plugins.tell("ainbox_project_moves", source=at_old, target=at_new, agents=agents)
    unclaimed = {name for name, one in known.items() if one.places and all(map(is_moving, one.places))}
    for identity in identities:
        workspace = identity.workspace
        names = {name for name, one in known.items() if any(place.is_of(identity) for place in one.places)}
        if (default := opened(workspace, None, old).agent) not in known:
            unclaimed.add(default)
        for name in sorted(names):
            if workspace != mailbox.workspace:
                trust.refuse_links_out(Workspace(workspace))
            pull(context := context_of(opened(workspace, name, old)))
            Inbox(context).expire()  # It also notes what is unread, for `status`.
            unclaimed.discard(name)
            with source.warn_on_error(f"{name!r} has no key in the new exchange"):
                context_of(opened(workspace, name, new)).tell_plugins("ainbox_agent_moved")
    for name in unclaimed:
        _forward(source, target, name)
    for name, one in known.items():  # So that mail which vanishes unread can still be sent again.
        places = list(filter(is_moving, one.places))
        for entry in reversed(list(receipts.unread(source.exchange, name))) if places else ():
            if any(place.has_pulled(entry) for place in places):
                receipts.append(target.exchange, name, entry)
    presence.move(source, target, is_moving)


def _forward(source: Context, target: Context, name: str) -> None:
    """For an agent with no workspace to pull into: its worktree is unused, or gone."""
    for claiming in source.exchange.claims(name):
        with claiming as claim:
            refused = target.exchange.adopt([parcel.message for parcel in claim.parcels])
            for parcel in claim.parcels:
                if parcel.message not in refused:
                    claim.acknowledge(parcel)
