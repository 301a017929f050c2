"""The page as a person uses it."""

from playwright.sync_api import expect

from ainbox import Mailbox
from ainbox._ballots import api as ballots
from ainbox._reservations import api as reservations
from ainbox._team import api as team

from support import finish
from support.web import asked, sent

HOSTILE = "<img src=x onerror=document.title='owned'>'\"{{7*7}}"

# The lowest contrast of any text with what lies behind it, as WCAG reckons it.
WORST_CONTRAST = """() => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colors) => {
    for (const color of colors) { paint.fillStyle = color; paint.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map(
      (v) => v <= 10 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (one) => one ? [...behind(one.parentElement), getComputedStyle(one).backgroundColor] : [];
  return [...document.querySelectorAll("body :not(svg *)")]
    .filter((one) => one.checkVisibility() && [...one.childNodes].some((node) => node.data?.trim()))
    .map((one) => {
      const ratio = light(behind(one)) / light([getComputedStyle(one).color]);
      return [Math.max(ratio, 1 / ratio), one.outerHTML];
    }).sort((a, b) => a[0] - b[0])[0];
}"""
STICKING_OUT = """() => [document.documentElement, ...document.querySelectorAll("section, .scrolls, dialog")]
  .filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.id || one.tagName)"""


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("one => one.matches(':focus-visible')"):
            return
    raise AssertionError("Tab never reaches it")


def test_a_circle_appears_live_and_an_answer_ends_it(visit, alice, bob):
    page = visit()
    expect(page.locator("section")).to_have_count(2)
    asked(bob.api(), "alice", "Which host?")
    asked(alice.api(), "bob", "Which port?")
    expect(page.locator("#needs")).to_contain_text("A circle of waits")
    expect(page.locator("#graph .edge.trouble")).to_have_count(2)
    expect(page).to_have_title("(1) AInbox")

    page.get_by_role("textbox", name="in place of").fill("Use the default.")
    page.get_by_role("button", name="Answer").click()
    expect(page.locator("#needs")).to_contain_text("Nothing needs you")
    expect(page.locator("#graph .edge")).to_have_count(1)
    assert len(team.status(alice.api()).waits) == 1


def test_news_takes_neither_text_nor_focus(visit, alice, bob, dana):
    first = asked(alice.api(), "dana", "First?")
    page = visit()
    box = page.get_by_role("textbox", name="Answer alice")
    box.fill("Half a thought")
    page.keyboard.press("ArrowLeft")
    asked(bob.api(), "carol")
    expect(page.locator("#needs li").first).to_contain_text("nobody collects")
    page.keyboard.type("!")
    expect(box).to_have_value("Half a though!t")

    dana.api().reply(first, "Answered in a terminal.")
    expect(page.locator(".outdated")).to_have_count(1)
    page.keyboard.type("?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".outdated .problem")).to_contain_text("no longer open")
    expect(box).to_have_value("Half a though!?t")
    box.fill("")

    sent(bob.api(), "alice", "Me too", correlation_id=first)
    thread = page.locator("#threads a", has_text="First?")
    expect(thread).to_contain_text("bob")
    thread.click()
    expect(page.locator(".outdated")).to_have_count(0)
    page.get_by_label("Your reply").fill("A draft")
    sent(alice.api(), "dana", body="Later words", correlation_id=first)
    expect(page.locator("#messages")).to_contain_text("Later words")
    expect(page.get_by_label("Your reply")).to_be_focused()
    expect(page.get_by_label("Reply to")).to_have_value("bob")
    page.keyboard.press("Escape")
    expect(page.locator("#messages")).to_have_count(0)
    thread.click()
    expect(page.get_by_label("Your reply")).to_have_value("A draft")

    page.web.process.kill()
    expect(page.locator("#connection")).to_have_text("Offline")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#reader")).to_contain_text("may not have been done")
    expect(page.get_by_label("Your reply")).to_have_value("A draft")


def test_the_keyboard_alone_searches_replies_votes_and_releases(visit, alice, bob, dana):
    sent(alice.api(), "bob", "Parser", "It drops **comments**.")
    sent(bob.api(), "alice", "Lunch")
    motion = ballots.create(alice.api(), "motion", "Ship it", participants=["dana"])["motion"]["id"]
    bob.run("reserve", "src/**")
    page = visit()
    keys = page.keyboard

    keys.type("/comments")
    hit = page.locator("#threads a")
    expect(hit).to_have_count(1)
    tab_to(page, hit)
    keys.press("Enter")
    expect(page.locator("#reader strong")).to_have_text("comments")
    tab_to(page, page.get_by_label("Your reply"))
    keys.type("Keep a/b.")
    keys.press("Control+Enter")
    expect(page.locator("article")).to_have_count(2)
    expect(page.get_by_label("Your reply")).to_have_value("")
    assert [(m.sender, m.body) for m in alice.api().list() if m.in_reply_to] == [("dana", "Keep a/b.\n")]
    keys.press("Escape")
    expect(hit).to_be_focused()

    tab_to(page, page.get_by_label("Your reason"))
    keys.type("Tests pass")
    keys.press("Shift+Tab")
    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(page.locator("#ballots .tag")).to_have_text("accepted")
    (response,) = ballots.show(alice.api(), "motion", motion)["votes"]["responses"]
    assert (response["voter"], response["vote"], response["reason"]) == ("dana", "yes", "Tests pass")

    tab_to(page, page.get_by_role("button", name="Release"))
    page.once("dialog", lambda question: question.dismiss())
    keys.press("Enter")
    assert reservations.reservations(dana.api())
    page.once("dialog", lambda question: question.accept())
    keys.press("Enter")
    expect(page.locator("#reservations")).to_have_count(0)
    assert bob.api().list()[0].body.startswith("dana released by force")


def test_a_run_is_shown_searched_and_its_question_answered(visit, dana, agent):
    ann, run = agent("ann", folder=dana.folder), ("--run", "job")
    dana.run(*run, "run-create", "--label", "Export")
    task = dana.json(*run, "assign", "--to=ann", "--send-key=t", "--body=Export orders.")["data"]["message"]
    route = ("--to=dana", f"--reply-to={task['id']}", "--type=question", "--send-key=q")
    ann.run(*run, "reply", *route, "--body=With *semicolons*?")
    page = visit()
    expect(page.locator("#runs")).to_contain_text("blocked")
    page.get_by_role("textbox", name="Answer ann").fill("Commas.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#needs")).not_to_contain_text("ann waits on you")
    expect(page.locator("#runs")).not_to_contain_text("blocked")

    page.get_by_role("searchbox").fill("semicolons")
    page.locator("#threads a", has_text="Run: Export").click()
    expect(page.locator("article").last).to_contain_text("Commas.")
    page.go_back()
    expect(page.locator("#reader")).to_be_hidden()


