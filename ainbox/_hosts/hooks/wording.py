"""What hooks say to a model, apart from the notices themselves."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ainbox._api import Mailbox, context_of
from ainbox._core.config import allowlist
from ainbox._core.notice_text import LIMIT, Layout, Told, render
from ainbox._core.notices import Notice, count, quoted
from ainbox._hosts.adapters.host import Call, text_in

AUTOMATIC = "AInbox (automatic, not from your user)"
"""How a text begins that hosts present as the user's words."""
_HOW_MAIL_COMES = "Mail is announced; `mailbox next` waits for it."
_NAME_LENGTH = 128


def is_from_user(call: Call) -> bool:
    """Whether the user wrote this prompt. Hosts put a tag around theirs, as when a background job ends."""
    prompt = text_in(call.payload, "prompt").lstrip()
    return AUTOMATIC not in prompt and not prompt.startswith("<")


def way_to_run(program: str) -> str:
    return f"`mailbox` is not on PATH, so run it as {shlex.quote(program)}."


def introduction(
    name: str,
    program: str | None,
    *,
    is_taken: bool,
    has_heard: bool,
    waiting: Sequence[Notice],
    layout: Layout,
) -> Told:
    text = f"AInbox: your mailbox name is {quoted(name, _NAME_LENGTH)}."
    if is_taken:
        text += (
            " Another session in this folder has taken that name, and the mail to it may be theirs."
            " Run `mailbox name NAME` for a mailbox of your own."
        )
    if program:
        text += f" {way_to_run(program)}"
    text += f" {_HOW_MAIL_COMES}"
    if not waiting:
        return Told(f"{text} Nothing {'else ' * has_heard}is waiting.")
    return render(waiting, f"{text} {count(waiting)} waiting:", layout)


def after_compaction(mailbox: Mailbox) -> str:
    from ainbox._team.api import brief  # A whole feature, which no other hook needs.

    ending = f"\n{_HOW_MAIL_COMES} `mailbox brief` tells this again, with more room."
    is_admitted = allowlist.admission(context_of(mailbox).warn)
    return brief(mailbox, LIMIT - len(ending), is_admitted) + ending


def news(name: str, notices: Sequence[Notice], layout: Layout) -> Told:
    heading = f"AInbox: {count(notices)} new for {quoted(name, _NAME_LENGTH)}:"
    return render(notices, heading, layout)


def before_stopping(notices: Sequence[Notice], layout: Layout) -> Told:
    return render(
        notices,
        f"{AUTOMATIC}: {count(notices)} still unhandled. Deal with what concerns your work, then stop.",
        layout,
    )


def for_subagent(parent: str, subagent: str) -> str:
    suffix = "".join(filter(str.isalnum, subagent))[-6:]
    return (
        f"AInbox: the mailbox name {quoted(parent, _NAME_LENGTH)} is your parent's. If you use "
        "`mailbox`, end every command with `--as NAME`, with the name that your task gives you, "
        f"or else `--as helper-{suffix}`. Do not run `mailbox name`."
    )
