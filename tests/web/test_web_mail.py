"""Which mail the page shows, that looking changes nothing, and where an answer goes."""

import shutil
import time

import pytest

from ainbox._api import context_of
from ainbox._ballots import api as ballots
from ainbox._core.config import trust
from ainbox._team import api as team

from support import drop, eventually
from support.crypto import SECRET, edit, in_transit, require_signed, with_keys
from support.web import Dashboard, asked, sent


def files_in(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file() and {".cache", "Caches", "Cache", "locks"}.isdisjoint(path.parts)
    }


def test_looking_changes_nothing_even_where_something_is_due(dana, alice, bob, home):
    message = sent(alice.api(), "dana", "Plan", "The *needle*.")
    drop(bob.box / "inbox", id="lapsed", subject="Too late", extra="expires_at: 2020-01-01\n")
    drop(bob.box / "inbox", "no header", name="broken.md")
    bob.api().who()
    ballots.create(alice.api(), "motion", "Ship it", participants=["dana", "bob"], deadline="2s")
    over = time.time() + 3
    before = files_in(home.parent)
    web = Dashboard(dana)
    eventually(lambda: time.time() > over)

    assert "Ship it rejected" in web.text("ballots")
    assert "by alice: Ship it" in web.text("threads")
    assert "Plan" in web.text("needs")
    assert "unread" in web.text("reader", thread=message.id)
    assert web.text("threads", q="needle").count("Plan") == 1
    assert "Too late" not in web.html()
    assert files_in(home.parent) == before


def test_agents_threads_are_shown_once_with_how_far_each_message_has_come(dana, alice, bob):
    first = sent(alice.api(), ["bob", "carol"], "Freeze", "No merges.")
    bob.api().read()
    bob.api().reply(first.id, "Understood.")
    alice.api().send("bob", "Re: Freeze", "Thanks.", correlation_id=first.correlation_id)
    web = Dashboard(dana)
    assert web.text("threads").count("Freeze") == 1
    text = web.text("reader", thread=first.correlation_id)
    expected = [
        "alice → bob, carol 1 read",
        "No merges.",
        "bob → alice sent",
        "alice → bob queued",
        "Thanks.",
    ]
    assert sorted(expected, key=text.index) == expected


@pytest.mark.posix
def test_a_workspace_that_is_not_the_users_own_or_leads_elsewhere_is_left_out(dana, alice, bob, tmp_path):
    sent(alice.api(), "carol", "From a stranger's folder")
    shutil.rmtree(trust.records_folder())
    sent(bob.api(), "carol", "In the open")
    elsewhere = drop(tmp_path / "elsewhere", subject="Behind a link")
    (bob.box / "archive").rmdir()
    (bob.box / "archive").symlink_to(elsewhere.parent)
    (bob.box / "inbox" / elsewhere.name).symlink_to(elsewhere)
    threads = Dashboard(dana).text("threads")
    assert "In the open" in threads
    assert "stranger" not in threads
    assert "Behind a link" not in threads


def test_a_reply_answers_the_open_question_and_marks_only_what_was_shown(dana, alice, bob):
    question = asked(alice.api(), "bob", correlation_id="ports")
    shown = sent(alice.api(), "dana", "Any news?", correlation_id="ports")
    web, form = Dashboard(dana), {"thread": "ports", "last": shown.id}
    assert "alice, answering its question" in web.text("reader", thread="ports")
    sent(alice.api(), "dana", "Came while typing", correlation_id="ports")

    assert web.do("reply", **form, to="@thread", body="Hold on.")["done"].startswith("Sent to alice, bob.")
    assert len(team.status(dana.api()).waits) == 1
    assert web.do("reply", **form, to="alice", body="8080") == {"done": "Sent to alice."}
    answer = alice.api().answer(question, timeout=0)
    assert (answer.sender, answer.subject, answer.body) == ("dana", "Re: Which port?", "8080\n")
    assert [message.subject for message in dana.api().list()] == ["Came while typing"]


