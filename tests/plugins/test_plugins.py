"""Other people's plugins: installed for real, and broken in every way."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pluggy
import pytest

from ainbox._plugins import hookspecs
from ainbox._plugins.builtin import BUILTIN
from ainbox.plugin import Records

from support import ROOT, eventually, finish
from support.hooks import HostSession


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of installed packages that `mailbox` sees."""
    (tmp_path / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    return tmp_path / "site"


def install(site, name, source):
    (site / f"{name}.py").write_text(f"import sys, click\nfrom ainbox import *\n{source}")
    metadata = site / f"{name}-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[ainbox]\n{name} = {name}\n")


def names(one, **options):
    return [plugin["name"] for plugin in one.json("plugins", **options)]


OBSERVER = "@hookimpl\ndef ainbox_event(event):\n    print('saw', event.kind)\n"


CHORES = """
from contextlib import contextmanager
from datetime import datetime, timezone
from ainbox.plugin import *

def chore(id, **more):
    more |= {"sender": "alice", "summary": "Sweep", "command": "", "at": datetime.now(timezone.utc)}
    return Notice(key=f"chore:{id}", id=id, kind="task", **more)

@contextmanager
def taking(mailbox, record):
    yield chore(record.key, body="x" * 9000) if Records(mailbox, "chores").delete(record) else None

@hookimpl
def ainbox_offers(mailbox):
    for one in Records(mailbox, "chores").all():
        yield chore(one.key, handling=lambda one=one: taking(mailbox, one))

@hookimpl
def ainbox_notice_triggers():
    return [Triggers(collections=("chores",))]

@hookimpl
def ainbox_reply_targets(mailbox, prefix):
    ask = lambda body, key: mailbox.send("alice", "About the chore", body, send_key=key, now=True)[0]
    return [ReplyTarget(id=id, send=ask) for id in ("zz1", "zz2") if id.startswith(prefix)]
"""


def test_a_plugin_offers_work_and_takes_replies(alice, bob, site):
    install(site, "chores", CHORES)
    waiting = bob.start("next", "--take", "--format", "json")
    eventually(lambda: "waiting" in [one["state"] for one in alice.json("status")["agents"]])
    Records(alice.api(), "chores").update("zz1", lambda _: {"size": 1})
    (item,) = finish(waiting).json()["items"]
    assert (item["kind"], item["id"]) == ("task", "zz1")
    assert "x" * 9000 in Path(item["body"].rpartition(" is in ")[2].rstrip("]")).read_text()
    Records(alice.api(), "chores").update("zz2", lambda _: {"size": 1})
    bob.run("next", "--timeout", 0, status=5)
    alice.send("bob")
    assert [one["kind"] for one in bob.json("next", "--take")["items"]] == ["mail"]
    assert "2 ids start" in bob.fails(3, "reply", "--id", "zz", "--body", "Where?")
    bob.run("reply", "--id", "zz1", "--body", "Where?")
    assert alice.subjects() == ["About the chore"]


@pytest.mark.parametrize("handling", ["lambda: 1 / 0", "lambda: __import__('contextlib').nullcontext(5)"])
def test_a_broken_handling_costs_no_other_item(alice, bob, site, handling):
    install(
        site,
        "chores",
        f"{CHORES}\n@hookimpl\ndef ainbox_notices():\n    yield chore('a', handling={handling})",
    )
    alice.send("bob")
    result = bob.run("next", "--format", "json")
    assert [one["kind"] for one in result.json()["items"]] == ["mail"]
    assert "Skipped the plugin 'chores'" in result.err


