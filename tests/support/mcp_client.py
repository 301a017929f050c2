"""Talking to `mailbox mcp` line by line, and following `mailbox watch`."""

import itertools
import json
import queue
import threading

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}


class Lines:
    """A process's stdout, with a limit on the wait for each line."""

    def __init__(self, process):
        self.process = process
        self._lines = queue.SimpleQueue()
        self._errors = []
        self._readers = [
            threading.Thread(target=self._read, daemon=True),
            threading.Thread(target=lambda: self._errors.extend(process.stderr), daemon=True),
        ]
        for reader in self._readers:
            reader.start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line.decode())
        self._lines.put(None)

    @property
    def errors(self):
        return b"".join(self._errors).decode()

    def line(self):
        line = self._lines.get(timeout=60)
        assert line is not None, f"it ended: {self.errors}"
        return line.removesuffix("\n")

    def json(self):
        return json.loads(self.line())

    def rest(self):
        """Wait for the process to end, and return the lines that were not taken."""
        self.process.wait(60)
        for reader in self._readers:
            reader.join(60)
        assert "Traceback" not in self.errors, self.errors
        return list(iter(self._lines.get, None))


class Client(Lines):
    def __init__(self, agent, *arguments, initialize=True, **options):
        super().__init__(agent.start("mcp", *arguments, **options))
        self._ids = itertools.count(1)
        self._events = []
        self._responses = {}
        if initialize:
            self.introduction = self.request("initialize", HELLO)["result"]
            self.notify("notifications/initialized")

    def write(self, line):
        self.process.stdin.write((line.encode() if isinstance(line, str) else line) + b"\n")
        self.process.stdin.flush()

    def notify(self, method, params=None, **more):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}, **more}))

    def begin(self, method, params=None):
        request = next(self._ids)
        self.notify(method, params, id=request)
        return request

    def response(self, request):
        while request not in self._responses:
            self._file(self.json())
        return self._responses.pop(request)

    def request(self, method, params=None):
        return self.response(self.begin(method, params))

    def begin_call(self, tool, **arguments):
        named = {name.rstrip("_"): value for name, value in arguments.items()}
        return self.begin("tools/call", {"name": tool, "arguments": named})

    def result(self, request, *, failing=False):
        """The first text, parsed if it is JSON. The others become `warnings`."""
        result = self.response(request)["result"]
        assert result["isError"] == failing, result
        text, *self.warnings = (part["text"] for part in result["content"])
        return json.loads(text) if text.startswith(("{", "[")) else text

    def call(self, tool, **arguments):
        return self.result(self.begin_call(tool, **arguments))

    def refused(self, tool, **arguments):
        return self.result(self.begin_call(tool, **arguments), failing=True)["error"]

    def event(self):
        while not self._events:
            self._file(self.json())
        return self._events.pop(0)

    def has_event(self):
        self.request("ping")
        return bool(self._events)

    def steps(self, count):
        """The next events, as kind and subject."""
        return [(meta["event"], meta["subject"]) for meta in (self.event()["meta"] for _ in range(count))]

    def close(self):
        """Returns the events and responses that were not taken."""
        self.process.stdin.close()
        for line in self.rest():
            self._file(json.loads(line))
        assert self.process.returncode == 0, self.errors
        return [*self._events, *self._responses.values()]

    def _file(self, message):
        if "method" in message:
            assert message["method"] == "notifications/claude/channel"
            self._events.append(message["params"])
        else:
            assert type(message.get("id", 0)) in (int, str), message
            self._responses[message.get("id")] = message
