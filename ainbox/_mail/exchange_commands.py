"""`sync` and `who`."""

from __future__ import annotations

import click

from ainbox._api import context_of
from ainbox._cli import completion
from ainbox._cli.invocation import Invocation
from ainbox._cli.progress import showing_progress
from ainbox._core.errors import UsageError
from ainbox._core.exchange import presence
from ainbox._core.message import names
from ainbox._core.system import clock
from ainbox._core.system.text import inert_line


@click.command()
@click.option("--push-only", is_flag=True, help="Only deliver the outbox.")
@click.option("--pull-only", is_flag=True, help="Only fetch new mail.")
@click.pass_obj
def sync(invocation: Invocation, push_only: bool, pull_only: bool) -> None:
    """Push queued mail to the exchange, and pull your mail from it."""
    if push_only and pull_only:
        raise UsageError(
            "--push-only and --pull-only are mutually exclusive", "Give one, or neither for both."
        )
    with showing_progress(context_of(invocation.mailbox)):
        result = invocation.mailbox.sync(push=not pull_only, pull=not push_only)
    skipped = [{"path": path, "cause": cause} for path, cause in result.skipped.items()]
    invocation.show(
        f"Sync complete: {result.pushed} pushed, {result.pulled} pulled",
        {"pushed": result.pushed, "pulled": result.pulled, "skipped": skipped},
    )


@click.command()
@completion.agent_option(
    "--forget",
    multiple=True,
    help="First take this agent off the list, and so out of @all, until it is seen again. Its mail stays.",
)
@click.pass_obj
def who(invocation: Invocation, forget: tuple[str, ...]) -> None:
    """List the agents that have used this exchange, with when and where each was last seen."""
    mailbox = invocation.mailbox
    if forget:
        presence.forget(context_of(mailbox), names.recipients(forget, "agent"))
    agents = mailbox.who()
    several_hosts = len({agent.host for agent in agents}) > 1
    remarks = {context_of(mailbox).name_of_person(): " (@user)", mailbox.agent: " (you)"}
    labels = [agent.name + remarks.get(agent.name, "") for agent in agents]
    width = max(map(len, labels), default=0)
    lines = [
        f"{label:{width}}  {clock.ago(agent.last_seen):8}  "
        + (f"{agent.host}:{agent.workspace}" if several_hosts else agent.workspace)
        for label, agent in zip(labels, agents, strict=True)
    ]
    invocation.show(
        "\n".join(map(inert_line, lines)) or "No agents are known yet",
        [
            {
                "name": agent.name,
                "last_seen": clock.format_time(agent.last_seen),
                "workspace": agent.workspace,
                "host": agent.host,
            }
            for agent in agents
        ],
    )
