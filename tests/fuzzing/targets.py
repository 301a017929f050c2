"""Each target takes bytes, and raises unless they are handled or refused as documented.

They need a home folder of their own. No input chooses where anything is written.
"""

import json
import math
import os
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import yaml

from ainbox import Mailbox, MailboxError
from ainbox._api import context_of
from ainbox._core.config.allowlist import everyone
from ainbox._core.errors import Malformed
from ainbox._core.exchange import presence, records
from ainbox._core.mail import expiry
from ainbox._core.message import format, header
from ainbox._core.message.storage import Stored
from ainbox._core.system import clock, machine, text
from ainbox._hosts import json_edits, rule_files
from ainbox._hosts.adapters.headless import Report, Turn
from ainbox._hosts.adapters.host import known_hosts
from ainbox._hosts.hooks import idle, run
from ainbox._hosts.hooks.handler import HookRun
from ainbox._mail.batch import queue_batch
from ainbox._mcp import transport
from ainbox._mcp.mailbox_finder import MailboxFinder
from ainbox._mcp.server import Server
from ainbox._plugins.manager import Plugins
from ainbox._plugins.status import TeammateStatus
from ainbox._reservations import actions
from ainbox._reservations.repositories import tree_of
from ainbox._tasks import api as task_api
from ainbox._tasks import drafts, listing, notices, wording
from ainbox._tasks.actions import Found
from ainbox._tasks.model import Plan
from ainbox._tasks.plan_file import drafts_in
from ainbox._tasks.store import Store
from ainbox._team import api as team
from ainbox._team import log_commands
from ainbox._team import views as team_views
from ainbox._team.log import Log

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


def plan_file():
    """A plan is refused, or its tasks can be stored, and adding it again changes nothing."""
    mailbox = _mailbox()

    def add(plan, asked):
        wanted = [drafts.checked(mailbox, one) for one in asked]
        files = [mailbox.reservations.resolve(one.files) if one.files else [] for one in wanted]
        drafts.add_all(plan, "alice", wanted, [one.body for one in wanted], files)
        return json.loads(json.dumps(plan.value()))

    def target(data):
        try:
            asked = drafts_in(text.decode(data))
            stored = add(Plan("plan", {}, lambda start: {}), asked)
        except (Malformed, MailboxError):
            return
        assert len(stored["tasks"]) == len(asked)
        assert add(Plan("plan", stored, lambda start: {}), asked) == stored

    return target


def host_settings():
    """A file is refused untouched, or gets our rules. Taking them back leaves the user's values and words."""
    path = Path.home() / "settings.json"
    lists = {("permissions", "allow"): ["ours", {"our": "rule"}], ("folders",): ["ours"]}
    rules = rule_files.Entries(str(path), lists, may_have_comments=True)

    def target(data):
        path.write_bytes(data)
        try:
            rules.write(dry_run=False)
        except MailboxError:
            assert path.read_bytes() == data
            return
        assert all(one in rule_files.value_in(str(path), keys) for keys in lists for one in lists[keys])
        rule_files.take_back(str(path))
        before, after = (text.decode(one).strip() or "{}" for one in (data, path.read_bytes()))
        assert repr(json_edits.value_at(after, ())) == repr(json_edits.value_at(before, ()))
        assert "".join(after.split()) == "".join(before.split())

    return target


def headless_output():
    """The input is a line with a host, and then what it prints. What it has spent can be added and shown."""
    hosts = {host.name: host for host in known_hosts(Plugins(_ignore))}

    def target(data):
        name, *lines = data.decode(errors="replace").split("\n")
        if name in hosts:
            report = Report(hosts[name], Turn())
            for line in lines:
                report.read(line)
            report.end(len(lines) % 2)
            tokens, cost = report.spent(1, 0.5)
            assert 0 <= tokens < 2**63
            assert 0 <= cost < math.inf
            assert TeammateStatus(name="bob", host=name, state="idle", tokens=tokens, cost=cost).spent
            said = (report.session, report.last_words, report.error, report.next_step(), *report.refused)
            assert all(isinstance(one, str) for one in said)

    return target


def _with_record(mailbox, keys, readers):
    """The input is a line with a collection, and then a record. In it, 1111111111 stands for now."""
    exchange = context_of(mailbox).exchange

    def target(data):
        first, _, stored = data.replace(b"1111111111", b"%d" % time.time()).partition(b"\n")
        collection, value = first.decode(errors="replace"), None
        with suppress(ValueError, RecursionError):
            value = json.loads(stored.replace(b"THIS_HOST", machine.host_name().encode()))
        if collection in keys and isinstance(value, dict):
            original = records.value_of(exchange.get(collection, keys[collection]))
            for read in readers:
                records.amend(exchange, collection, keys[collection], lambda _: value)
                with suppress(MailboxError):
                    read()
            records.amend(exchange, collection, keys[collection], lambda _: original)

    return target


def _look_at_the_team(mailbox):
    status = team.status(mailbox)
    team_views.status_text(status, mailbox.agent)
    json.dumps(team_views.as_json(status))
    team.alerts(status)
    team.brief(mailbox, 3000, everyone)
    for entry in Log(mailbox, None).past(None, 50):
        log_commands._text(entry, full=True)


def task_records():
    """Whatever another has stored as the plan, it can be looked at and worked on, or is called damaged."""
    mailbox = _mailbox()
    store = Store(mailbox)

    def look():
        plan = store.read()
        task_api.plans(mailbox, on_damage=lambda cause: None)
        listing.graph(plan, store.everything(plan))
        listing.text(store, plan, store.everything(plan), everything=True)
        for entry in plan.tasks.values():
            wording.shown(Found(store, plan, entry))
        _look_at_the_team(mailbox)

    def hear():
        for notice in [*notices.notices(store, store.read()), *notices.offers(store, store.read())]:
            with notice.handling():
                pass

    def step():
        for id in list(store.read().tasks)[:3]:
            for verb in ("take", "approve", "handoff", "cancel"):
                with suppress(MailboxError):
                    getattr(mailbox.tasks, verb)(id)

    return _with_record(mailbox, {"tasks": store.key}, [look, hear, step])


def team_records():
    """The same for another's presence, questions and receipts, and for reservations and their history."""
    mailbox = _mailbox()
    _mailbox("bob").send("alice", "Well?", fields={"reply_expected": "true"}, now=True)
    mailbox.send("bob", "And?", fields={"reply_expected": "true"}, now=True)
    actions.reserve(mailbox, ["docs"], mailbox.workspace)
    keys = dict.fromkeys(("agents", "questions", "receipts"), "bob")
    keys |= dict.fromkeys(("reservations", "reservations-log"), tree_of(mailbox.workspace).key)

    def look():
        mailbox.who()
        presence.check_recipients(context_of(mailbox), ["bob"], strict=False)
        _look_at_the_team(mailbox)

    return _with_record(mailbox, keys, [look, lambda: actions.reserve(mailbox, ["src"], mailbox.workspace)])


TARGETS = {
    make.__name__: make
    for make in (
        *(message_header, batch_lines, plan_file, host_settings),
        *(hook_input, headless_output, mcp_frames, task_records, team_records),
    )
}
