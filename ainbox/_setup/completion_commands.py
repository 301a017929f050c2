"""`completion`."""

from __future__ import annotations

import re

import click
from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete

from ainbox._cli.main import COMPLETION_VARIABLE


class _Bash(ShellComplete):
    """Click's script, made fit for the bash 3.2 of macOS, which has neither `-o nosort` nor `compopt`."""

    source_template = re.sub(
        r"compopt .*", r"\g<0> 2>/dev/null", BashComplete.source_template.replace("-o nosort", "-o default")
    )


class _Zsh(ZshComplete):
    """A new Mac's zsh has not run `compinit`. With -i, that does not ask about Homebrew's folders."""

    source_template = ZshComplete.source_template.replace(
        "    compdef ",
        "    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }\n    compdef ",
    )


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
    kinds = {"bash": _Bash, "zsh": _Zsh, "fish": FishComplete}
    script = kinds[shell](ctx.find_root().command, {}, "mailbox", COMPLETION_VARIABLE).source()
    ctx.obj.show(script, {"script": script})
