"""The commands that are stopped and traced. Each function prepares the sandbox, and returns a `Scenario`."""

import json
from collections.abc import Callable
from typing import NamedTuple

from ainbox import Mailbox
from ainbox._api import context_of
from ainbox._ballots import api as ballots
from ainbox._core.shown import Shown, mail_key
from ainbox._core.system import files
from ainbox._plugins.notices import unhandled
from ainbox._reservations import api as reservations
from ainbox._runs import api as runs

from support import drop
from support.ballots import create, move_deadline, shared
from support.crashes import forked
from support.crashes.forked import Command, mailbox
from support.crashes.stops import without_chance

_EXPIRED = "expires_at: 2001-01-01\n"
_AS_IF_MANY = {
    "ainbox._core.message.index.SMALL_FOLDER": 0,
    "ainbox._core.message.storage.BATCH_MESSAGES": 2,
    "ainbox._core.system.files._FEWEST_FOR_THREADS": 2,
}

SCENARIOS = {}


class Scenario(NamedTuple):
    command: Command
    is_atomic: bool = True
    """Once everyone has synced, all of it has happened or none."""
    repeat: str = "harmless"
    """What a repeat is once the command has taken effect: also "refused", or "a second one"."""
    records: Callable[[], object] = lambda: None
    """What there is to compare besides the mail."""
    shows: tuple[str, ...] = ()
    """What the command or its repeat must have printed."""
    is_safe: Callable[[], bool] = lambda: False
    """For a command that takes a safe way when it cannot read a file: whether it has."""


def scenario(prepare):
    SCENARIOS[prepare.__name__] = prepare
    return prepare


def outcome(scenario, agents):
    """All that is there once everyone has carried on, without the ids and times that differ between runs."""
    records = scenario.records()
    mailboxes = [one.api() for one in agents]
    skipped = [dict(box.sync().skipped) for box in mailboxes]
    unread = [[message.subject for message in box.list(None)] for box in mailboxes]
    folders = [one.box / name for one in agents for name in ("outbox", "sent", "inbox", "archive")]
    found = {
        "records": records,
        "skipped": skipped,
        "unread": unread,
        **{"/".join(folder.parts[-3:]): _contents(folder) for folder in [shared() / "outbox", *folders]},
    }
    return {key: without_chance(repr(value)) for key, value in found.items()}


def _contents(folder):
    paths = [folder / name for name in sorted(files.list_folder(folder)) if not name.endswith(".tmp")]
    return [path.read_text("utf-8") if path.is_file() else path.name for path in paths]


def _known(*agents):
    for one in agents:
        one.api().send(one.name, "Old", now=True)
        one.api().read()


@scenario
def first_send(alice, bob):
    """Nothing exists yet: no workspace, and no exchange."""
    return Scenario(
        mailbox(alice, "send", "--now", "--to=bob", "--subject=Plan", "--body=Hi."), repeat="a second one"
    )


@scenario
def send_with_key(alice, bob):
    _known(alice, bob)
    command = mailbox(alice, "send", "--now", "--to=bob", "--subject=Plan", "--body=Hi.", "--send-key=k")
    return Scenario(command)


@scenario
def broadcast(alice, bob):
    _known(alice, bob)
    assert forked.run(mailbox(alice, "group", "add", "team", "bob", "carol")).status == 0
    return Scenario(
        mailbox(alice, "send", "--to=@team", "--subject=Freeze", "--body=Hi."), repeat="a second one"
    )


@scenario
def batch(alice, bob):
    _known(alice, bob)
    lines = "\n".join(json.dumps({"to": "bob", "subject": subject}) for subject in "ABC")
    file = drop(alice.folder, lines, name="batch.jsonl")
    command = mailbox(alice, "send", "--send-key=k", "--batch", file, constants=_AS_IF_MANY)
    return Scenario(command)


@scenario
def sync(alice, bob):
    """Two to push, and three to pull in two batches through the indexes of large folders."""
    _known(alice, bob)
    for subject in "ABC":
        bob.api().send("alice", subject, now=True)
    for subject in "DE":
        alice.api().send("bob", subject)
    return Scenario(mailbox(alice, "sync", constants=_AS_IF_MANY))


@scenario
def read(alice, bob):
    _known(alice, bob)
    alice.api().send("bob", "A", "Body A", now=True)
    bob.api().sync()
    return Scenario(mailbox(bob, "read"), repeat="refused")


