import os

import pytest

from support import program
from support.web import Dashboard

NO_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
# The page ignores a click on what has just moved. By this clock all is long ago, until `step` is 0.
UNHURRIED = "{ let now = 0; window.step = 1e4; performance.now = () => (now += window.step); }"


@pytest.fixture
def dana(agent):
    """The person in charge."""
    return agent("dana")


# Not for the session: while Playwright runs, no other test in this process could start an event loop.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from playwright.sync_api import expect, sync_playwright

    chromium = program("chromium")
    kept = {name: value for name, value in os.environ.items() if name in ("PATH", "SYSTEMROOT", "TEMP")}
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        env = {**kept, "HOME": str(tmp_path_factory.mktemp("browser"))}
        with playwright.chromium.launch(executable_path=chromium, args=NO_NETWORK, env=env) as launched:
            yield launched


@pytest.fixture
def visit(browser, dana):
    """Opens the dashboard. No script may fail, ask another site for anything, or break the policy."""
    from playwright.sync_api import expect

    faults = []
    addresses = []

    def open_page(*arguments, person=dana, **options):
        page.web = Dashboard(person, *arguments, **options)
        addresses.append(page.web.url)
        page.goto(page.web.url)
        expect(page.locator("#connection")).to_have_text("Live")
        return page

    with browser.new_context(viewport={"width": 1280, "height": 800}, has_touch=True) as context:
        context.set_default_timeout(60_000)
        context.add_init_script(UNHURRIED)
        page = context.new_page()
        page.on("request", lambda one: one.url.startswith(tuple(addresses)) or faults.append(one.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield open_page
    assert faults == []
