"""The startup packet: all that a teammate needs in order to reach its task."""

from __future__ import annotations

import json
import os
import shutil
import sys
import sysconfig
from typing import Any

from ainbox._core.errors import NotFoundError
from ainbox._core.system.installation import own_command

from . import assignments, checkpoint_store, tasks
from .command_lines import command_line
from .member import Member

_PROMPT = """\
You are {agent_id}, a teammate in the run {run_id}, which {lead_id} leads. Your startup packet:

{packet}

Accept your task, which prints it:

    {accept}

{for_successor}Start every other run command the same way, and reach the database in no other. \
Change only `allowed_artifacts`, if any are listed. \
`skill_path` says how to ask, save a checkpoint and report; read it before you begin.
"""
_FOR_SUCCESSOR = "You succeed another agent. Read its checkpoint, at `checkpoint.path`, before you go on.\n\n"


def packet_for(member: Member, task_id: str) -> dict[str, Any]:
    with member.reading():
        task = tasks.get(member, task_id)
        if member.agent not in (task.owner_id, task.sender_id, member.lead()):
            raise NotFoundError(
                f"The task {task.id} was given to {task.owner_id!r}", "Ask the lead for your own packet."
            )
        version = assignments.inherited_version(member, task.id)
        checkpoint = (
            checkpoint_store.find(member, task.original_task_message_id, version) if version else None
        )
        if checkpoint:
            checkpoint_store.restore(member, checkpoint)
        refs, artifacts = assignments.load_scope(member, task.id)
        packet = {
            "mailbox_cli": _program(),
            "mailbox_db": member.db.path,
            "run_id": member.run,
            "agent_id": task.owner_id,
            "lead_id": member.lead(),
            "task_message_id": task.id,
            "thread_id": task.thread_id,
            "original_task_message_id": task.original_task_message_id,
            "skill_path": _skill(),
            "task_refs": refs,
            "allowed_artifacts": artifacts,
            "checkpoint": checkpoint and {"path": checkpoint.path, "version": checkpoint.version},
        }
    return {**packet, "prompt": _prompt(packet)}


def _prompt(packet: dict[str, Any]) -> str:
    place = packet["mailbox_db"], packet["run_id"], packet["agent_id"]
    return _PROMPT.format(
        **packet,
        packet=json.dumps(packet, ensure_ascii=False),
        accept=command_line(*place, ["accept", "--id", packet["task_message_id"]], own_command()),
        for_successor=_FOR_SUCCESSOR if packet["checkpoint"] else "",
    )


def _skill() -> str:
    """A wheel has it inside the package; an editable install, at the top of the checkout."""
    here = os.path.dirname(os.path.abspath(__file__))
    if os.path.isfile(carried := os.path.join(here, "skill", "SKILL.md")):
        return carried
    return os.path.join(os.path.dirname(os.path.dirname(here)), "skills", "mailbox-teammate", "SKILL.md")


def _program() -> str:
    """The packet has room for one path, so `python -m ainbox` gives way to an installed `mailbox`."""
    *interpreter, program = own_command()
    if interpreter and not os.path.isabs(program):
        beside = shutil.which("mailbox", path=sysconfig.get_path("scripts"))
        program = beside or shutil.which("mailbox") or sys.argv[0]
    return os.path.abspath(program)
