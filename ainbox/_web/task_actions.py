"""The person's steps in a plan: in the project that was shown, and on the task as it was shown."""

from __future__ import annotations

from ainbox._api import Mailbox
from ainbox._core.errors import InvalidValueError
from ainbox._core.mail.team_mail import TeamMail
from ainbox._core.system.text import clip
from ainbox._tasks import api

from . import projects, tasks
from .actions import Action
from .fields import Fields


def add_task(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    project = projects.find(mailbox, fields["project"])
    ids = tasks.ids_of(mailbox, project)
    if not ids:
        raise InvalidValueError(
            f"{project.name} has no plan yet, and is not on this machine",
            "Add its first task there, with `mailbox task add`.",
        )
    draft = api.Draft(
        title=fields["title"],
        body=fields["body"],
        key=fields["name"].strip() or None,
        to=fields["to"].strip() or None,
        review=fields["review"].strip() or None,
        after=[name for name in fields["after"].split(",") if name.strip()],
        once=fields.send_key,
    )
    name = api.add(mailbox, ids, draft, there=project.mailbox_for(mailbox))
    return f"Added the task {name} to {project.name}."


def review_task(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    verdict, result = fields["verdict"], fields["result"]
    if verdict not in ("approve", "reject") or not (result.isdecimal() and len(result) < 12):
        raise InvalidValueError("The request names no verdict or no result", "Reload the page.")
    approves = verdict == "approve"
    if not (approves or fields["reason"].strip()):
        raise InvalidValueError("The reason is empty", "Say what is to change.")
    task = api.judge_as_shown(
        mailbox,
        fields["plan"],
        fields["id"],
        int(result),
        fields["reason"],
        approves=approves,
        there=_there(mailbox, fields),
    )
    title = clip(task.title, 100)
    return f"Accepted “{title}”." if approves else f"Sent “{title}” back to {task.owner or 'the pool'}."


def hand_over_task(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    task = api.hand_off_as_shown(
        mailbox,
        fields["plan"],
        fields["id"],
        fields["to"].strip() or None,
        state=fields["state"],
        owner=fields["owner"] or None,
        there=_there(mailbox, fields),
    )
    return f"“{clip(task.title, 100)}” is now for {task.owner or 'anyone'}."


def _there(mailbox: Mailbox, fields: Fields) -> Mailbox | None:
    """A plan outlasts the agents of its project."""
    project = next((one for one in projects.known(mailbox) if one.id == fields["project"]), None)
    return project.mailbox_for(mailbox) if project else None


ACTIONS: dict[str, Action] = {action.__name__: action for action in (add_task, review_task, hand_over_task)}
