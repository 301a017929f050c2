"""Agents whose workspace is gone, the mail that they leave, and what is cleared after them."""

import os
import shutil
import time

import pytest

from ainbox import InvalidValueError, Mailbox, StorageError
from ainbox._api import context_of
from ainbox._core.exchange import presence
from ainbox._core.mail import sync
from ainbox._team import api, views

from support import eventually, finish, git, repository
from support.hooks import HostSession
from support.mcp_client import Client
from support.team import obey, problems, rewrite, states, status, waiting

DAY = 86400


@pytest.fixture(params=["folder", "nats"])
def any_exchange(request):
    if request.param == "nats":
        request.getfixturevalue("over_nats")


@pytest.fixture
def lead(agent, tmp_path):
    one = agent("lead", folder=repository(tmp_path / "app"))
    one.api().sync()
    return one


@pytest.fixture
def worker(agent, lead, tmp_path):
    git(lead.folder, "worktree", "add", "--detach", tmp_path / "trees/one")
    one = agent("worker", folder=tmp_path / "trees/one")
    one.api().sync()
    return one


@pytest.fixture
def days_pass(monkeypatch):
    real, passed = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(passed) * DAY)
    monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
    return passed.append


def remove(lead, worker):
    git(lead.folder, "worktree", "remove", "--force", worker.folder)


def clean(lead, worker):
    git(worker.folder, "clean", "-fdx")


def replace(lead, worker):
    remove(lead, worker)
    git(lead.folder, "worktree", "add", "--detach", worker.folder)


def known(one):
    return {agent.name for agent in one.api().who()}


def subjects(mailbox):
    return sorted(message.subject for message in mailbox.list(None))


@pytest.mark.parametrize(("leave", "how"), [(remove, "removed"), (clean, "cleaned"), (replace, "replaced")])
def test_an_agent_whose_workspace_is_gone_drops_out_and_writers_are_told(lead, worker, alice, leave, how):
    alice.api().sync()
    lead.run("group", "add", "crew", "alice", "worker")
    (hello,) = worker.api().send("lead", "Hello", now=True)
    leave(lead, worker)

    warnings = []
    mailbox = lead.api(on_warning=warnings.append)
    assert [message.to for message in mailbox.send("@all", "To all")] == ["alice"]
    with pytest.raises(InvalidValueError, match="reaches nobody"):
        mailbox.send("@project", "To the project")
    assert not warnings
    gone = f"'worker' is gone: its workspace has been {how}"
    mailbox.send("worker", "Direct")
    mailbox.reply(hello.id, "Hi")
    assert mailbox.ballots.create("motion", "Ship?", participants="@crew").participants == ["alice"]
    assert [gone in warning for warning in warnings] == [True] * 3
    with pytest.raises(InvalidValueError, match=gone):
        mailbox.send("worker", "Strict", strict=True)
    with pytest.raises(InvalidValueError, match=gone):
        mailbox.ask("worker", "There?", timeout=30)
    assert (states(lead)["worker"], known(lead)) == ("gone", {"lead", "alice"})


@pytest.mark.parametrize("what", ["by git", "renamed", "parent renamed", "other disk", "other container"])
def test_a_workspace_that_is_only_out_of_sight_is_not_gone(lead, worker, tmp_path, what):
    lead.api().send("worker", "Unread", now=True)
    worker.api().sync()
    if what == "by git":
        (tmp_path / "far/away").mkdir(parents=True)
        git(lead.folder, "worktree", "move", worker.folder, tmp_path / "far/away/two")
    elif "renamed" in what:
        (worker.folder if what == "renamed" else worker.folder.parent).rename(
            tmp_path / ("trees/two" if what == "renamed" else "forest")
        )
    else:
        remove(lead, worker)

        def change(value):
            place = value["places"][0]
            place["footprint"].update(disk="7") if what == "other disk" else place.update(source="/theirs")

        rewrite(lead, "agents", "worker", change)
    assert "worker" in known(lead)
    assert problems(lead, "lost") == []


