"""`completion`."""

from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from ainbox._cli.main import COMPLETION_VARIABLE


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, names and ids.

    \b
    bash:  mailbox completion bash >> ~/.bashrc
    zsh:   mailbox completion zsh >> ~/.zshrc
    fish:  mailbox completion fish > ~/.config/fish/completions/mailbox.fish
    """
    kinds = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}
    script = kinds[shell](ctx.find_root().command, {}, "mailbox", COMPLETION_VARIABLE).source()
    ctx.obj.show(script, {"script": script})