def test_the_example_adds_a_command_and_observes_mail_once_pip_installs_it(alice, bob, site, home, tmp_path):
    eventually(lambda: names(alice) == list(BUILTIN) and list(home.rglob("plugins-*")))
    source = shutil.copytree(ROOT / "examples" / "journal-plugin", tmp_path / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-deps"]
    subprocess.run([*pip, "--target", site, source], check=True, capture_output=True)

    assert alice.json("plugins")[-1] == {
        "name": "journal",
        "package": "ainbox-journal 1.0",
        "hooks": ["ainbox_commands", "ainbox_event"],
        "commands": ["journal"],
        "error": None,
    }
    assert "Show what has happened to your mail." in alice.run("--help").out
    sent = alice.send("bob")
    bob.run("read")
    assert alice.run("journal").out == f"{sent} queued\n{sent} sent\n"
    assert [entry["kind"] for entry in bob.json("journal")] == ["received", "read"]
    assert bob.json("journal", "--as", "carol") == []

    for path in site.iterdir():
        shutil.rmtree(path)
    assert alice.run("plugins").err == ""
    alice.fails(2, "journal")


@pytest.mark.parametrize(
    "source",
    [
        "import no_such_module",
        "def (",
        "sys.exit(0)",
        "@hookimpl\ndef ainbox_evnet(event): pass",
        "@hookimpl\ndef ainbox_event(wrong_name): pass",
        "@hookimpl\ndef ainbox_event(event): raise RuntimeError('oops')",
        "@hookimpl\ndef ainbox_event(event): sys.exit(3)",
    ],
)
def test_a_broken_plugin_is_named_and_costs_no_message(alice, bob, site, source):
    install(site, "broken", source)
    install(site, "sound", OBSERVER)
    sent = alice.run("send", "--now", "--to", "bob", "--subject", "s", "--format", "json")
    assert sent.err.count("Skipped the plugin 'broken'") == 1
    assert "saw queued\nsaw sent\n" in sent.err.replace("\r", "")
    assert bob.json("read")["id"] == sent.json()[0]["id"]


@pytest.mark.parametrize("answer", ["7", "['send']", "[Command(None, 's', 't')]", "(1 / 0 for _ in 'x')"])
def test_a_plugin_that_offers_nonsense_breaks_neither_help_nor_the_list(alice, site, answer):
    install(site, "broken", f"@hookimpl\ndef ainbox_commands(): return {answer}")
    assert "'broken'" in alice.run("--help").err
    assert alice.json("plugins")[-1]["error"]


NOTICE = "Notice(key='k', kind='k', sender=None, summary={}, command='', at=datetime.now({}))"


@pytest.mark.parametrize(
    ("hook", "answer", "cause"),
    [
        ("notices", NOTICE.format("'s'", ""), "with a time zone"),
        ("notices", NOTICE.format("None", "timezone.utc"), "summary is None"),
        ("notice_triggers", "Triggers(collections='rota')", "collections is 'rota'"),
        ("brief", "BriefLine(topic=Topic(name='t', heading='T', order='1'), text='t')", "order is '1'"),
    ],
)
def test_a_wrong_field_in_an_answer_hides_no_mail_from_a_hook(alice, bob, site, hook, answer, cause):
    alice.send("bob", "Still told")
    bob.run("list")
    imports = "from datetime import *\nfrom ainbox.plugin import *"
    install(site, "broken", f"{imports}\n@hookimpl\ndef ainbox_{hook}(): return [{answer}]")
    result = bob.run("brief") if hook == "brief" else HostSession(bob).hook("prompt")
    assert "Still told" in result.out
    assert cause in result.err


def test_a_plugins_commands_fail_on_their_own_and_replace_none_of_ours(alice, site):
    install(
        site,
        "rude",
        "@click.command()\ndef crash(): 1 / 0\n@hookimpl\ndef ainbox_commands():\n"
        "    targets = {'list': 'rude:crash', 'crash': 'rude:crash', 'lost': 'x:y'}\n"
        "    return [Command(name, '', target) for name, target in targets.items()]",
    )
    assert alice.subjects() == []
    assert "'list' exists already" in alice.run("--help").err
    assert "'rude' (rude 1.0) failed: ZeroDivisionError" in alice.fails(1, "crash")
    assert "mailbox plugins" in alice.fails(1, "lost")


def test_an_observer_may_use_the_mailbox_itself(alice, bob, site):
    install(
        site,
        "echo",
        "@hookimpl\ndef ainbox_event(event):\n    if event.kind == 'received' and event.agent == 'bob':\n"
        "        Mailbox(event.workspace, event.agent).reply(event.message.id, 'Got it')",
    )
    assert alice.send("bob") == bob.json("list")[0]["id"]
    assert alice.json("read")["body"] == "Got it\n"


def test_plugins_can_be_turned_off(alice, site):
    install(site, "one", OBSERVER)
    install(site, "two", OBSERVER)
    assert names(alice, env={"MAILBOX_DISABLE_PLUGINS": "one"}) == [*BUILTIN, "two"]
    assert names(alice, env={"MAILBOX_DISABLE_PLUGINS": "all"}) == [*BUILTIN]


def test_a_cloned_repository_brings_no_plugins(alice):
    install(alice.folder, "intruder", OBSERVER)
    assert names(alice) == list(BUILTIN)


@pytest.mark.parametrize("name", BUILTIN)
def test_the_table_of_built_in_plugins_lists_their_real_hooks(name):
    target, hooks = BUILTIN[name]
    assert set(hooks) == {
        name for name in vars(importlib.import_module(target)) if name.startswith("ainbox_")
    }
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    manager.add_hookspecs(hookspecs)
    manager.register(importlib.import_module(target))
    manager.check_pending()


def test_the_fixture_for_plugin_authors_runs_the_real_program(sandbox):
    assert sandbox.run("alice", "send", "--now", "--to", "bob", "--subject", "s", stdin="Hi").returncode == 0
    assert sandbox.run("bob", "read").stdout.endswith("\nHi\n")
    assert (sandbox.home / ".mailbox" / "shared").is_dir()


OWN_OPTIONS = """
@click.command()
@click.option("--db")
@click.option("--run")
@click.option("--table", required=True)
def export(db, run, table):
    print(repr(table))
    Mailbox().send("bob", "s")
    print("done")
@hookimpl
def ainbox_commands():
    return [Command(name, "Export.", "own:export") for name in ("export", "history")]
"""


@pytest.mark.parametrize("name", ["export", "history"])
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--db /x", "'--table'"),
        ("--run=r", "'--table'"),
        ("--db", "argument"),
        ("--db /x --other", "--other"),
    ],
)
def test_a_plugins_own_db_or_run_option_does_not_make_it_a_run_command(alice, site, name, words, cause):
    install(site, "own", OWN_OPTIONS)
    assert cause in alice.fails(2, name, *words.split())


