"""The page with more mail than it shows at once."""

from playwright.sync_api import expect

from support import drop
from support.patching import patched
from support.web import sent


def test_any_message_can_be_reached_and_a_broadcast_counts_once(visit, dana, alice):
    everyone = [*(f"agent-{number}" for number in range(29)), "dana"]
    for number in range(9):
        sent(alice.api(), everyone, f"Round {number}", f"Standup word{number}", correlation_id="standup")
    page = visit(command=patched({"ainbox._web.conversations.LONGEST_THREAD": 4}))
    hits, messages = page.locator("#threads-list a"), page.locator("#messages article .prose")
    page.fill("#query", "standup")
    expect(hits).to_have_count(9)
    assert len(alice.json("log")) == 9

    hits.filter(has_text="word0").click()
    expect(messages).to_have_text([f"Standup word{number}" for number in range(3)])
    page.get_by_role("button", name="Mark as read").click()
    expect(page.locator("#toast")).to_contain_text("Marked as read.")
    assert dana.subjects() == [f"Round {number}" for number in range(3, 9)]
    page.get_by_role("link", name="Later messages").click()
    expect(messages).to_have_text([f"Standup word{number}" for number in range(2, 6)])
    page.get_by_role("link", name="Earlier messages").click()
    expect(messages).to_have_text([f"Standup word{number}" for number in range(4)])


def test_a_search_shows_its_progress_and_what_it_has_so_far(visit, alice):
    alice.run("task", "add", "--key", "db", "--title", "Schema", "--body", "Mind the needle.")
    for number in range(7):
        drop(alice.box / "archive", id=f"a-{number}", subject=f"Needle {number}")
    page = visit(command=patched({"ainbox._search.api._INDEXED_AT_ONCE": 4}))
    # The page asks again by itself. That request is held here, so that the first answer stays in sight.
    held = []
    page.route(
        "**/?q=*", lambda one: held.append(one) if one.request.headers["if-none-match"] else one.continue_()
    )
    page.fill("#query", "needle")
    hits = page.locator("#threads-list a")
    expect(page.locator("#searching")).to_contain_text("50% searched so far")
    expect(hits).to_have_count(4)

    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(hits).to_have_count(8)
    expect(page.locator("#searching")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")
    hits.filter(has_text="Task db: Schema").click()
    expect(page.locator("#messages")).to_contain_text("Mind the needle.")
