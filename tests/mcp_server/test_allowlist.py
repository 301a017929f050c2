"""Whose words may be put before a model unasked."""

import pytest

from ainbox._core.config.allowlist import admission


def admitted(home, content):
    (home / ".mailbox").mkdir()
    if content is not None:
        (home / ".mailbox" / "channel-config.yaml").write_text(content, encoding="utf-8")
    warnings = []
    admits = admission(warnings.append)
    return [sender for sender in ("alice", "007", "eve", None) if admits(sender)], warnings


@pytest.mark.parametrize("content", [None, "", "allowlist: [alice]\n", "pollIntervalMs: soon\n"])
def test_all_are_admitted_until_it_is_enforced(home, content):
    assert admitted(home, content) == (["alice", "007", "eve", None], [])


@pytest.mark.parametrize(
    "content",
    [
        "allowlistEnforced: true\nallowlist: [alice, 007]\n",
        "allowlistEnforced: yes\nallowlist:\n  - alice\n  - '007'\n",
        "allowlist_enforced: on\nallowlist: alice, 007\n",
        '{"allowlistEnforced": true, "allowlist": ["alice", "007"]}',
    ],
)
def test_when_enforced_only_its_names_are(home, content):
    assert admitted(home, content) == (["alice", "007", None], [])


@pytest.mark.parametrize(
    "content",
    [
        "allowlistEnforced: ture\n",
        "allowlistEnforced: true\nallowlist: [alice\n",
        "allowlistEnforced: true\nallowlist:\n  alice: yes\n",
        "allowlistEnforced: false\nallowlist-enforced: true\n",
    ],
)
def test_unusable_settings_admit_no_agent(home, content):
    senders, (warning,) = admitted(home, content)
    assert senders == [None]
    assert "channel-config.yaml" in warning
