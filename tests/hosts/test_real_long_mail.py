"""Each real host passes on all that `read --all` prints."""

import pytest

from support import drop
from support.scripted_model import Shell

pytestmark = pytest.mark.linux


@pytest.mark.parametrize("name", ["claude", "copilot", "codex", "gemini"])
def test_the_model_has_seen_all_that_is_archived(real, model, bob, name):
    for number in range(8):
        body = "".join(f"Line {line} of message {number}.\n" for line in range(300))
        drop(bob.box / "inbox", id=f"id-{number}", body=body)
    script = model.script("First job", Shell("mailbox read --all"))
    real(name).with_mailbox().prompt("First job", bob.folder)
    seen = script.at(1).news
    assert [line for line in range(300) if f"Line {line} of message 0." not in seen] == []
    assert "7 more not shown" in seen
    assert len(bob.files("inbox")) == 7
