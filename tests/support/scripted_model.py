"""A model server on loopback that plays scripts, so that real hosts can be tested without a model.

A host's wire format is a `Dialect`; add one to `DIALECTS` for another host.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from typing import NamedTuple


class Say(NamedTuple):
    text: str


class Shell(NamedTuple):
    command: str


class Subagent(NamedTuple):
    prompt: str


class Tool(NamedTuple):
    name: str
    arguments: dict | str


class RateLimit(NamedTuple):
    """HTTP 429 in place of an answer."""


def once(act, step):
    """A step before which something happens elsewhere."""

    def acting(request):
        act()
        return step

    return acting


def announced_command(request):
    """The last one since the model spoke. Some hosts escape the arrow before it."""
    return Shell(re.findall(r"-(?:>|&gt;) `(mailbox .*)`", request.news)[-1])


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def text_of(value):
    return "\n".join(strings_in(value))


class Request:
    """What the model was sent."""

    def __init__(self, dialect, body):
        self.body = body
        self.text = text_of(body)
        messages = dialect.messages(body)
        self.step = sum(map(dialect.is_from_model, messages))

        def run_of_others(ordered):
            return list(takewhile(lambda message: not dialect.is_from_model(message), ordered))

        self.opening = text_of(run_of_others(messages))
        self.news = text_of(run_of_others(messages[::-1])[::-1])
        """What came after the model last spoke: a tool's result, and whatever hooks added."""


class Dialect:
    path = ""
    """A part of the URL that only this dialect has."""

    def messages(self, body):
        return body.get("messages", [])

    def is_from_model(self, message):
        return message.get("role") == "assistant"

    def tool_for(self, step):
        """`Shell` or `Subagent` as the host's own `Tool`."""
        raise NotImplementedError

    def events(self, step, call_id):
        """The server-sent events for a `Say` or a `Tool`."""
        raise NotImplementedError


def event(data, name=None):
    return f"event: {name}\n" * bool(name) + f"data: {json.dumps(data)}\n\n"


class Anthropic(Dialect):
    path = "/v1/messages"

    def tool_for(self, step):
        if isinstance(step, Shell):
            return Tool("Bash", {"command": step.command})
        task = {"description": "Help", "prompt": step.prompt, "subagent_type": "general-purpose"}
        return Tool("Agent", {**task, "run_in_background": False})

    def events(self, step, call_id):
        if isinstance(step, Say):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
        else:
            block = {"type": "tool_use", "id": f"toolu_{call_id}", "name": step.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "scripted"}
        reason = "end_turn" if isinstance(step, Say) else "tool_use"
        for name, data in (
            ("message_start", {"message": {**message, "content": [], "usage": usage}}),
            ("content_block_start", {"index": 0, "content_block": block}),
            ("content_block_delta", {"index": 0, "delta": delta}),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": {"stop_reason": reason}, "usage": usage}),
            ("message_stop", {}),
        ):
            yield event({"type": name, **data}, name)


