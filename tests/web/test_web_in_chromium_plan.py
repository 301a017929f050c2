"""The person starts conversations and changes the plan, in one project or in all."""

from playwright.sync_api import expect

from ainbox import Mailbox

from support.web import asked, sent

HOSTILE = "<img src=x onerror=document.title='owned'>'\"{{7*7}}"
# Links in an agent's own text are left out, as WCAG leaves them out.
TOO_SMALL_TO_TOUCH = """() => [...document.querySelectorAll("a, button, summary, input, select, textarea")]
  .filter((one) => one.checkVisibility() && !one.matches(".prose a"))
  .map((one) => one.matches("[type=checkbox]") ? one.closest("label") : one)
  .filter((one) => { const box = one.getBoundingClientRect(); return Math.min(box.width, box.height) < 44; })
  .map((one) => one.outerHTML)"""


def test_a_task_is_added_handed_over_sent_back_and_accepted(visit, alice, bob, agent):
    tasks = Mailbox(alice.folder, "ann").tasks
    for one in (alice, bob):
        one.api().sync()
    page = visit()
    assert page.locator("section").evaluate_all("all => all.map((one) => one.id)") == ["needs", "agents"]
    page.get_by_text("New task").click()
    form = page.locator("#new-task")
    form.get_by_label("Title").fill(HOSTILE)
    form.get_by_label("Project").select_option(label="alice")
    form.get_by_label("Reviewer").fill("dana")
    form.get_by_label("After").fill("nothing")
    form.get_by_role("button").click()
    expect(form).to_contain_text("There is no task 'nothing'")
    form.get_by_label("After").fill("")
    form.get_by_role("button").click()
    expect(page.locator("[data-state=ready]")).to_contain_text(HOSTILE)
    expect(form.get_by_label("Title")).to_be_hidden()

    page.locator("#tasks summary", has_text="Hand over").click()
    page.get_by_label("Hand over to").fill("ann")
    page.get_by_role("button", name="Hand over").click()
    expect(page.locator("[data-state=ready]")).to_contain_text("for ann")
    task = tasks.take()
    tasks.done(task.id, f"{'x ' * 200}{HOSTILE} <script>document.title='owned'</script>")
    page.locator("#needs").get_by_role("link", name=HOSTILE).click()
    page.locator("#tasks").get_by_text("Whole text").click()
    expect(page.locator("#tasks pre")).to_contain_text("<script>")
    expect(page.locator("main img, main script")).to_have_count(0)
    page.get_by_role("button", name="Send back").click()
    expect(page.locator("#tasks")).to_contain_text("The reason is empty")
    page.get_by_label("Your verdict's reason").fill("Too long.")
    page.get_by_role("button", name="Send back").click()
    expect(page.locator("[data-state=active]")).to_contain_text("Sent back by dana Too long.")

    tasks.done(task.id, "Shorter.")
    page.get_by_label("Your verdict's reason").fill("Good.")
    agent("dana", folder=alice.folder).api().tasks.reject(task.id, "Said in a terminal.")
    tasks.done(task.id, "Short.")
    expect(page.locator("[data-state=review]")).to_contain_text("Short.")
    written = page.locator("#tasks form.outdated")
    written.get_by_role("button", name="Accept").click()
    expect(written).to_contain_text("has a newer result")
    page.locator("#tasks form:not(.outdated)").get_by_role("button", name="Accept").click()
    expect(page.locator("#needs")).to_contain_text("Nothing needs you")
    assert (tasks.get(task.id).state, tasks.get(task.id).creator) == ("done", "dana")
    assert bob.api().tasks.list(all=True) == []


def test_on_a_phone_a_project_is_chosen_told_something_and_that_is_retracted(visit, alice, bob):
    asked(bob.api(), "dana", "From elsewhere")
    own = alice.api()
    asked(own, "dana")
    sent(own, "dana")
    own.ballots.create("motion", "Ship it", participants=["dana"])
    own.reservations.reserve("src/**")
    own.tasks.add("Later")
    own.tasks.add("Job", "Do it.", key="job", review="dana")
    own.tasks.take("job")
    own.tasks.done("job")
    page = visit()
    page.set_viewport_size({"width": 360, "height": 740})

    def tap(target):
        target.click()
        assert page.evaluate(TOO_SMALL_TO_TOUCH) == []

    tap(page.locator("#projects summary"))
    page.locator("#projects").get_by_role("link", name="alice").click()
    expect(page.locator("#elsewhere")).to_have_text("1 more needs you outside this project")
    tap(page.locator("#tasks summary", has_text="Hand over"))
    tap(page.get_by_text("New task"))
    tap(page.get_by_text("New message"))
    form = page.locator("#new-message")
    form.get_by_label("Message").fill("Drop the cache.")
    form.get_by_label("Urgent").check()
    form.get_by_role("button").click()
    page.locator("#threads a", has_text="Drop the cache.").click()
    expect(page.locator("#messages")).to_contain_text("Drop the cache.")
    assert page.evaluate(TOO_SMALL_TO_TOUCH) == []
    assert "project=" in page.url
    assert [one.fields.get("urgent") for one in own.list() if one.sender == "dana"] == ["true"]

    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Retract").click()
    expect(page.locator("#toast")).to_contain_text("Retracted your message to alice")
    assert "Drop the cache.\n" not in [one.body for one in own.list()]
    expect(page.get_by_role("button", name="Retract")).to_have_count(0)
