"""A teammate in `status` and on the page, with what its real host has reported."""

import pytest
from playwright.sync_api import expect

from support.scripted_model import RateLimit, Say
from support.teammates import Lead

pytestmark = pytest.mark.linux


def test_a_teammate_shows_with_what_it_has_spent_and_why_it_cannot_go_on(visit, real, model, tmp_path):
    lead = Lead(real("claude").with_mailbox(), tmp_path / "lead")
    lead.host.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    lead.run("init", "--private")
    lead.set(teammates="true")
    model.script("the teammate ann", Say("Hello."), RateLimit())
    page = visit(by_default=True)
    try:
        lead.hire("ann", "--body", "Greet me.")
        row = page.locator("#agents li", has_text="ann")
        expect(row).to_contain_text("Teammate in claude (idle) · 2 tokens, under $0.01")
        assert "\n  teammate in claude (idle): 2 tokens, under $0.01\n" in lead.run("status").out
        shown = {one["name"]: one["teammate"] for one in lead.json("status")["agents"]}
        assert 0 < shown["ann"].pop("cost") < 0.01
        assert shown["ann"] == {"name": "ann", "host": "claude", "state": "idle", "tokens": 2}
        assert shown["lead"] is None

        lead.send("ann", "Once more")
        expect(row).to_contain_text("Teammate in claude (failed) · 2 tokens")
        expect(page.locator("#needs")).to_contain_text("Claude Code has reached a rate limit")
    finally:
        lead.run("teammate", "stop", "--name", "ann", status=None)
    expect(row).to_contain_text("(stopped)")
    expect(page.locator("#needs")).not_to_contain_text("rate limit")
