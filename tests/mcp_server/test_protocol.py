"""The server as a JSON-RPC peer: handshake, bad requests, cancellation and its end."""

import json
import signal

import pytest
from mcp_types import _v2025_11_25 as schema

from support import eventually
from support.mcp_client import HELLO, Client

READS = {"readOnlyHint": True}
ADDS = {"destructiveHint": False, "openWorldHint": False}
MAY_DESTROY = {"destructiveHint": True, "openWorldHint": False}


@pytest.mark.parametrize(
    ("asked", "agreed"), [("2024-11-05", "2024-11-05"), ("2026-07-28", "2025-11-25"), ([], "2025-11-25")]
)
def test_the_handshake(bob, asked, agreed):
    client = Client(bob, initialize=False)
    assert client.request("server/discover")["error"]["code"] == -32601
    result = client.request("initialize", {**HELLO, "protocolVersion": asked})["result"]
    assert result["protocolVersion"] == agreed
    assert result["serverInfo"]["name"] == "ainbox"
    assert result["capabilities"] == {"tools": {}, "experimental": {"claude/channel": {}}}
    assert "untrusted" in result["instructions"]


def test_the_schemas_are_small_and_annotated(bob):
    tools = Client(bob).request("tools/list")["result"]["tools"]
    assert len(json.dumps(tools)) < 6400
    for tool in tools:
        assert tool["inputSchema"]["properties"]["as"] == {"type": "string"}
        assert "as" not in tool["inputSchema"].get("required", ())
    assert {tool["name"]: tool["annotations"] for tool in tools} == {
        **dict.fromkeys(("list_inbox", "wait", "who", "ballots"), READS),
        **dict.fromkeys(("next", "send", "reply", "ask", "mark_read", "create_ballot", "brief"), ADDS),
        **dict.fromkeys(("vote", "close_ballot", "reservations", "task", "run", "retract"), MAY_DESTROY),
    }


def test_malformed_requests_get_errors_and_the_server_goes_on(bob):
    def call(params):
        return json.dumps({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params})

    client = Client(bob)
    for line, request, code in [
        ("{not json", None, -32700),
        (b'"\xff"', None, -32700),
        ("[" * 100_000, None, -32700),
        ('{"jsonrpc":"2.0","id":NaN,"method":"ping"}', None, -32700),
        ("42", None, -32600),
        ('[{"jsonrpc":"2.0","id":7,"method":"ping"}]', None, -32600),
        ('{"id":7,"method":"ping"}', 7, -32600),
        ('{"jsonrpc":"2.0","id":7,"method":5}', 7, -32600),
        ('{"jsonrpc":"2.0","id":{},"method":"ping"}', None, -32600),
        ('{"jsonrpc":"2.0","id":true,"method":"ping"}', None, -32600),
        ('{"jsonrpc":"2.0","id":"seven","method":"resources/list"}', "seven", -32601),
        (call([]), 7, -32602),
        (call({}), 7, -32602),
        (call({"name": ["who"]}), 7, -32602),
        (call({"name": "nothing"}), 7, -32602),
        (call({"name": "who", "arguments": "all"}), 7, -32602),
        (b"x" * (65 * 1024 * 1024), None, -32600),
    ]:
        client.write(line)
        assert client.response(request)["error"]["code"] == code, line[:80]
    assert client.request("ping")["result"] == {}
    assert client.close() == []


def test_what_is_no_request_gets_no_answer(bob):
    client = Client(bob)
    client.write("\r")
    client.write('{"jsonrpc":"2.0","id":1,"result":{}}')
    client.notify("notifications/unheard-of")
    client.notify("notifications/cancelled", {"requestId": []})
    client.notify("notifications/cancelled", {"requestId": 99})
    assert client.close() == []


def test_only_its_own_id_cancels_a_call(alice, bob):
    client = Client(bob)
    client.notify("tools/call", {"name": "wait", "arguments": {"timeout": 600}}, id=0)
    client.notify("notifications/cancelled", {"requestId": False})
    client.request("ping")
    sent = alice.send("bob")
    assert client.result(0)["id"] == sent


def test_every_kind_of_frame_fits_the_schema_of_2025_11_25(alice, bob):
    def fits(model, value):
        """No key is unknown to the schema, and none is null, which the schema allows nowhere here."""
        parsed = model.model_validate(value)
        assert parsed.model_dump(mode="json", by_alias=True, exclude_none=True) == value

    client = Client(bob, initialize=False)
    for method, params, model in [
        ("initialize", HELLO, schema.InitializeResult),
        ("ping", {}, schema.Result),
        ("tools/list", {}, schema.ListToolsResult),
        *(("tools/call", {"name": name}, schema.CallToolResult) for name in ("who", "list_inbox", "send")),
    ]:
        frame = client.request(method, params)
        fits(schema.JSONRPCResultResponse, frame)
        fits(model, frame["result"])
    fits(schema.JSONRPCErrorResponse, client.request("resources/list"))
    client.write("{not json")
    fits(schema.JSONRPCErrorResponse, client.json())
    client.notify("notifications/initialized")
    alice.send("bob")
    fits(schema.JSONRPCNotification, client.json())


def test_a_wait_blocks_no_other_call(bob):
    client = Client(bob)
    waiting = client.begin_call("wait", timeout=600)
    assert client.call("list_inbox") == []
    client.call("send", to="bob", subject="Wake up")
    assert client.result(waiting)["subject"] == "Wake up"


def test_a_cancelled_question_gets_no_response_and_its_answer_stays_unread(alice, bob):
    client = Client(bob)
    asking = client.begin_call("ask", to="alice", subject="Ready?", timeout=600)
    question = alice.json("wait")["id"]
    client.notify("notifications/cancelled", {"requestId": asking})
    client.request("ping")
    alice.run("reply", "--id", question, "--body", "Yes.")
    assert client.steps(2) == [("sent", "Ready?"), ("received", "Re: Ready?")]
    assert client.close() == []
    assert bob.subjects() == ["Re: Ready?"]


def test_waits_are_limited_and_cancelling_makes_room(bob):
    client = Client(bob)
    waits = [client.begin_call("wait", timeout=600) for _ in range(33)]
    refusal = client.json()
    assert "32 calls are waiting" in refusal["result"]["content"][0]["text"]
    client.notify("notifications/cancelled", {"requestId": min(set(waits) - {refusal["id"]})})
    eventually(lambda: client.refused("wait", timeout=0)["code"] == "timeout")


def test_when_stdin_closes_calls_are_finished_in_order_and_waits_ended(alice, bob):
    client = Client(bob)
    waiting = client.begin_call("wait", timeout=600)
    for number in range(20):
        client.begin_call("send", to="alice", subject=str(number))
    responses = {message["id"]: message["result"] for message in client.close() if "id" in message}
    assert responses.pop(waiting)["isError"]
    assert [result["isError"] for result in responses.values()] == [False] * 20
    assert alice.subjects() == [str(number) for number in range(20)]


def test_it_ends_when_nobody_reads_its_output(bob):
    process = bob.start("mcp")
    process.stdout.close()
    process.stdin.write(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
    process.stdin.flush()
    assert process.wait(60) == 0
    assert process.stderr.read() == b""


@pytest.mark.posix
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly(bob, ending):
    client = Client(bob)
    client.begin_call("wait", timeout=600)
    client.call("who")
    client.process.send_signal(ending)
    assert client.rest() == []
    assert (client.process.returncode, client.errors) == (0, "")