def test_a_plugins_command_has_its_stdout_and_its_empty_values(alice, site):
    install(site, "own", OWN_OPTIONS + OBSERVER)
    assert alice.run("export", "--table", "").out.split() == ["''", "done"]


def test_no_way_of_printing_lets_a_hook_into_the_result(alice, site):
    ways = "print(1); print(2, file=sys.__stdout__); os.write(1, b'3'); os.system('echo 4')"
    install(site, "loud", f"import os\n@hookimpl\ndef ainbox_event(event):\n    {ways}\n")
    result = alice.run("send", "--to", "bob", "--subject", "s", "--format", "json")
    assert result.json()[0]["to"] == "bob"
    assert set("1234") <= set(result.err)


def test_a_host_gets_its_answer_while_a_plugin_hangs_in_the_sync(alice, bob, site):
    alice.send("bob", "Still told")
    bob.run("list")
    bob.run("send", "--to", "alice", "--subject", "Queued")
    alice.send("bob", "Later")
    install(
        site,
        "stuck",
        "import time\n@hookimpl\ndef ainbox_event():\n    print('hangs')\n    time.sleep(600)\n",
    )
    result = HostSession(bob).hook("prompt")
    assert "hangs" in result.err
    assert "Still told" in result.json()["hookSpecificOutput"]["additionalContext"]


# The first thread enters its hook first and leaves it first, and the program prints while both are inside.
OVERLAPPING = """
import threading
inside = {name: threading.Event() for name in "ab"}
may_leave = {name: threading.Event() for name in "ab"}
@hookimpl
def ainbox_event(event):
    inside[event.agent].set()
    may_leave[event.agent].wait()
def overlap(say):
    threads = {name: threading.Thread(target=Mailbox(agent=name).send, args=("bob", "s")) for name in "ab"}
    for name in "ab":
        threads[name].start()
        inside[name].wait()
    say("during")
    for name in "ab":
        may_leave[name].set()
        threads[name].join()
    print("after")
@click.command()
@click.pass_obj
def both(invocation):
    overlap(lambda text: invocation.show(text, None))
@hookimpl
def ainbox_commands():
    return [Command("both", "Both.", "threads:both")]
"""


def test_hooks_in_two_threads_leave_stdout_alone(alice, site):
    install(site, "threads", OVERLAPPING)
    program = [sys.executable, "-c", "import threads; threads.overlap(print)"]
    assert alice.run(command=program).out.split() == ["during", "after"]
    assert alice.run("both").out.split() == ["during", "after"]
