"""What is decided or sent on the page is what the person was looking at, and what the page says is true."""

import signal

import pytest
from playwright.sync_api import expect

from ainbox._ballots import api as ballots
from ainbox._team import api as team

from support import eventually
from support.patching import patched
from support.web import asked, sent

IGNORED = "has just moved or changed"


def motion(creator, title, participants=("dana",), **terms):
    return ballots.create(creator.api(), "motion", title, participants=participants, **terms)["motion"]["id"]


def votes_on(reader, id):
    return [
        (one["vote"], one["reason"]) for one in ballots.show(reader.api(), "motion", id)["votes"]["responses"]
    ]


def middle(control):
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def stop_the_clock(page):
    """All that has changed so far is long ago, and all that changes from now on has just happened."""
    page.evaluate("window.step = 1e4; performance.now(); window.step = 0")


def is_ignored(page, press):
    page.evaluate("document.getElementById('toast').textContent = ''")
    press()
    return IGNORED in page.locator("#toast").text_content()


def test_a_motion_that_comes_under_the_pointer_gets_no_vote(visit, alice):
    meant = motion(alice, "Tidy the docs")
    page = visit()
    yes = page.locator("#needs").get_by_role("button", name="yes")
    spot = middle(yes)
    stop_the_clock(page)
    other = motion(alice, "Drop the data")
    expect(yes).to_have_count(2)
    assert middle(yes.first) == spot
    assert is_ignored(page, lambda: page.mouse.click(*spot))
    assert is_ignored(page, lambda: page.touchscreen.tap(*spot))
    assert is_ignored(page, lambda: yes.last.press("Enter"))
    assert is_ignored(page, lambda: yes.last.press("Space"))
    page.mouse.move(*spot)
    page.mouse.down()
    stop_the_clock(page)
    assert is_ignored(page, page.mouse.up)
    assert votes_on(alice, meant) == votes_on(alice, other) == []

    # The first click of two is meant. The second comes when the next motion has slid into its place.
    page.mouse.click(*spot)
    expect(page.locator("#toast")).to_contain_text(f"“Drop the data” ({other})")
    expect(yes).to_have_count(1)
    assert middle(yes) == spot
    assert is_ignored(page, lambda: page.mouse.click(*spot))
    stop_the_clock(page)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.locator("#needs").get_by_role("button", name="no", exact=True).click()
    expect(yes).to_have_count(0)
    assert (votes_on(alice, meant), votes_on(alice, other)) == ([("no", "")], [("yes", "")])


def test_a_reply_answers_the_question_that_it_was_written_for(visit, alice, dana):
    first = asked(alice.api(), "dana", "Keep the backups?", correlation_id="disk")
    page = visit()
    page.locator("#threads a").click()
    box, send = page.get_by_label("Your reply"), page.get_by_role("button", name="Send", exact=True)
    box.fill("Yes.")
    second = asked(alice.api(), "dana", "Wipe the disk?", correlation_id="disk")
    expect(page.locator("article")).to_have_count(2)
    send.click()
    expect(box).to_have_value("")
    assert [wait.id for wait in team.status(dana.api()).waits] == [second]
    assert alice.api().answer(first, timeout=0).body == "Yes.\n"

    # Nor does text pass to another question when its own is settled.
    expect(page.locator("#reader option:checked")).to_contain_text("Wipe the disk?")
    box.fill("No.")
    dana.api().reply(second, "From a terminal.")
    third = asked(alice.api(), "dana", "Stop, then?", correlation_id="disk")
    expect(page.locator("#messages")).to_contain_text("Stop, then?")
    send.click()
    expect(page.locator("#reader")).to_contain_text("no longer open")
    assert [wait.id for wait in team.status(dana.api()).waits] == [third]
    page.get_by_label("Reply to").select_option(index=0)
    send.click()
    expect(box).to_have_value("")
    assert alice.api().answer(third, timeout=0).body == "No.\n"