def test_an_agent_that_has_acted_since_and_the_caller_are_not_gone(lead, worker):
    worker.api().send("lead", "Hello")
    presence.note_session(context_of(worker.api()), "one", "ended", None)
    assert (states(lead)["worker"], states(worker)["worker"]) == ("gone", "unknown")
    worker.api().who()
    assert states(lead)["worker"] == "unknown"
    clean(lead, worker)
    assert (states(lead)["worker"], states(worker)["worker"]) == ("gone", "unknown")
    worker.api().who()
    assert states(lead)["worker"] == "unknown"


def test_an_ask_ends_when_its_recipient_leaves(lead, worker):
    asking = waiting(lead, "ask", "--to", "worker", "--subject", "There?", "--body", "")
    remove(lead, worker)
    result = finish(asking)
    assert (result.status, "'worker' is gone" in result.err) == (3, True)


@pytest.mark.parametrize("any_exchange", ["folder", "nats"], indirect=True)
@pytest.mark.parametrize("leave", [remove, clean])
def test_one_command_delivers_all_lost_mail_again(
    lead, worker, alice, leave, any_exchange, days_pass, tmp_path
):
    from ainbox._crypto import keyring

    days_pass(-1)
    for one in (lead, worker):
        keyring.init(context_of(one.api()))
    lead.api().send("worker", "Read", now=True)
    worker.api().read()
    alice.api().send("worker", "Plain", now=True)
    lead.api().send("worker", "Sealed", now=True, encrypt=True)
    if "MAILBOX_SHARED" not in os.environ:  # A server goes by its own clock.
        lead.api().send("worker", "Urgent", now=True, expires_at="1h")
    poll = lead.api().ballots.create("poll", "Lunch?", choices=["a", "b"], participants="worker")
    lead.api().ballots.close(poll.id)
    before = subjects(worker.api())
    leave(lead, worker)
    days_pass(1)
    if leave is clean:
        assert subjects(worker.api()) == []

    (problem,) = problems(lead, "lost")
    obey(problem["command"], tmp_path)
    assert problems(lead, "lost") == []
    successor = Mailbox(worker.folder if leave is clean else lead.folder, "worker")
    assert subjects(successor) == [subject for subject in before if subject != "Urgent"]
    assert len(subjects(successor)) == 4
    assert subjects(Mailbox(lead.folder, "dlq")) == ["Expired: Urgent"] * ("Urgent" in before)


def test_a_sender_is_told_once_even_of_old_mail_and_under_require_signed(lead, worker, days_pass, home):
    (message,) = lead.api().send("worker", "Old", now=True)
    worker.api().sync()
    for days in (20, 1, 1):  # Its receipt is cleared.
        days_pass(days)
        lead.api().sync()
    (home / ".mailbox/config.yaml").write_text("require_signed: true\n")
    remove(lead, worker)
    for _ in range(2):
        days_pass(1)
        (report,) = lead.api().list()
    assert (report.subject, message.id in report.body) == ("Never read: 1 message to worker", True)
    assert "Sent " in obey(report.body.split("`")[1], lead.folder).out


def test_lost_mail_with_no_copy_left_is_reported_and_keeps_no_other_back(lead, worker, alice):
    for one in (alice, lead):
        one.api().send("worker", "Hello", now=True)
    worker.api().sync()
    remove(lead, worker)
    shutil.rmtree(alice.folder)
    assert sorted(one["outcome"] for one in lead.json("resend", "--lost", "@all")) == ["no_copy", "resent"]
    assert problems(lead, "lost") == []


def test_another_machine_learns_of_a_departure_from_the_sweep(lead, worker, days_pass):
    remove(lead, worker)
    days_pass(1)
    lead.api().sync()
    rewrite(lead, "agents", "worker", lambda value: value["places"][0].update(machine="elsewhere"))
    assert known(lead) == {"lead"}


def test_nothing_that_still_runs_brings_a_removed_workspace_back(lead, worker):
    script = worker.api()
    lead.api().send("worker", "First", now=True)
    script.read()
    running = [worker.start(command) for command in ("watch", "wait")]
    eventually(lambda: len(presence.of(context_of(script), "worker").waiters) == 2)
    remove(lead, worker)
    lead.api().send("worker", "Second", now=True)
    for result in map(finish, running):
        assert (result.status, "has been removed" in result.err) == (1, True)
    with pytest.raises(StorageError):
        script.sync()
    assert not worker.folder.exists()
    assert subjects(Mailbox(lead.folder, "worker")) == ["Second"]


