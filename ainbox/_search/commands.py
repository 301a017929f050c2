"""`search`."""

from __future__ import annotations

import re
from typing import Any

import click

from ainbox._api import context_of
from ainbox._cli import completion
from ainbox._cli.invocation import Invocation
from ainbox._cli.progress import showing_progress
from ainbox._core.system import clock
from ainbox._core.system.text import clip, inert_line

from . import api

_SHOWN_LENGTH = 200


class _QueryCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click would find the option -h in a word such as -Wshadow; a space before it prevents that."""
        valued = {
            flag for option in self.params if not getattr(option, "is_flag", True) for flag in option.opts
        }
        masked = [
            f" {word}" if re.match("-[^-].", word) and before not in valued else word
            for before, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, masked)


@click.command(cls=_QueryCommand, context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="QUERY")
@completion.agent_option("--from", "sender", help="Only from this agent.")
@completion.agent_option("--to", help="Only to this agent.")
@click.option("--since", metavar="WHEN", help="Not before a time (ISO 8601), or this long ago (2d).")
@click.option("--until", metavar="WHEN", help="Not after it.")
@click.option(
    "--folder",
    "folders",
    multiple=True,
    type=click.Choice(api.FOLDERS, case_sensitive=False),
    help="Only here. Repeatable.",
)
@click.option("--correlation-id", metavar="THREAD", help="Only in this thread.")
@click.option("--limit", type=int, default=10, metavar="N", help="How many to show (default 10).")
@click.option("--refresh", is_flag=True, help="First compare every file with the index.")
@click.pass_obj
def search(invocation: Invocation, /, words: tuple[str, ...], **options: Any) -> None:
    """Find your mail, drafts, tasks and run messages that hold all of the words, the best match first.

    "Quotes" make a phrase, and word* matches any ending. With no words, the newest are listed.
    Nothing is marked as read.
    """
    query = " ".join(words).strip()
    with showing_progress(context_of(invocation.mailbox), also_in_logs=True):
        hits = api.search(invocation.mailbox, query, pull=True, **options)
    nothing = inert_line(f"No matches for {clip(query)!r}") if query else "No matches"
    invocation.show("\n".join(map(_lines, hits)) or nothing, [_json(hit) for hit in hits])


def _lines(hit: api.Hit) -> str:
    found = hit.document
    route = clip(f"{found.sender} -> {found.recipient}" if found.recipient else found.sender, _SHOWN_LENGTH)
    where = ",".join(filter(None, [hit.folder, found.signature, "encrypted" * found.encrypted]))
    heading = f"{found.id}  {clock.format_time(found.at)}  {where}  {route}: "
    heading += clip(found.subject, _SHOWN_LENGTH)
    return inert_line(heading) + (f"\n    {inert_line(hit.snippet)}" if hit.snippet else "")


def _json(hit: api.Hit) -> dict[str, object]:
    found = hit.document
    return {
        "id": found.id,
        "from": found.sender,
        "to": found.recipient or None,
        "subject": found.subject,
        "sent_at": clock.format_time(found.at),
        "correlation_id": found.correlation_id or None,
        "folder": hit.folder,
        "path": found.place,
        "snippet": hit.snippet,
        **({"run": found.run} if found.run else {}),
        **({"signature": found.signature} if found.signature else {}),
        **({"encrypted": True} if found.encrypted else {}),
    }