def test_all_that_is_voted_on_is_shown_and_so_is_ones_own_vote(visit, alice):
    refs = ["release-1", "release-2"]
    for ref in refs:
        motion(alice, "Deploy", ref=ref, scope="production")
    options = [f"{'Move the orders to the new cluster, ' * 7}and {end}" for end in ("keep", "delete")]
    ballots.create(alice.api(), "poll", "How?", choices=options, participants=["dana", "bob"])
    page = visit()
    for part in ("#needs", "#ballots"):
        for words in (*refs, *options, "production"):
            expect(page.locator(part)).to_contain_text(words)
    page.locator("#needs").get_by_role("button", name="and delete").click()
    expect(page.locator("#ballots")).to_contain_text(f"You have voted “{options[1]}”")


def test_a_preview_keeps_every_character_and_leads_to_the_whole_text(visit, alice):
    words = r"delete src/__init__.py and build/*/*.o ? C:\.git &amp;"
    asked(alice.api(), "dana", "Clean up", f"{words} {'Mind you. ' * 30}The very end.")
    page = visit()
    for part in ("#needs blockquote", "#threads .preview"):
        expect(page.locator(part)).to_contain_text(words, use_inner_text=True)
    page.locator("#needs").get_by_text("Whole text").click()
    expect(page.locator("#needs pre", has_text="The very end.")).to_be_visible()
    page.locator("#threads a").click()
    expect(page.locator("#reader .prose")).to_contain_text(words)


def test_half_written_text_outlasts_a_reload_and_a_restart(visit, alice, bob, dana, home):
    asked(alice.api(), "dana", "Which port?")
    settled = asked(bob.api(), "dana", "Which host?")
    ship = motion(alice, "Ship it")
    for sender in (alice, bob):
        sent(sender.api(), "dana", "Lunch", correlation_id="lunch")
    page = visit()
    answer, reason = page.get_by_role("textbox", name="Answer alice"), page.get_by_label("Your reason")
    reply, to = page.get_by_label("Your reply"), page.get_by_label("Reply to")
    answer.fill("Eighty")
    page.get_by_role("textbox", name="Answer bob").fill("The old one")
    reason.fill("Tests pass")
    page.locator("#threads a", has_text="Lunch").click()
    to.select_option("alice")
    reply.fill("For alice alone")
    page.reload()
    expect(reply).to_have_value("For alice alone")
    expect(to).to_have_value("alice")

    eventually(lambda: page.evaluate("localStorage.length") == 0)  # The server has them all.
    first = page.web
    dana.api().reply(settled, "From a terminal.")
    visit()
    first.process.kill()
    assert page.web.host != first.host
    expect(answer).to_have_value("Eighty")
    expect(page.locator("#unsent li", has_text="Which host?")).to_contain_text("The old one")

    page.web.process.kill()
    page.web.process.wait()
    expect(page.locator("#connection")).to_have_text("Offline")
    answer.fill("Eighty-one")
    visit("--port", page.web.host.partition(":")[2])
    expect(answer).to_have_value("Eighty-one")

    page.locator("#needs").get_by_role("button", name="yes").click()
    expect(page.locator("#ballots .tag")).to_have_text("accepted")
    assert votes_on(alice, ship) == [("yes", "Tests pass")]
    page.locator("#unsent a", has_text="Lunch").click()
    expect(to).to_have_value("alice")
    reply.press("Control+Enter")
    expect(page.locator("#toast")).to_have_text("Sent to alice.")
    page.keyboard.press("Escape")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Discard").click()
    eventually(lambda: page.evaluate("localStorage.length") == 0)
    (kept,) = home.glob(".mailbox/state/web-drafts/*/*.json")
    assert "Eighty-one" in kept.read_text()