def test_nor_does_a_hook_or_a_server(lead, tmp_path):
    git(lead.folder, "worktree", "add", "--detach", tmp_path / "tree")
    tree = type(lead)("tree", tmp_path / "tree", named=False)
    session = HostSession(tree)
    session.hook("start")
    client = Client(tree, "--workspace", tree.folder)
    client.call("send", to="lead", subject="Hello", body="Hi.")
    # The server notes the event after its answer, and git cannot remove a folder that is being written to.
    journal = tree.folder / ".mailbox/state/channel/tree.log"
    eventually(lambda: journal.exists() and "\nsent " in journal.read_text())
    remove(lead, tree)
    lead.api().send("tree", "Late", now=True)
    for moment in ("tool", "stop", "end"):
        session.hook(moment)
    assert "has been removed" in str(client.refused("send", to="lead", subject="Again", body="Hi."))
    client.close()
    assert not tree.folder.exists()
    assert (known(lead), subjects(Mailbox(lead.folder, "tree"))) == ({"lead"}, ["Late"])


def test_a_forgotten_agents_name_goes_to_no_newcomer_while_mail_waits_for_it(lead, tmp_path, days_pass):
    def newcomer():
        git(lead.folder, "worktree", "add", "--detach", tmp_path / "tree")
        mailbox = Mailbox(tmp_path / "tree")
        found = subjects(mailbox), mailbox.agent
        git(lead.folder, "worktree", "remove", "--force", tmp_path / "tree")
        return found

    def sweep_after(*days):
        for passed in days:
            days_pass(passed)
            lead.api().sync()

    assert newcomer() == ([], "tree")
    lead.api().send("tree", "For the first", now=True)
    sweep_after(1, 15, 1)
    assert "tree" not in presence.of_all(context_of(lead.api()))
    assert newcomer()[0] == []
    context = context_of(Mailbox(lead.folder, "tree"))
    assert sync.pull(context) == 1
    sweep_after(1)
    assert newcomer() == ([], "tree")


def test_an_agent_of_0_3_leaves_too_and_its_mail_is_found(lead, agent, release_0_3):
    old = agent("old")
    lead.api().send("old", "Unread", now=True)
    old.run("list", command=release_0_3.command)
    assert "old" in known(lead)
    shutil.rmtree(old.folder)
    assert known(lead) == {"lead"}
    assert "Sent " in obey(problems(lead, "lost")[0]["command"], lead.folder).out


def test_a_year_of_short_lived_workspaces_leaves_little_behind(lead, alice, home, tmp_path, days_pass):
    """One every three days, which leaves the same traces in a third of the time."""
    from ainbox._crypto import keyring

    alice.api().sync()
    for day in range(0, 365, 3):
        folder = tmp_path / f"trees/{day}"
        (folder / ".mailbox/inbox").mkdir(parents=True)
        worker = Mailbox(folder, f"w{day}")
        keyring.init(context_of(worker))
        if day == 0:
            worker.send("alice", "Signed", now=True)
        assert {one.to for one in lead.api().send("@all", "News", now=True)} == {"alice", worker.agent}
        if day % 2:
            worker.sync()
        shutil.rmtree(folder)
        days_pass(3)

    assert len(views.status_text(api.status(lead.api()), "lead").splitlines()) < 20
    assert len(status(lead)["agents"]) < 12
    assert lead.api().ballots.create("motion", "Ship?", participants="@all").participants == ["alice"]
    state = [home / ".mailbox/state", home / ".mailbox/shared/records", home / ".cache"]
    for folder in {path.parent for top in state for path in top.rglob("*")}:
        assert len(os.listdir(folder)) < 25, folder
    backlogs = context_of(lead.api()).exchange.backlogs()
    assert all(backlogs[f"w{day}"].size == 1 for day in range(0, 365, 6))
    assert [one.signature for one in alice.api().list(None) if one.subject == "Signed"] == ["verified"]
