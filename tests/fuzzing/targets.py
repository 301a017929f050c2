"""Each target takes bytes, and raises unless they are handled or refused as documented.

They need a home folder of their own. No input chooses where anything is written.
"""

import json
import os
import shutil
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import yaml

from ainbox import Mailbox, MailboxError
from ainbox._core.errors import Malformed
from ainbox._core.mail import expiry
from ainbox._core.message import format, header
from ainbox._core.message.storage import Stored
from ainbox._core.system import clock, text
from ainbox._hosts.adapters.host import known_hosts
from ainbox._hosts.hooks import idle, run
from ainbox._hosts.hooks.handler import HookRun
from ainbox._mail.batch import queue_batch
from ainbox._mcp import transport
from ainbox._mcp.mailbox_finder import MailboxFinder
from ainbox._mcp.server import Server
from ainbox._plugins.manager import Plugins
from ainbox._reservations import actions

from support import drop
from support.ballots import old_ballot, shared


def _ignore(warning):
    pass


def _mailbox(name="alice"):
    folder = Path.home() / "project"
    folder.mkdir(exist_ok=True)
    mailbox = Mailbox(folder, name, on_warning=_ignore)
    mailbox.sync()
    return mailbox


def _survives_a_move(message):
    written = format.render(message).encode().decode()
    assert format.parse(written) == message
    if any(isinstance(value, header.Structure) for value in message.fields.values()):
        return  # Those are kept as they were typed.
    in_yaml = yaml.load("\n".join(header.split(written)[0]) + "\n", Loader=yaml.BaseLoader)
    assert (in_yaml["subject"], in_yaml["to"]) == (message.subject, message.to)


def message_header():
    """A file that opens can be pulled, read and expired."""

    def target(data):
        try:
            content = text.decode(data)
            message = format.parse(content)
        except Malformed:
            return
        _survives_a_move(replace(message, received_at=clock.now(), read_at=clock.now()))
        format.parse(format.render(expiry.notice_for(Stored("", message, content))))

    return target


def batch_lines():
    """All of a batch is queued, as files that open, or none."""
    mailbox = _mailbox()
    box = Path(mailbox.workspace) / ".mailbox"

    def target(data):
        try:
            queued = queue_batch(mailbox, text.decode(data), {})
        except (Malformed, MailboxError):
            queued = []
        paths = sorted(box.glob("outbox/*"))
        assert [format.parse(path.read_bytes().decode()) for path in paths] == queued
        for message, path in zip(queued, paths, strict=True):
            _survives_a_move(message)
            path.unlink()
        shutil.rmtree(box / "state" / "send-keys", ignore_errors=True)

    return target


def hook_input():
    """The input is a line with a host and an event, and then the payload."""
    mailbox, plugins = _mailbox("project"), Plugins(_ignore)
    _mailbox("bob").send("project", "Waiting", now=True)
    actions.reserve(_mailbox("bob"), ["src"], mailbox.workspace)
    hosts = {host.name: host for host in known_hosts(plugins)}

    def target(data):
        first, _, payload = data.partition(b"\n")
        name, _, event = first.decode(errors="replace").partition(" ")
        if name in hosts and event in hosts[name].moments:
            idle.has_nothing_to_do(name, event, payload)
            with suppress(MailboxError):
                call = replace(run._call(hosts[name], event, payload), folder=mailbox.workspace)
                HookRun(hosts[name], call, plugins, json.dumps, _ignore).run()

    return target


class _FileTransport(transport.Transport):
    def __init__(self):
        self.ended, self._writing = threading.Event(), threading.Lock()

    def exchange(self, data, serve):
        requests, answers = Path.home() / "requests", Path.home() / "answers"
        requests.write_bytes(data)
        with answers.open("wb") as output:
            self._input, self._output = os.open(requests, os.O_RDONLY), output.fileno()
            serve()
        return [json.loads(line) for line in answers.read_bytes().splitlines()]


def mcp_frames():
    """No frame meets a bug, or keeps the next from being answered."""
    drop(shared() / "outbox", to="alice")
    old_ballot("poll")
    old_ballot("motion", "01d0ba11-0002")
    link = _FileTransport()
    server = Server(MailboxFinder(_mailbox().workspace, "alice", Plugins(_ignore)), link, _ignore)
    assert hasattr(server, "_channel")
    server._channel = SimpleNamespace()  # Events would come between inputs.
    del server._calls._tools["run"]  # It takes paths to write to.

    def serve():
        server._read()
        server._calls.finish()

    def target(data):
        answers = link.exchange(data + b'\n{"jsonrpc":"2.0","id":"last","method":"ping"}\n', serve)
        assert {"jsonrpc": "2.0", "id": "last", "result": {}} in answers
        assert not [one for one in answers if one.get("error", {}).get("code") == transport.INTERNAL_ERROR]

    return target


TARGETS = {make.__name__: make for make in (message_header, batch_lines, hook_input, mcp_frames)}
