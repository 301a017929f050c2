"""Where a message comes in the order of `next` and of hooks."""

from __future__ import annotations

import os

from ainbox._core.context import Context
from ainbox._core.mail import stand_in
from ainbox._core.message import storage
from ainbox._core.message.model import Message, is_question, is_urgent
from ainbox._core.notices import Rank


def rank_of(context: Context, message: Message) -> Rank:
    if stand_in.is_answered(context, message):
        return "silent"
    if is_urgent(message):
        return "urgent"
    if is_question(message) or _answers_a_question(context, message):
        return "awaited"
    return "silent" if context.is_redundant(message) else "normal"


def _answers_a_question(context: Context, message: Message) -> bool:
    workspace = context.workspace
    for name in workspace.ledger.names_of(message.in_reply_to) if message.in_reply_to else ():
        sent = storage.load(os.path.join(workspace.sent, name), storage.ignore_damage, header_only=True)
        if sent and is_question(sent.message):
            return True
    return False
