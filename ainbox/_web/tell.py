"""Starting a conversation from the page, and retracting what the person has sent."""

from __future__ import annotations

from ainbox._api import Mailbox, context_of
from ainbox._core.errors import NotFoundError
from ainbox._core.mail.compose import compose, subject_from
from ainbox._core.mail.retract import is_pending
from ainbox._core.mail.team_mail import TeamMail
from ainbox._core.system.text import clip

from . import projects
from .actions import Action, queued_note, send
from .fields import Fields


def tell(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    """`to` is a project's id, alone or with a name after it. A namesake in another project gets nothing."""
    body, (id, _, name) = fields.body, fields["to"].partition(" ")
    project = projects.find(mailbox, id)
    if name and name not in project.reachable:
        raise NotFoundError(f"{clip(name)} is no longer in {project.name}", "Choose another agent.")
    there = project.mailbox_for(mailbox)
    letter = compose(
        [name or "@project"],
        fields["subject"].strip() or subject_from(body),
        body,
        audience_of=lambda _: project.reachable,
        encrypt=bool(there and context_of(there).settings.encrypts_now()),
        urgent=bool(fields["urgent"]),
    )
    sent = send(mailbox, letter.aimed_at({one: [project.id] for one in letter.to}), fields)
    to = f"{name or 'everyone'} in {project.name}"
    return queued_note(mailbox, sent, to) or f"Sent to {to}."


def retract(mail: TeamMail, mailbox: Mailbox, fields: Fields) -> str:
    copies = mailbox.retract(fields["id"])
    to = clip(", ".join(dict.fromkeys(copy.to for copy in copies)))
    if is_pending(context_of(mailbox)):
        return f"The retraction for {to} is queued. It leaves with your next message."
    return f"Retracted your message to {to}. Whoever has seen it is told."


ACTIONS: dict[str, Action] = {action.__name__: action for action in (tell, retract)}