@scenario
def read_all(alice, bob):
    _known(alice, bob)
    for subject in "AB":
        alice.api().send("bob", subject, f"Body {subject}", now=True)
    bob.api().sync()
    return Scenario(mailbox(bob, "read", "--all"), is_atomic=False, repeat="refused")


@scenario
def retract(alice, bob):
    """One copy is in an inbox, and one still in the exchange."""
    _known(alice, bob)
    first, _ = alice.api().send("bob,carol", "Wrong", now=True)
    bob.api().sync()
    return Scenario(mailbox(alice, "retract", "--id", first.id), is_atomic=False)


@scenario
def pull_retractions(alice, bob):
    """Of mail that a hook has shown, of mail in the inbox, and of mail in the same pull."""
    _known(alice, bob)
    sent = [alice.api().send("bob", subject, now=True)[0] for subject in "AB"]
    bob.api().sync()
    Shown(context_of(bob.api()), "preview").add([mail_key(sent[0].id)])
    for message in [*sent, *alice.api().send("bob", "C", now=True)]:
        alice.api().retract(message.id)

    def is_told():
        unread = {message.subject for message in bob.api().list(None)}
        return {f"Retracted: {subject}" for subject in {"A", *unread & {*"BC"}}} <= unread

    return Scenario(mailbox(bob, "sync"), is_safe=is_told)


@scenario
def next_items(alice, bob):
    """Mail, a vote with its invitation, and a run's task."""
    _known(alice, bob)
    alice.api().send("bob", "A", "Body A", now=True)
    create(alice, "motion", ["bob"])
    (alice.folder / "sqlite").mkdir()
    run = ["--run=job", f"--db={alice.folder / 'sqlite' / 'db'}"]
    for words in (["run-create", "--label=Job"], ["assign", "--to=bob", "--send-key=k", "--body=Body B"]):
        assert runs.execute(alice.api(), [*run, *words])["ok"]
    bob.api().sync()

    def records():
        tasks = runs.execute(alice.api(), [*run, "tasks"])["data"]["tasks"]
        return [[task["state"] for task in tasks], [notice.kind for notice in bob.notices()]]

    command = mailbox(bob, "next", "--timeout=0")
    return Scenario(
        command, is_atomic=False, repeat="refused", records=records, shows=("Body A", "Body B", "Ship")
    )


@scenario
def expiry(alice, bob):
    """One message has expired in each place where one can."""
    _known(bob)
    for number, folder in enumerate((bob.box / "outbox", shared() / "outbox", bob.box / "inbox")):
        drop(folder, id=f"m{number}", extra=_EXPIRED)
    return Scenario(mailbox(bob, "sync"))


def _motions(alice):
    def records():
        alice.notices()  # As her next hook does.
        listed = [ballot["votes"] for ballot in ballots.list_ballots(alice.api())]
        mirrored = [_contents(folder) for folder in shared().glob("motions/[!.]*")]
        return [listed, mirrored, ballots.gate(alice.api(), "deploy")["passed"]]

    return records


@scenario
def create_motion(alice, bob):
    _known(alice, bob)
    command = mailbox(alice, "create-motion", "--title=Ship", "--scope=deploy", "--participant=bob")
    return Scenario(command, repeat="a second one", records=_motions(alice))


@scenario
def deciding_vote(alice, bob):
    _known(alice, bob)
    motion = create(alice, "motion", ["bob"])
    bob.api().read()  # The invitation, which the vote would archive only if it had been pulled.
    return Scenario(
        mailbox(bob, "vote-motion", "--vote=yes", "--id", motion), repeat="refused", records=_motions(alice)
    )


@scenario
def deadline(alice, bob):
    _known(alice, bob)
    motion = create(alice, "motion", ["bob"], deadline="1h")
    move_deadline("motion", motion, -1)
    command = mailbox(bob, "show-motion", "--id", motion)
    return Scenario(command, records=_motions(alice))


def _reservations(one):
    return lambda: sorted((held.holder, held.pattern) for held in reservations.reservations(one.api()))


@scenario
def reserve(alice, bob):
    _known(alice, bob)
    assert forked.run(mailbox(alice, "--as=carol", "reserve", "docs/a.md")).status == 0
    command = mailbox(alice, "reserve", "src/a.py", "src/b.py")
    return Scenario(command, records=_reservations(alice))


