"""An on-call rota: mail to `@oncall` reaches the agent whose turn it is."""

from collections.abc import Iterator
from typing import Any

from ainbox import Command, InvalidValueError, Mailbox, hookimpl
from ainbox.plugin import BriefLine, Notice, Setting, Tool, Topic, Triggers, Wait, get_setting, quoted

from . import rota

RUNBOOK = Setting("oncall_runbook", str, "", "A file that the agent on call should read.")
TOPIC = Topic(name="oncall", heading="On call", command="mailbox oncall")


@hookimpl
def ainbox_commands() -> list[Command]:
    return [Command("oncall", "Show or change who is on call.", "ainbox_oncall.commands:oncall")]


@hookimpl
def ainbox_settings() -> list[Setting[Any]]:
    return [RUNBOOK]


@hookimpl
def ainbox_audience(mailbox: Mailbox, name: str) -> list[str] | None:
    if name != "oncall":
        return None
    if shift := rota.current(mailbox):
        return [shift.agent]
    raise InvalidValueError("Nobody is on call", rota.no_rota().hint)


@hookimpl
def ainbox_notices(mailbox: Mailbox) -> Iterator[Notice]:
    shift = rota.current(mailbox)
    if shift and shift.agent == mailbox.agent and not shift.accepted:
        yield Notice(
            key=f"oncall:{shift.since}",
            kind="shift",
            sender=shift.given_by,
            summary="It is your turn to be on call",
            command="mailbox oncall accept",
            at=shift.start,
        )


@hookimpl
def ainbox_notice_triggers() -> list[Triggers]:
    return [rota.CHANGES]


@hookimpl
def ainbox_brief(mailbox: Mailbox) -> Iterator[BriefLine]:
    if (shift := rota.current(mailbox)) and shift.agent == mailbox.agent:
        runbook = get_setting(mailbox, RUNBOOK)
        yield BriefLine(
            topic=TOPIC,
            text="you are on call" + (f"; read {quoted(runbook, 200)}" if runbook else ""),
            command="" if shift.accepted else "mailbox oncall accept",
        )


@hookimpl
def ainbox_status(mailbox: Mailbox) -> Iterator[Wait]:
    if (shift := rota.current(mailbox)) and not shift.accepted:
        yield Wait(
            waiter=shift.given_by,
            on=shift.agent,
            kind="shift",
            id=shift.since,
            what="a shift to be accepted",
            since=shift.start,
            command="mailbox oncall next",
        )


@hookimpl
def ainbox_tools() -> list[Tool]:
    def accept(mailbox: Mailbox, arguments: dict[str, Any]) -> str:
        return f"{rota.accept(mailbox).agent} is on call"

    return [Tool("accept_shift", "Accept your turn to be on call.", {}, accept)]
