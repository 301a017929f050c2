"""Every command, in an order in which each finds what it needs. It can be repeated with another `{n}`."""

from __future__ import annotations

import re
from typing import NamedTuple

LEFT_OUT = {
    "watch": "It has a suite of its own.",
    "waker": "It waits for as long as its host's session lasts.",
    "web": "It has a suite of its own.",
    **dict.fromkeys(
        (f"teammate{verb}" for verb in ("", " start", " list", " log", " stop", " open", " supervise")),
        "It needs a host.",
    ),
    "notify": "It calls an outside service.",
    "plugins install": "It runs pip, and opens no mailbox.",
    "plugins uninstall": "The same.",
}


class Step(NamedTuple):
    line: str
    keeps: str = ""
    """The name under which later lines find the JSON that this one prints."""
    surveys: bool = False
    """Its job is to go through every agent, ballot, task or message."""
    status: int = 0

    @property
    def command(self) -> str:
        """As the reference names it."""
        words = re.sub(r"--as \S+ |--run \S+ ", "", self.line)
        return "--run RUN " * ("--run" in self.line) + re.split(r" --|  ", words)[0]


def _ballot(kind: str, creating: str, voting: str, closing: str = "") -> list[Step]:
    chosen = f"--id {{{kind}[id]}}"
    return [
        Step(f"create-{kind} {creating} --participant me,you --format json", kind),
        Step(f"vote-{kind} {chosen} {voting}"),
        Step(f"show-{kind} {chosen}"),
        Step(f"close-{kind} {chosen} {closing}"),
        Step(f"wait-{kind} {chosen}"),
        Step(f"list-{kind}s", surveys=True),
    ]


_LEAD, _ANN, _BEN = "--run job", "--run job --as ann-{n}", "--run job --as ben-{n}"
_TASK, _NOTE = "{task[data][message][id]}", "{note[data][message][id]}"
_LEASE = f"--id {_NOTE} --lease-token {{note[data][message][lease_token]}}"

# Two spaces part a command from its arguments.
TOUR = {
    "mail": [
        Step("send --now --to me --subject Hi --body Text --format json", "sent"),
        Step("sync"),
        Step("list"),
        Step("wait"),
        Step("read"),
        Step("reply --id {sent[0][id]} --body Text"),
        Step("next"),
        Step("archive --id {sent[0][id]}"),
        Step("thread --id {sent[0][id]}"),
        Step("resend --id {sent[0][id]}"),
        Step("send --now --to you --subject Wrong --body Text --format json", "wrong"),
        Step("retract --id {wrong[0][id]}"),
        Step("tell --to you --body Text"),
        Step("search  Text"),
        Step("hook  claude SessionStart", surveys=True),
        Step("prune --older-than 30d", surveys=True),
    ],
    "teams": [
        Step("ask --to you --subject Which --body Port --timeout 0", status=5),
        Step("status --format json", "team", surveys=True),
        Step("--as agent-0 step-in --id {team[waits][0][id]} --body 8080"),
        Step("group add  pair me you"),
        Step("group remove  pair"),
        Step("reserve  docs/plan.md"),
        Step("reservations check  README.md"),
        Step("release"),
        Step("group list", surveys=True),
        Step("reservations list", surveys=True),
        Step("who", surveys=True),
        Step("brief", surveys=True),
        Step("log", surveys=True),
    ],
    "tasks": [
        Step("task plan  plan.yaml"),
        Step("task cancel --id planned-{n}"),
        Step("task add --key job-{n} --title Work --files src/job.py --review you"),
        Step("task take --id job-{n}"),
        Step("task note --id job-{n} --body Half"),
        Step("task fail --id job-{n} --body Stuck"),
        Step("task handoff --id job-{n} --to me"),
        Step("--as me task take --id job-{n}"),
        Step("task done --id job-{n} --body First"),
        Step("--as you task reject --id job-{n} --body Again"),
        Step("task done --id job-{n} --body Second"),
        Step("--as you task approve --id job-{n}"),
        Step("task show --id job-{n}"),
        Step("task list", surveys=True),
    ],
    "ballots": [
        *_ballot("poll", "--question Which --option a --option b", "--option a"),
        *_ballot("election", "--role lead --candidate you --candidate me", "--candidate you"),
        *_ballot("motion", "--title Ship --scope deploy", "--vote yes", "--status accepted"),
        Step("gate --scope deploy"),
    ],
    "runs": [
        Step(f"{_LEAD} assign --to ann-{{n}} --send-key task-{{n}} --body Work", "task"),
        Step(f"{_LEAD} packet --id {_TASK}"),
        Step(f"{_ANN} register --role teammate --lead me"),
        Step(f"{_ANN} accept --id {_TASK}"),
        Step(f"{_ANN} reply --to me --reply-to {_TASK} --type question --send-key why --body Why"),
        Step(f"{_LEAD} send --to ann-{{n}} --type message --send-key note-{{n}} --body Note"),
        Step(f"{_ANN} inbox"),
        Step(f"{_ANN} wait --timeout 5"),
        Step(f"{_ANN} claim", "note"),
        Step(f"{_ANN} renew {_LEASE}"),
        Step(f"{_ANN} ack {_LEASE}"),
        Step(f"{_ANN} checkpoint save --task {_TASK} --body Half"),
        Step(f"{_ANN} checkpoint show --task {_TASK}"),
        Step(f"{_ANN} checkpoint list --task {_TASK}"),
        Step(f"{_LEAD} handoff --task {_TASK} --to ben-{{n}} --send-key over-{{n}}"),
        Step(f"{_BEN} status"),
        Step(f"{_LEAD} history"),
        Step(f"{_LEAD} tasks", surveys=True),
        Step("--run other-{n} run-create --label Other"),
        Step("--run other-{n} run-close"),
    ],
    "set-up": [
        Step("init"),
        Step("config --list"),
        Step("completion  bash"),
        Step("help"),
        Step("plugins list"),
        Step("name"),
        Step("mcp"),
        Step("channel disable"),
        Step("channel enable"),
        Step("channel enforce-allowlist  off"),
        Step("channel set-allowlist  add you"),
        Step("channel set-auto-sync  0"),
        Step("channel set-poll-interval  2000"),
        Step("channel show"),
        Step("channel status"),
        Step("channel reset"),
        Step("--as keyed-{n} keys init"),
        Step("--as keyed-{n} keys rotate"),
        Step("keys trust  keyed-{n}"),
        Step("keys list"),
        Step("uninstall --dry-run"),
        Step("doctor", surveys=True),
        Step("exchange move  ../moved-{n}", surveys=True),
    ],
}
