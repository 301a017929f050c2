"""An empty argument counts as left out, except where that would let something through."""

import pytest

from support.mcp_client import Client

LETTER = {"to": "bob", "subject": "Re", "body": "Yes."}
MOTION = {"kind": "motion", "topic": "Ship?", "participants": ["bob"]}


@pytest.mark.parametrize("blank", ["", " \t"])
def test_it_is_refused_where_the_default_does_more(bob, blank):
    bob.run("reserve", "parser.py")
    motion = bob.json("create-motion", "--title", "Ship?", "--participant", "bob")["id"]
    client = Client(bob)
    for tool, arguments, name in [
        ("ballots", {}, "scope"),
        ("ballots", {"scope": "cluster"}, "ref"),
        ("ballots", {"kind": "motion"}, "id"),
        ("create_ballot", MOTION, "ref"),
        ("create_ballot", MOTION, "participants"),
        ("close_ballot", {"kind": "motion", "id": motion}, "status"),
        ("reply", LETTER, "id"),
        ("wait", {"timeout": 0}, "from"),
        ("wait", {"timeout": 0}, "correlation_id"),
        ("reservations", {"action": "release"}, "paths"),
    ]:
        call = {"name": tool, "arguments": {**arguments, name: blank}}
        result = client.request("tools/call", call)["result"]
        assert f"`{name}` is empty" in result["content"][0]["text"], call
        assert result["isError"]
    assert "parser.py" in bob.run("reservations").out
    assert bob.json("show-motion", "--id", motion)["votes"]["status"] == "open"