def test_a_reply_whose_answer_was_lost_is_sent_once_even_across_a_restart(visit, alice):
    sent(alice.api(), "dana")
    page = visit()
    page.locator("#threads a").click()
    page.route(
        "**/do/reply",
        lambda route: (route.fetch(headers={"Origin": f"http://{page.web.host}"}), route.abort()),
    )
    box = page.get_by_label("Your reply")
    box.fill("Just once.")
    for _ in range(2):
        with page.expect_event("requestfailed", lambda request: request.url.endswith("/do/reply")):
            box.press("Control+Enter")
        expect(page.locator("#reader form[aria-busy]")).to_have_count(0)
    expect(page.locator("#reader")).to_contain_text("may not have been done")
    page.unroute("**/do/reply")
    eventually(lambda: page.evaluate("localStorage.length") == 0)
    visit()
    page.locator("#threads a").click()
    expect(box).to_have_value("Just once.")
    box.press("Control+Enter")
    expect(box).to_have_value("")
    assert [message.body for message in alice.api().list()] == ["Just once.\n"]


@pytest.mark.posix
def test_a_decided_motion_a_question_in_a_circle_and_a_frozen_server(visit, alice, bob, dana):
    decided = motion(alice, "Ship it", participants=["bob", "dana"], quorum=1)
    ballots.vote(bob.api(), "motion", decided, "yes")
    asked(dana.api(), "alice", "How far are you?")
    asked(alice.api(), "dana", "Which port?")
    page = visit()
    for part in ("#needs", "#threads"):
        expect(page.locator(part)).to_contain_text("Motion accepted: Ship it")
    expect(page.locator("body")).not_to_contain_text("Motion open")
    expect(page.locator("#needs li.need", has_text="Which port?")).to_have_count(1)
    expect(page.locator("#needs").get_by_role("textbox")).to_have_attribute("placeholder", "Answer alice")

    page.clock.install()
    page.reload()
    expect(page.locator("#connection")).to_have_text("Live")
    page.web.process.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: page.clock.fast_forward(60_000) or page.inner_text("#connection") == "Offline")
        expect(page.locator("#failure")).to_contain_text("does not answer")
    finally:
        page.web.process.send_signal(signal.SIGCONT)
    expect(page.locator("#connection")).to_have_text("Live")


def test_a_run_of_another_project_is_shown_with_checkpoints_and_who_is_quiet(visit, agent, alice):
    lead, ann = (agent(name, folder=alice.folder) for name in ("lead", "ann"))
    run = ("--run", "job")
    lead.run(*run, "run-create", "--label", "Export")
    task = lead.json(*run, "assign", "--to=ann", "--send-key=t", "--body=Export orders.")["data"]["message"]
    text = "## Progress\nHalf of the rows.\n## Next action\nQuote the commas."
    ann.run(*run, "checkpoint", "save", f"--task={task['id']}", stdin=text)
    page = visit(command=patched({"ainbox._web.runs._QUIET_SECONDS": 0}))
    for words in ("Export orders.", "Next: Quote the commas.", "Half of the rows.", "quiet for"):
        expect(page.locator("#runs")).to_contain_text(words)


def test_the_person_is_known_as_soon_as_the_page_is_open(visit, alice):
    page = visit(by_default=True, env={"LOGNAME": "erin"})
    expect(page.locator(".me")).to_contain_text("erin")
    assert alice.run("send", "--now", "--strict", "--to=erin", "--subject=Found you", "--body=Hi.").err == ""
    expect(page.locator("#needs")).to_contain_text("Found you")


def test_an_agent_in_whose_place_the_person_answers_is_told_and_owes_nothing(visit, alice, bob):
    for one, other, subject in [(bob, "alice", "Which host?"), (alice, "bob", "Which port?")]:
        asked(one.api(), other, subject)
    page = visit()
    page.get_by_role("textbox", name="in place of").fill("The default.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#graph .edge")).to_have_count(1)
    page.locator("#waits-list a").click()
    page.get_by_label("Your reply").fill("The usual.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Your reply")).to_have_value("")
    for one in (alice, bob):
        assert "Answered in your place" in one.run("list").out
        assert "reply --id" not in one.run("brief").out
