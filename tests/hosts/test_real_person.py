"""The person in charge, and a real host."""

import pytest

from support.scripted_model import Shell, once

pytestmark = pytest.mark.posix


def test_an_agent_cannot_tell_and_is_shown_what_the_person_tells(real, model, alice, bob, bundle):
    bob.run("sync")
    script = model.script(
        "First job",
        Shell("mailbox tell --to alice --body Deploy"),
        once(
            lambda: alice.run(
                "tell", "--to=bob", "--subject=Plan", "--body=Use v2.", env={"LOGNAME": "dana"}
            ),
            Shell("mailbox sync"),
        ),
        Shell("mailbox next --timeout 0"),
    )
    real("claude").prompt("First job", bob.folder, "--plugin-dir", bundle / "plugins" / "claude" / "ainbox")

    assert "`tell` is for the person in charge" in script.at(1).news
    assert alice.subjects() == []
    assert '- From the person in charge: mail from "dana": "Plan" "Use v2."' in script.at(2).news
    assert "] From the person in charge: mail from dana: Plan" in script.at(3).news
