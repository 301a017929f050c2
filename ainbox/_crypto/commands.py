"""`keys`."""

from __future__ import annotations

import os

import click

from ainbox._api import context_of
from ainbox._cli import completion
from ainbox._cli.invocation import Invocation
from ainbox._core.system.text import clip, inert_line

from . import keyring, private_keys
from .cards import Card

_STATES = {
    "own": "yours",
    "unpublished": "yours, but not the one in the exchange; see `mailbox keys init`",
    "pinned": "pinned",
    "new": "not used yet",
    "changed": "pinned, but the exchange has another",
    "damaged": "damaged, in the exchange or as pinned",
}


@click.group(invoke_without_command=True)
@click.pass_context
def keys(ctx: click.Context) -> None:
    """Manage the keys that sign and encrypt mail. It needs the extra `crypto`."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_keys)


@keys.command()
@click.pass_obj
def init(invocation: Invocation) -> None:
    """Make this agent's keys and publish the public ones. From then on it signs what it sends."""
    _show_own(invocation, keyring.init(context_of(invocation.mailbox)))


@keys.command()
@click.option("--revoke", is_flag=True, help="After a theft: what the old keys signed no longer verifies.")
@click.pass_obj
def rotate(invocation: Invocation, revoke: bool) -> None:
    """Replace this agent's keys. Old mail still opens; other agents must `keys trust` the new ones."""
    _show_own(invocation, keyring.rotate(context_of(invocation.mailbox), revoke=revoke))


@keys.command()
@click.argument("name", shell_complete=completion.agent_names)
@click.option("--fingerprint", metavar="TEXT", help="Only if the key has this one, which its owner gave you.")
@click.pass_obj
def trust(invocation: Invocation, name: str, fingerprint: str | None) -> None:
    """Pin the key that an agent has published, and bring back its mail that was set aside."""
    card, restored = keyring.trust(context_of(invocation.mailbox), name, fingerprint)
    name = card.stored["name"]
    brought_back = f"; {restored} set aside came back to the inbox" if restored else ""
    invocation.show(
        inert_line(f"Trusted {name}: {card.fingerprint}{brought_back}"),
        {"name": name, **_card_json(card), "restored": restored},
    )


@keys.command("list")
@click.pass_obj
def list_keys(invocation: Invocation) -> None:
    """List each agent's fingerprint, and the mail that was set aside."""
    context = context_of(invocation.mailbox)
    entries, refused = keyring.entries(context), keyring.refused_mail(context)
    width = max((len(entry.name) for entry in entries), default=0)
    lines = [_line(entry, width) for entry in entries] or ["No keys yet; `mailbox keys init` makes yours"]
    lines += [
        f"Set aside, in the name of {clip(mail.sender or '?')!r}, as {mail.cause}: {mail.path}"
        for mail in refused
    ]
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {
            "keys": [
                {
                    "name": entry.name,
                    "state": entry.state,
                    **_card_json(entry.card),
                    "published_fingerprint": entry.published and entry.published.fingerprint,
                }
                for entry in entries
            ],
            "set_aside": [{"path": mail.path, "from": mail.sender, "cause": mail.cause} for mail in refused],
        },
    )


def _line(entry: keyring.Entry, width: int) -> str:
    fingerprint = entry.card.fingerprint if entry.card else "?"
    other = f": {entry.published.fingerprint}" if entry.published and entry.state == "changed" else ""
    return f"{entry.name:{width}}  {fingerprint:35}  {_STATES[entry.state]}{other}"


def _show_own(invocation: Invocation, card: Card) -> None:
    context = context_of(invocation.mailbox)
    identity_file = os.path.join(context.keys_folder, private_keys.IDENTITIES)
    lines = [
        f"Keys of {context.agent}: {card.fingerprint}",
        f"Back up {context.keys_folder}; nothing else opens your encrypted mail.",
    ]
    invocation.show(
        "\n".join(map(inert_line, lines)),
        {"name": context.agent, **_card_json(card), "identity_file": identity_file},
    )


def _card_json(card: Card | None) -> dict[str, str | None]:
    return {
        "fingerprint": card.fingerprint if card else None,
        "age_recipient": card.age_recipient if card else None,
        "signing_key": card.signing_key if card else None,
    }
