"""The server, as the MCP project's own client sees it."""

import asyncio
import json
import os

import jsonschema
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.extension import ClientExtension, NotificationBinding
from pydantic import BaseModel

from support import MAILBOX


class ChannelEvent(BaseModel):
    content: str
    meta: dict[str, str]


class Channel(ClientExtension):
    identifier = "invalid.example/channel"

    def __init__(self):
        self.events = asyncio.Queue()

    def notifications(self):
        method = "notifications/claude/channel"
        return [NotificationBinding(method=method, params_type=ChannelEvent, handler=self.events.put)]


def connected(agent, **options):
    command, *arguments = MAILBOX
    server = StdioServerParameters(
        command=command, args=[*arguments, "mcp"], cwd=agent.folder, env=dict(os.environ)
    )
    return Client(server, read_timeout_seconds=60, **options)


def text_of(result):
    assert not result.is_error, result
    return result.content[0].text


def test_a_conversation_with_events(alice, bob):
    async def converse():
        channel = Channel()
        async with connected(alice) as asker, connected(bob, extensions=[channel]) as answerer:
            tools = (await asker.list_tools()).tools
            for tool in tools:
                jsonschema.Draft202012Validator.check_schema(tool.input_schema)
            assert {"reply", "mark_read", "list_inbox", "send", "ask", "wait", "who"} <= {
                t.name for t in tools
            }
            asking = asyncio.create_task(
                asker.call_tool("ask", {"to": "bob", "subject": "Port?", "body": "Which?"})
            )
            event = await asyncio.wait_for(channel.events.get(), 60)
            assert (event.content, event.meta["from"]) == ("Which?", "alice")
            assert "Which?" in text_of(await answerer.call_tool("mark_read", {"id": event.meta["id"]}))
            answer = {"to": "alice", "subject": "Re: Port?", "body": "8080", "id": event.meta["id"]}
            text_of(await answerer.call_tool("reply", answer))
            assert text_of(await asking).endswith("8080\n")
            assert (await asker.call_tool("mark_read", {"id": "nothing"})).is_error

    bob.run("init")
    asyncio.run(converse())


def test_its_cancellation_ends_a_question(alice, bob):
    async def give_up():
        async with connected(alice) as client:
            asking = asyncio.create_task(client.call_tool("ask", {"to": "bob", "subject": "Port?"}))
            question = await asyncio.to_thread(bob.json, "wait")
            asking.cancel()
            with pytest.raises(asyncio.CancelledError):
                await asking
            text_of(await client.call_tool("who"))
            await asyncio.to_thread(bob.run, "reply", "--id", question["id"], "--body", "8080")
            assert json.loads(text_of(await client.call_tool("wait")))["subject"] == "Re: Port?"

    asyncio.run(give_up())
    assert alice.subjects() == ["Re: Port?"]
