"""Projects on one exchange, whose agents may have the same names."""

import shutil
import time

import pytest

from ainbox import Mailbox, UnreachableError
from ainbox._api import context_of
from ainbox._core.exchange import presence
from ainbox._core.mail import sync
from ainbox._team.status import team_status

from support import MAILBOX, git, program, repository
from support.nats_servers import Server


@pytest.fixture
def member(agent, tmp_path):
    """Makes a known agent, in a worktree of its own of that project."""

    def make(project, name, folder=None):
        main, tree = tmp_path / project, tmp_path / f"{project}-{folder or name}"
        git(main if main.exists() else repository(main), "worktree", "add", "--detach", tree)
        made = agent(name, folder=tree)
        made.api().sync()
        return made

    return make


def test_project_is_the_agents_of_the_senders_project_unless_a_group_has_that_name(member):
    lead = member("shop", "lead")
    member("blog", "writer")
    assert "@project reaches nobody but you" in lead.fails(3, "send", "--to=@project", "--subject=s")
    member("shop", "builder")
    member("shop", "tester")
    assert [copy.to for copy in lead.api().send("@project", "s")] == ["builder", "tester"]
    assert [copy.to for copy in lead.api().send("@all", "s")] == ["builder", "tester", "writer"]
    motion = lead.json("create-motion", "--title=Ship", "--participant=@project")
    assert motion["participants"] == ["builder", "tester"]
    lead.run("group", "add", "project", "writer")
    assert [copy.to for copy in lead.api().send("@project", "s")] == ["writer"]


@pytest.fixture(params=["folder", pytest.param("nats", marks=pytest.mark.slow)])
def either_exchange(request):
    if request.param == "nats":
        request.getfixturevalue("over_nats")


def unread(one):
    return [message.subject for message in one.api().list(None)][::-1]


def test_each_reviewer_gets_its_own_projects_mail_whoever_pulls_first(either_exchange, member, alice):
    shop, blog = member("shop", "builder"), member("blog", "builder")
    shop.api().send("reviewer", "before it came", now=True)
    ours, theirs = member("shop", "reviewer"), member("blog", "reviewer")
    for number in range(2):
        shop.api().send("reviewer", f"shop {number}", now=True)
        alice.api().send("reviewer", f"either {number}", now=True)
        blog.api().send("reviewer", f"blog {number}", now=True)
    assert unread(theirs) == ["either 0", "blog 0", "either 1", "blog 1"]
    assert unread(ours) == ["before it came", "shop 0", "shop 1"]
    assert [one["uncollected"] for one in shop.json("status")["agents"]] == [0, 0, 0]


def test_an_answer_goes_to_the_very_agent_that_asked(either_exchange, member):
    asker, oracle = member("shop", "builder"), member("blog", "oracle")
    namesakes = [member("blog", "builder"), member("shop", "builder", "second")]
    asking = asker.start("ask", "--to=oracle", "--subject=Port?", "--body=Say.")
    question = oracle.api().wait(timeout=60)
    assert question.fields == {"reply_expected": "true"}
    assert "you asked" not in namesakes[0].run("brief").out
    asking.kill()
    oracle.run("step-in", "--id", question.id, "--body=4821")
    oracle.api().reply(question.id, subject="reply")
    oracle.api().reply_all(question.id, subject="to all")
    oracle.api().send("builder", "by hand", in_reply_to=question.id, now=True)
    assert list(map(unread, namesakes)) == [[], []]
    assert unread(asker) == ["Re: your question to oracle", "reply", "to all", "by hand"]


def test_all_reaches_each_namesake_once_and_so_does_a_repeat(member, alice):
    reviewers = [member("shop", "reviewer"), member("blog", "reviewer")]
    first, again = ([one.id for one in alice.api().send("@all", "s", send_key="k", now=True)] for _ in "12")
    assert first == again
    assert list(map(unread, reviewers)) == [["s"], ["s"]]


def test_reply_all_reaches_those_whom_the_author_meant(member):
    lead, ours = member("shop", "lead"), member("shop", "reviewer")
    writer, theirs = member("blog", "writer"), member("blog", "reviewer")
    lead.api().send("reviewer,writer", "Plan", now=True)
    writer.api().reply_all(writer.api().read().id)
    assert (unread(theirs), unread(ours)) == ([], ["Plan", "Re: Plan"])


