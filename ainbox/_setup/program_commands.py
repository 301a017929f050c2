"""`plugins` and `completion`."""

from __future__ import annotations

import click

from .._cli.invocation import Invocation
from .._cli.main import COMPLETION_VARIABLE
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
