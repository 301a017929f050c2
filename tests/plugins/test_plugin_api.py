"""`ainbox.plugin`: its names, the example that is built on it, and what the example does not show."""

import ast
import dataclasses
import inspect
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

import ainbox
from ainbox import InvalidValueError, plugin
from ainbox._plugins import hookspecs

from support import ROOT, eventually, finish
from support.hooks import HostSession
from support.mcp_client import Client

MANUAL = (ROOT / "docs" / "plugins.md").read_text("utf-8")
# A name may be added here, and never taken away.
NAMES = """
    BriefLine Document Hold LogEntry Notice OpenTask Record Records ReplyTarget Setting Source Tool Topic
    Triggers Wait Waiter agent_named announce check_exchange clip find_workspace format_time get_setting
    has_host_session holds host_session inert_line is_name is_name_given once origin_of parse_duration
    project_ids project_of protections quoted read_body read_text remind_at send_once single_line
    timeout_option wait_until waiters warn why_gone with_name work_tree_top
"""
HOOKS = """
    commands settings event notices notice_triggers offers reply_targets brief status tools audience reminder
    checks uninstall holds search_sources project_moves log
"""
# Only built-in features set these fields. The manual leaves them out, so they may change.
INTERNAL = {"Notice": {"where"}, "Document": {"signature", "encrypted", "run"}}


def parameters(function):
    left_out = {"self", *INTERNAL.get(function.__name__, ())}
    return [
        name for name in inspect.signature(function).parameters if name[0] != "_" and name not in left_out
    ]


def test_the_public_names_are_these_and_the_manual_has_each_with_its_parameters():
    assert sorted(plugin.__all__) == NAMES.split()
    public = {name: getattr(plugin, name) for name in plugin.__all__ if name != "Record"}
    public |= {name: one for name, one in vars(plugin.Records).items() if name[0] != "_"}
    public |= {f"ainbox_{name}": getattr(hookspecs, f"ainbox_{name}") for name in HOOKS.split()}
    calls = [re.findall(r"\w+", span) for span in re.findall(r"`([^`\n]+)`", MANUAL)]
    assert [name for name, one in public.items() if [name, *parameters(one)] not in calls] == []
    assert set(re.findall(r"^\| `ainbox_(\w+)", MANUAL, re.M)) == set(HOOKS.split())


def test_answers_can_gain_fields():
    for kind in (plugin.Notice, plugin.Triggers, plugin.BriefLine, plugin.Topic, plugin.Wait, plugin.Waiter):
        assert all(field.kw_only for field in dataclasses.fields(kind))


@pytest.mark.parametrize(
    "package", ["ainbox/_reservations", "ainbox/_tasks", "examples/oncall-plugin/ainbox_oncall"]
)
def test_a_feature_needs_nothing_private(package):
    """import-linter sees neither attributes nor imports that are only for type checkers."""
    public = {"ainbox": ainbox.__all__, "ainbox.plugin": plugin.__all__}
    nodes = [
        node for path in (ROOT / package).glob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and "ainbox" in (node.module or "")]
    assert imports
    assert [
        one.name for node in imports for one in node.names if one.name not in public.get(node.module, ())
    ] == []
    attributes = [ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)]
    assert [
        text for text in attributes if re.search(r"\._[a-z]", text) and not text.startswith("self.")
    ] == []


def test_importing_it_loads_no_heavy_library(alice):
    loaded = alice.run("import sys, ainbox.plugin; print(*sys.modules)", command=[sys.executable, "-c"]).out
    assert {"click", "yaml", "sqlite3", "watchdog", "nats", "nacl", "asyncio"} & set(loaded.split()) == set()