def test_mail_for_one_that_is_gone_passes_to_its_successor_or_expires_and_reaches_no_stranger(
    either_exchange, member, alice, monkeypatch
):
    lead, first, stranger = member("shop", "lead"), member("shop", "fixer"), member("blog", "fixer")
    first.api().send("lead", "Done", now=True)
    git(lead.folder, "worktree", "remove", "--force", first.folder)
    lead.api().reply(lead.api().read().id)
    assert unread(stranger) == []
    second = member("shop", "fixer", "second")
    assert unread(second) == ["Re: Done"]

    (sent,) = lead.api().send("fixer", "Never fetched", now=True)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 31 * 86400)
    assert unread(stranger) == []
    assert Mailbox(alice.folder, "dlq").read().fields["original_id"] == sent.id


def test_own_mail_comes_though_the_exchange_has_no_room_for_a_notice(
    member, over_nats, nats_server, nats_team, monkeypatch
):
    shop, blog = member("shop", "lead"), member("blog", "lead")
    member("shop", "fixer")
    fixer = member("blog", "fixer")
    shop.api().send("fixer", "Never fetched", now=True)
    blog.api().send("fixer", "Mine", now=True)
    nats_server.reconfigure(f"ainbox_{nats_team}", max_msgs=2)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 31 * 86400)
    assert unread(fixer) == ["Mine"]


def test_own_mail_is_reported_in_order_though_the_server_is_lost_before_it_is_told(
    member, tmp_path, monkeypatch
):
    with Server(tmp_path / "server") as server:
        monkeypatch.setenv("MAILBOX_SHARED", server.url())
        lead, fixer = member("shop", "lead"), member("shop", "fixer")
        member("blog", "fixer")
        subjects = [f"Step {number}" for number in range(8)]
        for subject in subjects:
            lead.api().send("fixer", subject, now=True)
        context, reported = context_of(fixer.api()), []
        receive = sync._receive
        monkeypatch.setattr(sync, "_receive", lambda *given: (receive(*given), server.kill())[0])
        monkeypatch.setattr(context, "emit", lambda event, messages: reported.extend(messages))
        with pytest.raises(UnreachableError):
            sync.pull(context)
    assert [message.subject for message in reported] == subjects


def test_signed_and_sealed_mail_is_routed_too(member):
    builder, ours, theirs = member("shop", "builder"), member("shop", "reviewer"), member("blog", "reviewer")
    builder.run("keys", "init")
    ours.run("keys", "init")
    builder.api().send("reviewer", "Secret", encrypt=True, now=True)
    assert unread(theirs) == []
    read = ours.api().read()
    assert (read.subject, read.signature, read.fields) == ("Secret", "verified", {})


def test_0_3_reads_and_verifies_routed_mail_and_its_place_counts(either_exchange, member, agent, release_0_3):
    builder, theirs, old = (
        member("shop", "builder"),
        member("blog", "reviewer"),
        {"command": release_0_3.command},
    )
    ours = agent("reviewer", folder=builder.folder.parent / "shop")
    ours.run("keys", "init", **old)
    builder.run("keys", "init")
    sent = builder.send("reviewer", "Secret", "--encrypt")
    assert unread(theirs) == []
    read = ours.json("read", **old)
    assert (read["subject"], read["signature"]) == ("Secret", "verified")
    ours.run("reply", "--id", sent, "--body=Seen.", **old)
    assert builder.api().read().signature == "verified"


@pytest.mark.linux
@pytest.mark.parametrize("layout", ["clones", "worktrees"])
def test_two_containers_that_were_given_one_name_keep_their_mail_apart(agent, alice, tmp_path, layout):
    (tmp_path / "workspace").mkdir()
    seat, containers = agent("seat", folder=tmp_path / "workspace"), {}
    seat.naming = []
    for label in ("one", "two"):
        if layout == "clones":
            repository(tmp_path / label)
        else:
            git(repository(tmp_path / "main"), "worktree", "add", "--detach", tmp_path / label)
        script = f'mount --bind {tmp_path / label} {seat.folder} && cd {seat.folder} && exec "$@"'
        containers[label] = {"command": [program("unshare"), "-rm", "sh", "-c", script, "sh", *MAILBOX]}
        seat.run("config", "--set", "agent_id", "worker", **containers[label])
    for label, inside in containers.items():
        alice.api().reply(seat.send("alice", label, **inside))
        seat.run("--as=lead", "send", "--now", "--to=worker", f"--subject=Job {label}", **inside)
    for label, inside in reversed(containers.items()):
        assert seat.subjects(**inside) == [f"Re: {label}", f"Job {label}"]


