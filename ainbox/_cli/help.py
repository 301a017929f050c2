"""`help`, for the ordinary commands and for any other set."""

from __future__ import annotations

import click

from ainbox._core.errors import UsageError

from .options import show_help


@click.command()
@click.argument("names", nargs=-1, metavar="[COMMAND]")
@click.pass_context
def explain(ctx: click.Context, names: tuple[str, ...]) -> None:
    """Explain a command, or list them all."""
    ctx = ctx.find_root()
    for name in names:
        group = ctx.command
        command = group.get_command(ctx, name) if isinstance(group, click.Group) else None
        if command is None:
            raise UsageError(f"`{ctx.command_path}` has no command {name!r}", "See `mailbox help`.")
        ctx = click.Context(command, parent=ctx, info_name=name)
    show_help(ctx)
