"""`reserve`, `release` and `reservations`."""

from __future__ import annotations

import os
from functools import partial

import click

from ainbox import Invocation, UsageError
from ainbox.plugin import check_exchange, has_host_session, host_session, is_name_given, timeout_option

from . import actions, conflicts, repositories, store, wording
from .staged import Commit, committers_workspace


@click.command()
@click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
@click.option(
    "--ttl",
    default=actions.DEFAULT_TTL,
    metavar="DURATION",
    help=f"Lapse this long after you were last active (default {actions.DEFAULT_TTL}).",
)
@click.option("--reason", default="", metavar="TEXT", help="What others are told.")
@click.option("--shared", is_flag=True, help="Let others reserve the same files with --shared.")
@timeout_option("Wait this long for them to come free.", 0, also=["--wait"])
@click.pass_obj
def reserve(
    invocation: Invocation, patterns: tuple[str, ...], ttl: str, reason: str, shared: bool, timeout: float
) -> None:
    """Keep other agents off these files, in every worktree of this repository. All or none.

    A pattern is a file, a folder, or a quoted glob with *, ?, ** and {a,b}. Exits 4 if another agent
    holds one that overlaps.
    """
    mailbox, folder = invocation.mailbox, os.getcwd()
    taken = actions.reserve(mailbox, patterns, folder, ttl=ttl, reason=reason, shared=shared, wait=timeout)
    invocation.show(wording.reserved(taken), [one.json() for one in taken])


@click.command()
@click.argument("patterns", metavar="[PATTERN]...", nargs=-1)
@click.option("--force", is_flag=True, help="Also those of other agents that overlap. They are told by mail.")
@click.pass_obj
def release(invocation: Invocation, patterns: tuple[str, ...], force: bool) -> None:
    """Give up your reservations within these patterns, or all that you hold in this repository."""
    mailbox = invocation.mailbox
    released = actions.release(mailbox, patterns, os.getcwd(), force=force)
    invocation.show(wording.released(mailbox.agent, released), [one.json() for one in released])


_all_option = click.option(
    "--all", "everywhere", is_flag=True, help="In every repository that uses this exchange."
)


@click.group(invoke_without_command=True)
@_all_option
@click.pass_context
def reservations(ctx: click.Context, everywhere: bool) -> None:
    """List who holds which files in this repository."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_reservations, everywhere=everywhere)


@reservations.command("list")
@_all_option
@click.pass_context
def list_reservations(ctx: click.Context, everywhere: bool) -> None:
    """The same as with no command."""
    invocation: Invocation = ctx.obj
    everywhere = everywhere or bool(ctx.parent and ctx.parent.params["everywhere"])
    mailbox = invocation.mailbox
    held = store.held_anywhere(mailbox) if everywhere else store.held_here(mailbox)
    invocation.show(wording.listing(held, everywhere=everywhere), [one.json() for one in held])


@reservations.command()
@click.argument("typed", metavar="[PATTERN]...", nargs=-1)
@click.option("--staged", is_flag=True, help="The files that git is about to commit.")
@click.pass_obj
def check(invocation: Invocation, typed: tuple[str, ...], staged: bool) -> None:
    """Exit 4 if another agent holds one of these files. With --staged, it serves as a pre-commit hook."""
    if not typed and not staged:
        raise UsageError("There is nothing to check", "Name files, or give --staged.")
    folder = os.getcwd()
    mailbox = invocation.mailbox
    # A session that hooks know is one agent, in whichever folder it commits.
    is_session = host_session(mailbox) and not is_name_given(mailbox)
    if staged and not (is_session and has_host_session(mailbox, mailbox.agent)):
        mailbox = invocation.mailbox_in(committers_workspace(folder))
    check_exchange(mailbox)
    tree = repositories.tree_of(mailbox.workspace)
    spelled = [each for one in typed for each in repositories.spelled_out([one], folder)]
    named = [repositories.absolute(one, folder, tree) for one in spelled]
    commit = Commit(folder) if staged else None
    files = commit.files() if commit else set()
    session = None if is_name_given(mailbox) else host_session(mailbox)
    is_own = conflicts.ownership(mailbox, mailbox.agent, session)
    clashes = partial(conflicts.clashes, mailbox, is_own=is_own)
    if commit and clashes(files):
        files -= commit.brought_in()
    if found := clashes(named, wild=True) + clashes(sorted(files)):
        raise conflicts.refusal(mailbox, found)
    invocation.show("No other agent holds these files", {"checked": len(named) + len(files)})