def test_a_ballot_and_its_mail_concern_no_namesake(either_exchange, member):
    lead, ours = member("shop", "lead"), member("shop", "reviewer")
    other_lead, theirs = member("blog", "lead"), member("blog", "reviewer")
    motion = lead.api().ballots.create("motion", "Ship", participants=["reviewer"], advisory=True)
    assert (unread(theirs), theirs.notices()) == ([], [])
    assert "ballot" in [notice.kind for notice in ours.notices()]
    assert "is another project's" in theirs.fails(3, "vote-motion", "--id", motion.id, "--vote=no")
    ours.run("vote-motion", "--id", motion.id, "--vote=yes")
    assert (unread(other_lead), unread(theirs)) == ([], [])
    assert unread(lead) == ["Motion accepted: Ship"]
    assert unread(ours) == ["Motion open: Ship", "Motion accepted: Ship"]

    poll = lead.json("create-poll", "--question=Tabs?", "--option=yes", "--option=no")["id"]
    ours.run("vote-poll", "--id", poll, "--option=yes")
    assert "replaces the vote" in theirs.run("vote-poll", "--id", poll, "--option=no").err
    lead.run("close-poll", "--id", poll)
    assert (len(unread(ours)), unread(theirs)) == (2, ["Poll closed: Tabs?"])


def test_the_sender_is_warned_if_only_several_other_projects_have_the_name(member):
    lead = member("docs", "lead")
    sending = ("send", "--now", "--to=reviewer", "--subject=s")
    member("shop", "reviewer"), member("shop", "reviewer", "second")
    assert lead.run(*sending, "--strict").err == ""
    member("blog", "reviewer")
    assert "2 other projects have an agent named 'reviewer'" in lead.run(*sending).err
    assert "2 other projects" in lead.fails(3, *sending, "--strict")
    assert lead.run("send", "--now", "--to=@all", "--subject=s", "--strict").err == ""
    ours = member("docs", "reviewer")
    assert lead.run(*sending, "--strict").err == ""

    git(lead.folder, "worktree", "remove", "--force", ours.folder)
    assert "'reviewer' is gone" in lead.run(*sending).err
    assert "'reviewer' is gone" in lead.fails(3, "ask", "--to=reviewer", "--subject=s", "--body=b")


def test_an_answer_follows_a_name_to_a_folder_that_came_after_its_own_was_deleted(agent, alice, tmp_path):
    def bot(folder):
        (tmp_path / folder).mkdir()
        return agent("bot", folder=tmp_path / folder)

    first, rival = bot("run-1"), bot("rival")
    asked = first.send("alice")
    rival.run("list")
    shutil.rmtree(first.folder)
    assert "'bot' is gone" in alice.run("reply", "--id", asked, "--body=b").err
    assert (unread(rival), unread(bot("run-2"))) == ([], ["Re: Hello"])


def test_mail_for_a_forgotten_agent_reaches_no_newcomer_in_another_project(member, agent, monkeypatch):
    lead, fixer = member("shop", "lead"), member("shop", "fixer")
    lead.api().send("fixer", "Waiting", now=True)
    git(lead.folder, "worktree", "remove", "--force", fixer.folder)
    now = time.time()
    for day in (1, 20, 21):
        monkeypatch.setattr(time, "time", lambda day=day: now + day * 86400)
        lead.api().sync()
    assert "fixer" not in presence.of_all(context_of(lead.api()))
    blog = member("blog", "lead")
    assert sync.pull(context_of(Mailbox(blog.folder, "fixer"))) == 0  # A hook pulls before it announces.
    assert unread(member("blog", "fixer")) == []
    assert unread(member("shop", "fixer", "second")) == ["Waiting"]


def test_what_a_removed_worktree_leaves_behind_reaches_no_namesake_in_the_weeks_after(member, monkeypatch):
    lead, fixer = member("shop", "lead"), member("shop", "fixer")
    strangers = [member("blog", "lead"), member("blog", "fixer")]
    lead.api().send("fixer", "Pulled", now=True)
    fixer.api().sync()
    lead.api().send("fixer", "Waiting", now=True)
    git(lead.folder, "worktree", "remove", "--force", fixer.folder)
    now = time.time()
    for day in (1, 20, 21):
        monkeypatch.setattr(time, "time", lambda day=day: now + day * 86400)
        assert list(map(unread, strangers)) == [[], []]
    assert unread(lead) == ["Never read: 1 message to fixer"]
    (problem,) = [one for one in team_status(lead.api()).problems if one.agents == ("fixer",)]
    assert problem.command == "mailbox read --all --as fixer"
    assert Mailbox(lead.folder, "fixer").read().subject == "Waiting"
