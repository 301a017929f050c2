"""Tasks for MCP clients. `plan` stands in for most of the fields of `add`, to keep the schema short."""

from __future__ import annotations

from typing import Any

from ainbox import Mailbox, UsageError
from ainbox.plugin import Tool

from . import actions, listing, wording
from .drafts import Draft

_REPORTS = ("note", "done", "fail", "approve", "reject")


def _run(mailbox: Mailbox, arguments: dict[str, Any]) -> str:
    action, id, body = arguments["action"], arguments.get("id"), arguments.get("body", "")
    if action == "add":
        draft = Draft(title=arguments.get("title", ""), body=body, key=id, to=arguments.get("to"))
        return wording.outcomes(actions.add(mailbox, [draft]))
    if action == "plan":
        from .plan_file import drafts_in  # YAML is slow to import.

        return wording.outcomes(actions.add(mailbox, drafts_in(body)))
    if action == "list":
        store = actions.opened(mailbox)
        plan = store.read()
        return listing.text(store, plan, listing.selected(store, plan, everything=False), everything=False)
    if action == "take":
        with actions.taking(mailbox, id) as found:
            return wording.taken(found)
    if id is None:
        raise UsageError("Missing `id`", "Call it again with that.")
    if action in _REPORTS:
        return wording.after_step(action, actions.report(mailbox, action, id, body))
    if action == "handoff":
        return wording.outcomes(actions.hand_off(mailbox, id, None, arguments.get("to")))
    if action == "cancel":
        return wording.outcome(actions.cancel(mailbox, id))
    return wording.shown(actions.find(mailbox, id))


TOOL = Tool(
    "task",
    "Shared plan. plan: body is a YAML list of key,title,body,to,after,files,review.",
    {
        "action": {
            "type": "string",
            "enum": ["add", "plan", "list", "show", "take", *_REPORTS, "handoff", "cancel"],
        },
        **{name: {"type": "string"} for name in ("id", "title", "body", "to")},
    },
    _run,
    required=("action",),
    commands=("task",),
    destructive=True,
    never_empty=("id", "to"),
)