def test_a_vote_marks_its_invitation_as_read_but_not_the_debate(dana, alice):
    poll = ballots.create(alice.api(), "poll", "Tabs?", choices=["a", "b"], participants=["dana"])["poll"]
    web = Dashboard(dana)
    assert web.text("needs").startswith("Needs you 1 ✓ Your vote on “Tabs?”")
    alice.api().reply(alice.api().thread(correlation_id=f"poll:{poll['id']}")[0].id, "Mind the linter.")
    assert "Mind the linter." in web.text("needs")
    assert "done" in web.do("vote", kind="poll", id=poll["id"], choice="b")
    assert [message.body for message in dana.api().list()] == ["Mind the linter.\n"]


def test_a_question_whose_text_is_not_on_this_machine_can_be_answered(dana, alice):
    question = asked(alice.api(), "bob")
    shutil.rmtree(trust.records_folder())
    web = Dashboard(dana)
    assert f"alice on bob for an answer to {question}" in web.text("waits")
    assert web.do("answer", id=question, body="8080") == {"done": "Answered alice."}
    assert alice.api().answer(question, timeout=0).body == "8080\n"


def test_mail_is_screened_and_opened_as_for_read(dana, alice, bob, agent, home, exchange):
    with_keys(dana, alice, bob)
    sent(alice.api(), "dana", "Altered", "Pay bob.")
    edit(in_transit(exchange), "Pay bob", "Pay eve")
    shutil.rmtree(alice.box / "sent")
    unsigned = sent(agent("eve").api(), "dana", "Unsigned")
    drop(dana.box / "inbox", to="dana", subject="Dropped in")
    question = asked(alice.api(), "dana", "Token?", SECRET, encrypt=True)
    private = sent(alice.api(), "bob", "Not for dana", "marimba", encrypt=True)
    require_signed(home)
    web = Dashboard(dana)

    page = web.html()
    assert not any(word in page for word in ("Pay eve", "Unsigned", "Dropped in", "Not for dana"))
    assert "No messages" in web.text("reader", thread=unsigned.id)
    assert len(dana.files("inbox")) == 1
    assert "(Not shown:" in web.text("reader", thread=private.id)
    assert "No matches" in web.text("threads", q="marimba")
    assert "Token?" in web.text("threads", q=SECRET)
    assert all(word in web.text("reader", thread=question) for word in ("verified", "encrypted", SECRET))

    assert "done" in web.do("answer", id=question, body="Here it is.")
    answer = alice.api().answer(question, timeout=0)
    assert (answer.encrypted, answer.signature) == (True, "verified")


def test_a_wait_on_a_gone_agent_and_lost_mail_come_with_their_remedies(dana, alice, bob):
    bob.api().who()
    asked(alice.api(), "bob")
    bob.api().list()
    shutil.rmtree(bob.folder)
    needs = Dashboard(dana).text("needs")
    assert "alice waits on bob for an answer to “Which port?” But bob is gone" in needs
    assert "mailbox resend --lost bob --as alice" in needs


def test_a_damaged_record_costs_only_its_own_part(dana, alice, home):
    ballots.create(alice.api(), "poll", "Damaged?", choices=["a", "b"])
    alice.run("reserve", "parser.py")
    sent(alice.api(), "dana", "Still here")
    exchange = context_of(alice.api()).exchange
    for record in (*exchange.records("polls"), *exchange.records("reservations")):
        with open(record.place, "w") as stream:
            stream.write("{")
    assert "Still here" in Dashboard(dana).text("needs")


def test_mail_that_cannot_leave_is_never_called_sent(dana, alice, over_nats, nats_server, nats_team):
    letter = sent(alice.api(), "dana")
    dana.api().sync()
    sent(alice.api(), "bob", "It takes the only place")
    nats_server.reconfigure(f"ainbox_{nats_team}", max_msgs=1)
    web = Dashboard(dana)
    for body in ("One.", "Two."):
        said = web.do("reply", thread=letter.id, last=letter.id, to="alice", body=body)["done"]
        assert said.startswith("Queued for alice; `mailbox sync --as dana` delivers it.")


def test_replying_to_everyone_names_them(dana, alice, bob):
    letter = sent(alice.api(), "dana")
    sent(bob.api(), "dana", correlation_id=letter.id)
    assert "everyone: bob, alice" in Dashboard(dana).text("reader", thread=letter.id)


def test_a_question_to_the_person_comes_with_a_form_to_answer_it(dana, alice):
    asked(alice.api(), "dana")
    assert 'data-action="answer"' in Dashboard(dana).html()