class ChatCompletions(Dialect):
    path = "/chat/completions"

    def tool_for(self, step):
        if isinstance(step, Shell):
            return Tool("bash", {"command": step.command, "description": "Run", "initial_wait": 200})
        task = {"description": "Help", "name": "helper", "prompt": step.prompt}
        return Tool("task", {**task, "agent_type": "general-purpose", "mode": "sync"})

    def events(self, step, call_id):
        if isinstance(step, Say):
            delta, reason = {"content": step.text}, "stop"
        else:
            function = {"name": step.name, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{call_id}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        chunk = {"id": call_id, "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
        yield event({**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]})
        chunk["usage"] = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        yield event({**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
        yield "data: [DONE]\n\n"


class OpenCodeChat(ChatCompletions):
    path = "/opencode/chat/completions"

    def tool_for(self, step):
        if isinstance(step, Shell):
            return Tool("bash", {"command": step.command})
        return Tool("task", {"description": "Help", "prompt": step.prompt, "subagent_type": "general"})


class Responses(Dialect):
    """A `Tool` named `NAMESPACE.NAME` is one of a namespace, as an MCP server's are.

    One whose arguments are a string takes free text.
    """

    path = "/v1/responses"

    def messages(self, body):
        return body.get("input", [])

    def is_from_model(self, message):
        return message.get("role") == "assistant" or message.get("type", "").endswith("_call")

    def tool_for(self, step):
        if isinstance(step, Shell):
            return Tool("exec_command", {"cmd": step.command, "login": False, "yield_time_ms": 30_000})
        return Tool("multi_agent_v1.spawn_agent", {"message": step.prompt})

    def events(self, step, call_id):
        if isinstance(step, Say):
            content = [{"type": "output_text", "text": step.text}]
            item = {"type": "message", "role": "assistant", "id": f"msg_{call_id}", "content": content}
        elif isinstance(step.arguments, str):
            item = {
                "type": "custom_tool_call",
                "call_id": call_id,
                "name": step.name,
                "input": step.arguments,
            }
        else:
            namespace, _, name = step.name.rpartition(".")
            item = {"type": "function_call", "call_id": f"call_{call_id}", "name": name}
            item |= {
                "arguments": json.dumps(step.arguments),
                **({"namespace": namespace} if namespace else {}),
            }
        yield event({"type": "response.output_item.done", "item": item})
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        yield event({"type": "response.completed", "response": {"id": f"resp_{call_id}", "usage": usage}})


class QwenChat(ChatCompletions):
    path = "/qwen/chat/completions"

    def tool_for(self, step):
        if isinstance(step, Shell):
            return Tool("run_shell_command", {"command": step.command})
        task = {"description": "Help", "prompt": step.prompt, "subagent_type": "general-purpose"}
        return Tool("agent", {**task, "run_in_background": False})


class GenerateContent(Dialect):
    path = ":streamGenerateContent"

    def messages(self, body):
        return body.get("contents", [])

    def is_from_model(self, message):
        return message.get("role") == "model"

    def tool_for(self, step):
        if isinstance(step, Shell):
            return Tool("run_shell_command", {"command": step.command})
        return Tool("invoke_agent", {"agent_name": "generalist", "prompt": step.prompt})

    def events(self, step, call_id):
        if isinstance(step, Say):
            part = {"text": step.text}
        else:
            part = {"functionCall": {"name": step.name, "args": step.arguments}}
        answer = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        yield event({"candidates": [answer], "usageMetadata": usage})


DIALECTS = [Anthropic(), QwenChat(), OpenCodeChat(), ChatCompletions(), Responses(), GenerateContent()]


class Script:
    """The model's steps in one conversation. A step may be a function of the `Request` that gives one."""

    def __init__(self, cue, steps):
        self.cue = cue
        self.steps = steps
        self.requests = []

    def answer(self, request):
        self.requests.append(request)
        step = self.steps[request.step] if request.step < len(self.steps) else Say("Done.")
        return step(request) if callable(step) else step

    def at(self, step):
        """The request that was answered with that step."""
        found = [request for request in self.requests if request.step == step]
        assert found, f"{self.cue!r} got to steps {[request.step for request in self.requests]}, not {step}"
        return found[-1]


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self._scripts = []
        self._failures = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self._failures:
            raise self._failures[0]

    def script(self, cue, *steps):
        """For each conversation that opens with `cue` in it. Past its last step, the model ends each turn."""
        self._scripts.append(Script(cue, steps))
        return self._scripts[-1]

    def answer(self, dialect, body):
        request = Request(dialect, body)
        self.requests.append(request)
        script = next((script for script in self._scripts if script.cue in request.opening), None)
        try:
            step = script.answer(request) if script else Say("Done.")
        except Exception as error:
            self._failures.append(error)
            step = Say("The script failed.")
        return dialect.tool_for(step) if isinstance(step, Shell | Subagent) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        dialect = next((dialect for dialect in DIALECTS if dialect.path in self.path), None)
        if dialect is None:
            self.send_error(404)
            return
        model = self.server.model
        step = model.answer(dialect, body)
        if isinstance(step, RateLimit):
            data = json.dumps({"error": {"type": "rate_limit_error", "message": "Slow down."}}).encode()
            self.send_response(429)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "1")
        else:
            data = "".join(dialect.events(step, f"{id(body):x}{len(model.requests)}")).encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
