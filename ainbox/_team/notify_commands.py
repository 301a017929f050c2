"""`notify`."""

from __future__ import annotations

import click

from ainbox._api import context_of, person_mailbox, trusted_mailbox
from ainbox._cli.invocation import Invocation
from ainbox._core.errors import MailboxError, NotFoundError

from . import notify as sending
from .notify_start import settle


@click.command()
@click.option(
    "--after-activity-in", "workspace", hidden=True, help="Instead, send what is due. Activity starts this."
)
@click.pass_obj
def notify(invocation: Invocation, workspace: str | None) -> None:
    """Send a test alert to each URL of the setting `notify`. It needs the extra `notify`.

    Real alerts go out by themselves: for a question to you, a vote, a blocked agent, a circle of waits, or a
    failed task.
    """
    if workspace:
        if used := trusted_mailbox(workspace, None, on_warning=invocation.warn, plugins=invocation._plugins):
            settle(context_of(used))
            sending.send_until_done(person_mailbox(used))
        return
    if not (services := sending.services()):
        raise NotFoundError("The setting notify is not set", f"Run `{sending.SET_IT}`, with an Apprise URL.")
    titles = [str(service.service_name) for service in services]
    failed = [
        f"URL {number} ({service.service_name})"
        for number, service in enumerate(services, 1)
        if not sending.send(service, "This is a test. Alerts will reach you here.")
    ]
    if failed:
        raise MailboxError(
            f"The test did not get through to {', '.join(failed)}",
            "Check its host and token, and that this shell has a network.",
        )
    sending.note_success(context_of(invocation.mailbox))
    invocation.show(f"Sent a test to {', '.join(titles)}", {"services": titles})