@scenario
def forced_release(alice, bob):
    """The holder is told first, so it may be told of a release that has yet to be repeated."""
    _known(alice, bob)
    assert forked.run(mailbox(alice, "--as=carol", "reserve", "docs/a.md")).status == 0
    command = mailbox(alice, "release", "--force", "docs/a.md")
    return Scenario(command, is_atomic=False, records=_reservations(alice))


def _task_step(alice, name, *words, after=(), **options):
    """Alice has planned three tasks. `after` holds the steps since: an agent, a method, and its arguments."""
    team = {one: Mailbox(alice.folder, one) for one in ("alice", "carol", "dave", "erin")}
    for member in team.values():
        member.sync()
    tasks = team["alice"].tasks
    tasks.add("Schema", key="schema", files="db/a.sql", review="dave")
    tasks.add("Docs", key="docs", files="docs/a.md", priority=1)
    tasks.add("API", key="api", files="src/a.py", after="schema", to="erin")
    for agent, method, *arguments in after:
        getattr(team[agent].tasks, method)(*arguments)
    for member in team.values():
        member.next(timeout=0)

    def records():
        return [
            [
                [one.title, one.state, one.owner, len(one.body)]
                + [said and (said.number, said.body) for said in (one.checkpoint, one.result, one.verdict)]
                for one in tasks.list(all=True)
            ],
            _reservations(alice)(),
            [[notice.summary for notice in unhandled(member)] for member in team.values()],
        ]

    return Scenario(mailbox(alice, f"--as={name}", *words), records=records, **options)


_LONG = "Long enough for a record of its own. " * 10
_TAKEN = [("carol", "take", "schema")]
_IN_REVIEW = [*_TAKEN, ("carol", "done", "schema")]


@scenario
def first_plan(alice, bob):
    _known(alice, bob)
    plan = f"- {{key: a, title: A, to: carol, body: {_LONG}}}\n- {{title: B, after: [a]}}\n"
    carol = Mailbox(alice.folder, "carol")

    def records():
        tasks = [(one.title, one.state, one.body) for one in alice.api().tasks.list()]
        return tasks, [notice.summary for notice in unhandled(carol)]

    return Scenario(
        mailbox(alice, "task", "plan", drop(alice.folder, plan, name="plan.yaml")), records=records
    )


@scenario
def task_add(alice, bob):
    return _task_step(alice, "alice", "task", "add", "--title=Tests", "--key=tests", "--to=carol")


@scenario
def task_take(alice, bob):
    """The task is the agent's before it is printed. A repeat must print that one, and not take the next."""
    return _task_step(
        alice, "carol", "task", "take", is_atomic=False, repeat="a second one", shows=("Schema",)
    )


@scenario
def next_take(alice, bob):
    words = ("next", "--take", "--timeout=0")
    return _task_step(alice, "carol", *words, is_atomic=False, repeat="refused", shows=("Schema",))


@scenario
def task_note(alice, bob):
    return _task_step(alice, "carol", "task", "note", "--id=schema", f"--body={_LONG}", after=_TAKEN)


@scenario
def task_done(alice, bob):
    return _task_step(alice, "carol", "task", "done", "--id=schema", "--body=Done.", after=_TAKEN)


@scenario
def task_fail(alice, bob):
    return _task_step(alice, "carol", "task", "fail", "--id=schema", "--body=No luck.", after=_TAKEN)


@scenario
def task_approve(alice, bob):
    """So many tasks have finished that this step moves one out of the plan's record."""
    keys = [f"old-{number}" for number in range(11)]
    plan = ("alice", "plan", json.dumps([{"key": key, "title": "Old"} for key in keys]))
    after = [*_IN_REVIEW, plan, *(("alice", "cancel", key) for key in keys)]
    return _task_step(alice, "dave", "task", "approve", "--id=schema", after=after)


@scenario
def task_reject(alice, bob):
    return _task_step(alice, "dave", "task", "reject", "--id=schema", "--body=Not yet.", after=_IN_REVIEW)


@scenario
def task_handoff(alice, bob):
    return _task_step(alice, "alice", "task", "handoff", "--from=carol", "--to=erin", after=_TAKEN)


@scenario
def task_cancel(alice, bob):
    return _task_step(alice, "erin", "task", "cancel", "--id=schema", after=_TAKEN)
