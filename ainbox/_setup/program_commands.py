"""`plugins`, `completion` and `help`."""

from __future__ import annotations

import click

from .._cli.invocation import Invocation
from .._cli.main import COMPLETION_VARIABLE
from .._cli.options import show_help
from .._core.errors import UsageError
from .._core.text import inert_line


@click.command()
@click.pass_obj
def plugins(invocation: Invocation) -> None:
    """List the plugins, with what each adds or why it was skipped."""
    commands = list(invocation._plugins.commands())
    described = [
        {
            "name": plugin.name,
            "package": plugin.package,
            "hooks": sorted(plugin.hooks or ()),
            "commands": [command.name for owner, command in commands if owner is plugin],
            "error": plugin.fault,
        }
        for plugin in invocation._plugins.every()
    ]
    lines = [
        f"{plugin.name} ({plugin.package or 'built in'}): "
        + (f"broken: {plugin.fault}" if plugin.fault else ", ".join(sorted(plugin.hooks or ())) or "no hooks")
        for plugin in invocation._plugins.every()
    ]
    invocation.show("\n".join(map(inert_line, lines)), described)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, names and ids.

    \b
    bash:  mailbox completion bash >> ~/.bashrc
    zsh:   mailbox completion zsh >> ~/.zshrc
    fish:  mailbox completion fish > ~/.config/fish/completions/mailbox.fish
    """
    from click import shell_completion

    kinds = {
        "bash": shell_completion.BashComplete,
        "zsh": shell_completion.ZshComplete,
        "fish": shell_completion.FishComplete,
    }
    script = kinds[shell](context.find_root().command, {}, "mailbox", COMPLETION_VARIABLE).source()
    context.obj.show(script, {"script": script})


@click.command()
@click.argument("names", nargs=-1, metavar="[COMMAND]")
@click.pass_context
def explain(context: click.Context, names: tuple[str, ...]) -> None:
    """Explain a command, or list them all."""
    context = context.find_root()
    for name in names:
        group = context.command
        command = group.get_command(context, name) if isinstance(group, click.Group) else None
        if command is None:
            raise UsageError(f"`{context.command_path}` has no command {name!r}", "See `mailbox help`.")
        context = click.Context(command, parent=context, info_name=name)
    show_help(context)
