"""`status`, `brief`, `resend` and `step-in`."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli.bodies import body_options, read_body
from ainbox._cli.invocation import Invocation
from ainbox._core.errors import UsageError
from ainbox._core.message.model import summary_json
from ainbox._core.system.text import inert_line

from . import deliveries, lost, questions, views
from .brief import fresh_brief
from .status import team_status

_OUTCOMES = {
    "resent": "Sent {id} to {to} again; a workspace that still has it drops the copy",
    "pushed": "Sent {id} to {to}; it was still queued",
    "waiting": "{id} is still waiting for {to} in the exchange",
    "expired": "{id} to {to} has expired; its text goes to the mail of `dlq`",
    "plain": "{id} to {to} was not sent again: it is plain text, and `encrypt` is set",
    "elsewhere": "{id} to {to} was not sent again: run this command where its sender works",
    "no_copy": "{id} to {to} cannot be sent again: its sender has no copy left",
}


@click.command()
@click.option("--id", "message_id", metavar="ID", help="Instead, what has become of a message that you sent.")
@click.pass_obj
def status(invocation: Invocation, message_id: str | None) -> None:
    """Show each agent's state, who waits on whom, and what needs a person. Looking changes nothing."""
    mailbox = invocation.mailbox
    if message_id is None:
        team = team_status(mailbox)
        invocation.show(views.status_text(team, mailbox.agent), views.as_json(team))
    else:
        delivery = deliveries.trace(context_of(mailbox), message_id)
        invocation.show(views.delivery_text(delivery), views.as_json(delivery))


@click.command()
@click.pass_obj
def brief(invocation: Invocation) -> None:
    """Get back your name, team, tasks, open questions, votes, reservations, drafts and unread mail."""
    made = fresh_brief(invocation.mailbox)
    sections = [
        {
            "topic": topic.name,
            "lines": [{"text": line.text, "command": line.command or None} for line in lines],
            "more": more,
        }
        for topic, lines, more in made.sections
    ]
    invocation.show(made.text(), {"agent_id": made.agent, "workspace": made.workspace, "sections": sections})


@click.command()
@click.option("--id", "ids", multiple=True, metavar="ID", help="A message of yours. Repeatable.")
@click.option(
    "--lost",
    "agents",
    multiple=True,
    metavar="NAME",
    help="Instead, all mail that lay unread in a removed or cleaned workspace of NAME, or of @all.",
)
@click.pass_obj
def resend(invocation: Invocation, ids: tuple[str, ...], agents: tuple[str, ...]) -> None:
    """Send a message again from sent/, under its id. A workspace that still has it drops the copy."""
    if bool(ids) == bool(agents):
        raise UsageError("The mail to send again is named by --id or by --lost", "Give one of them.")
    mailbox = invocation.mailbox
    sent = deliveries.resend(context_of(mailbox), ids) if ids else lost.resend(mailbox, agents)
    results = [one._asdict() for one in sent]
    lines = (inert_line(_OUTCOMES[one["outcome"]].format(**one)) for one in results)
    invocation.show("\n".join(lines) or "No lost mail is known", results)


@click.command()
@click.option(
    "--id", "question_id", required=True, metavar="ID", help="An open question, as `status` names it."
)
@body_options
@click.pass_obj
def step_in(invocation: Invocation, question_id: str, body: str | None, body_file: str | None) -> None:
    """Answer, under your own name, a question that was put to another agent. It ends the asker's wait."""
    answer = questions.step_in(context_of(invocation.mailbox), question_id, read_body(body, body_file))
    invocation.show(inert_line(f"Answered {answer.to}'s question {answer.in_reply_to}"), summary_json(answer))