@pytest.fixture(scope="module")
def installed_example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oncall")
    source = shutil.copytree(ROOT / "examples" / "oncall-plugin", folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-deps"]
    subprocess.run([*pip, "--target", folder / "site", source], check=True, capture_output=True)
    return folder / "site"


@pytest.fixture
def oncall(installed_example, sandbox, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(installed_example))


@pytest.fixture(params=["folder", pytest.param("nats", marks=pytest.mark.slow)])
def kind(request):
    if request.param == "nats":
        request.getfixturevalue("over_nats")
    return request.param


def test_the_rota_is_shared_and_reaches_an_idle_hook(alice, bob, agent, oncall, kind):
    carol = agent("carol")
    assert "Nobody is on call" in carol.fails(3, "send", "--to", "@oncall", "--subject", "s")
    alice.run("oncall", "set", "alice", "bob")
    bob.run("config", "--set", "oncall_runbook", "RUNBOOK.md")
    bob.run("list")
    session = HostSession(bob)
    session("start")
    session.settle()

    alice.run("oncall", "next")
    # On a server, an idle hook's answer stands for two seconds.
    told = session("tool") if kind == "folder" else eventually(lambda: session("tool"))
    assert 'shift from "alice": "It is your turn to be on call" -> `mailbox oncall accept`' in told
    assert session("tool") == ""
    assert 'you are on call; read "RUNBOOK.md"' in bob.run("brief").out
    assert [(wait["waiter"], wait["on"]) for wait in carol.json("status")["waits"]] == [("alice", "bob")]

    waiting = alice.start("oncall", "wait")
    client = Client(bob)
    assert client.call("accept_shift") == "bob is on call"
    client.close()
    assert finish(waiting).out == "bob is on call\n"
    assert alice.subjects() == ["bob is on call"]
    carol.send("@oncall", "The site is down")
    assert bob.subjects() == ["The site is down"]


def test_next_prints_a_notice_once_and_again_when_it_comes_back(alice, bob, oncall, kind):
    alice.run("oncall", "set", "alice", "bob")
    waiting = bob.start("next")
    alice.run("oncall", "next")
    assert "It is your turn to be on call" in finish(waiting).out
    bob.run("next", "--timeout", 0, status=5)
    alice.run("oncall", "next"), alice.run("oncall", "next")
    assert "It is your turn to be on call" in bob.run("next", "--timeout", 0).out


def test_a_group_comes_before_a_plugins_audience_which_never_reaches_the_sender(alice, bob, oncall):
    alice.run("oncall", "set", "alice")
    assert "reaches nobody but you" in alice.fails(3, "send", "--to", "@oncall", "--subject", "s")
    assert "no group @other" in alice.fails(3, "send", "--to", "@other", "--subject", "s")
    alice.run("group", "add", "oncall", "bob")
    alice.send("@oncall")
    assert bob.subjects() == ["Hello"]


def test_a_plugins_damaged_record_hides_no_mail_and_misleads_none(alice, bob, oncall, home):
    alice.run("oncall", "set", "bob")
    alice.send("bob", "Still told")
    next(home.rglob("rota.json")).write_text("{")
    brief = bob.run("brief")
    assert "Still told" in brief.out
    assert "is damaged" in brief.err
    assert "Skipped the plugin" not in brief.err
    assert "is damaged" in alice.fails(1, "send", "--to", "@oncall", "--subject", "s")


def test_racing_updates_lose_nothing_even_if_they_change_the_value_in_place(alice, kind):
    def add_one(record):
        value = record.value if record else {"count": 0}
        value["count"] += 1
        return value

    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda _: plugin.Records(alice.api(), "tally").update("a/b", add_one), range(20))
        )
    assert sorted(result["count"] for result in results) == list(range(1, 21))
    records = plugin.Records(alice.api(), "tally")
    assert records.update("a/b", lambda _: None) == {}
    assert records.all() == []


def test_a_damaged_record_goes_only_on_purpose(alice, home):
    records = plugin.Records(alice.api(), "tally")
    records.update("one", lambda _: {"count": 1})
    next(home.rglob("one.json")).write_text("{")
    records.update("one", lambda record: record.value)
    assert records.get("one").value is None
    assert records.delete(records.get("one"))
    with pytest.raises(InvalidValueError, match="cannot name a collection"):
        plugin.Records(alice.api(), "../outbox")


def test_mail_with_a_derived_id_comes_once_from_any_workspace(agent, bob, kind):
    at = datetime(2020, 1, 1, 13, tzinfo=timezone(timedelta(hours=1)))
    for number in range(3):
        sender = ainbox.Mailbox(agent(f"place-{number}").folder, "alice")
        sent = plugin.send_once(sender, "bob", "Done", key="job 1", at=at)
        if number == 1:
            assert bob.api().read().id == sent.id
    assert plugin.format_time(sent.sent_at) == plugin.format_time(at) == "2020-01-01T12:00:00Z"
    plugin.send_once(sender, "bob", "Other", key="job 2", at=at)
    listed = bob.run("list")
    assert ("Other" in listed.out, "Done" in listed.out, listed.err) == (True, False, "")
