"""A blocked agent on the page."""

from playwright.sync_api import expect

from support.hooks import HostSession
from support.web import asked


def test_a_prompt_shows_in_every_panel_until_it_is_answered(visit, alice, bob):
    bob.run("init")
    session = HostSession(bob)
    session("prompt")
    asked(alice.api(), "bob")
    page = visit()
    session("PermissionRequest", tool_name="Bash")
    expect(page.locator("#needs")).to_contain_text("bob is at a permission prompt, and alice waits on it")
    expect(page.locator("#needs [data-copy]")).to_have_count(0)
    expect(page.locator("#agents li").first).to_contain_text("At a permission prompt")
    expect(page.locator("#summary")).to_contain_text("1 blocked")
    expect(page.locator("#graph .node.blocked")).to_contain_text("bob")
    expect(page.locator("#waits-list")).to_contain_text("; bob is at a permission prompt")
    session("tool", tool_name="Bash")
    expect(page.locator("#graph .node.working")).to_contain_text("bob")
    expect(page.locator("body")).not_to_contain_text("permission prompt")
