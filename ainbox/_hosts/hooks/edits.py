"""The hook before an edit, which refuses a file that another agent has reserved."""

from __future__ import annotations

import os

from ainbox._api import Mailbox, context_of
from ainbox._core.config import allowlist
from ainbox._core.notices import CAUTION
from ainbox._core.system import caches
from ainbox._hosts.adapters.host import Call
from ainbox._reservations import api as reservations
from ainbox._tasks import api as tasks

from .stamps import Stamp


def refusal(mailbox: Mailbox, name: str | None, call: Call, stamp: Stamp) -> str | None:
    """`name` is the editor's, if it has one. The stamp holds only while nobody has any reservation."""
    exchange = context_of(mailbox).exchange
    watch_paths = exchange.watch_paths([reservations.COLLECTION, tasks.COLLECTION])
    of_mail = exchange.watch_paths(()) or ()
    stamp.watch(path for path in watch_paths or () if path not in of_mail)
    has_any = reservations.may_be_any(mailbox)
    # Nothing tells us when another package's holds change.
    if has_any or watch_paths is None or mailbox._plugins.has_third_party("ainbox_holds"):
        stamp.expire_in(0)
    paths = [os.path.join(call.folder, os.path.expanduser(path)) for path in filter(_is_path, call.edited)]
    if not has_any:
        return None
    session = caches.short_name(call.subagent or call.session)
    is_admitted = allowlist.admission(context_of(mailbox).warn)
    text = reservations.refusal(mailbox, paths, name, session, is_admitted)
    return text and f"AInbox: {text} Do not change it through the shell. {CAUTION}"


def _is_path(text: str) -> bool:
    """What can name no file must not keep the other files of a patch from being checked."""
    try:
        return bool(text) and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False