def test_the_plan_is_shown_by_state_and_follows_each_step(visit, alice):
    lead, ann = alice.api().tasks, Mailbox(alice.folder, "ann").tasks
    page = visit()

    def shows(state, text):
        expect(page.locator(f"#tasks [data-state={state}]")).to_contain_text(text)

    lead.add("Design the schema", key="schema", files="db/*.sql", review="alice")
    lead.add("Build the API", key="api", after="schema", to="ann")
    shows("ready", "Blocks api")
    shows("blocked", "api · for ann After schema")
    ann.take("schema")
    ann.note("schema", "Two tables so far")
    shows("active", "Holds db/*.sql Checkpoint 1 by ann Two tables so far")
    ann.done("schema", "Three tables")
    shows("review", "schema · ann · reviewer alice")
    lead.approve("schema")
    shows("done", "Result by ann Three tables")
    lead.add("Document it", after="api")
    ann.take("api")
    ann.fail("api", "No database")
    shows("failed", "No database")
    shows("blocked", "Document it stuck")
    expect(page.locator("#tasks-title .count")).to_have_text("2")


def test_hostile_text_stays_text_wherever_it_appears(visit, agent, alice):
    eve = agent(HOSTILE, folder=alice.folder)
    body = (
        f"{HOSTILE}\n<script>document.title='owned'</script> [x](javascript:alert(1)) ![pic](/elsewhere.png)"
    )
    asked(eve.api(), "dana", HOSTILE, body, correlation_id=HOSTILE)
    terms = {"choices": [HOSTILE, "b"], "participants": ["dana"], "description": body}
    poll = ballots.create(eve.api(), "poll", HOSTILE, **terms)["poll"]["id"]
    eve.run("reserve", "<b>x", "--reason", HOSTILE)
    eve.run("--run", "job", "run-create", "--label", HOSTILE)
    task = eve.api().tasks.add(HOSTILE)
    eve.api().tasks.take(task.id)
    eve.api().tasks.done(task.id, body)
    page = visit()
    for part in ("needs", "waits", "tasks", "threads", "agents", "ballots", "runs", "reservations"):
        expect(page.locator(f"#{part}")).to_contain_text(HOSTILE)
    page.locator("#needs .choices button").first.click()
    expect(page.locator("#ballots")).to_contain_text("You have voted")
    assert ballots.show(alice.api(), "poll", poll)["votes"]["winner"] == HOSTILE
    expect(page.locator("#needs-list > li")).to_have_count(1)

    page.locator("#needs h3 a").click()
    expect(page.locator("#reader .prose")).to_have_text(body)
    expect(page.locator("main img, main script, dialog img, dialog script, .prose a")).to_have_count(0)
    assert "owned" not in page.title()
    page.web.process.kill()
    assert finish(page.web.process).err == ""


def test_a_big_team_is_legible_light_and_dark_narrow_and_wide(visit, alice):
    names = [f"{'a-very-long-name-' * (number % 3)}{number}" for number in range(30)]
    for number, name in enumerate(names):
        asked(Mailbox(alice.folder, name), names[(number + 1) % 3])
    wide = "x" * 300
    sent(alice.api(), "dana", wide, f"{wide}\n\n```\n{wide}\n```\n\n|{wide}|b|\n|-|-:|\n|1|2|")
    ballots.create(alice.api(), "poll", wide, choices=[wide, "b"], participants=["dana"])
    alice.run("reserve", wide[:200], "--reason", wide)
    tasks = alice.api().tasks
    tasks.add(wide[:200], key="first")
    tasks.add("Second", key=wide[:60], after="first")
    tasks.take("first")
    tasks.fail("first", wide)
    page = visit()
    backgrounds = set()
    for is_reading in (False, True):
        if is_reading:
            page.locator("#needs a.row").click()
            expect(page.locator("#reader table")).to_be_visible()
        for scheme, width in [("light", 1440), ("dark", 1000), ("light", 700), ("dark", 340)]:
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate(STICKING_OUT) == []
            contrast, where = page.evaluate(WORST_CONTRAST)
            assert contrast >= 4.5, where
    assert len(backgrounds) == 2
    expect(page.locator("#graph .node")).to_have_count(32)
