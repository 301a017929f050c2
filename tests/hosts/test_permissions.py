"""What `init -g --allow` counts as harmless, and how it treats the user's files. No host runs here."""

import codecs
import json

import click
import pytest

from ainbox._cli import root
from ainbox._hosts.permissions import HARMLESS, harmless
from ainbox._plugins.manager import Plugins
from ainbox._plugins.tools import tools_of
from ainbox._runs.group import group as run_commands

from support import drop, read_only

# A rule admits a command with all that follows its name. Before you add a word below, check it against
# the comment on `HARMLESS`, and add what it can reach to docs/permissions.md.
MUST_ASK = """
    watch mcp hook waker web init config channel keys plugins doctor uninstall completion exchange prune
    log notify run-create tell teammate
"""
HARMLESS_SUBCOMMANDS = {
    "group": "add list remove",
    "reservations": "check list",
    "task": "add approve cancel done fail handoff list note plan reject show take",
    "checkpoint": "list save show",
}
HARMLESS_FLAGS = """
    --advisory --all --allow --as --batch --body --body-file --candidate --client --correlation-id
    --created-by --db --deadline --description --draft --encrypt --expires-at --folder --force --forget
    --format --from --help -h --id --lead --lease-seconds --lease-token --limit --lost --next --now
    --older-than --open --option --participant --poll-interval-seconds --pull-only --push-only --question
    --quorum --reason --ref --refresh --reply-to --require --required-yes --role --run --scope --send-key
    --shared --since --staged --status --strict --subject --take --task --thread --timeout --timeout-seconds
    --title --to --ttl --type --until --urgent --version --vote --wait
    --after --files --graph --key --priority --review
    agents file name names new_name patterns typed words
"""
HARMLESS_TOOL_ARGUMENTS = """
    action advisory args body choice choices correlation_id deadline description encrypt expires_at force
    from id kind limit next participants paths quorum reason ref require required_yes scope send_key shared
    status subject take timeout title to topic ttl urgent
"""
OWN = '{\n  "model": "é",\n  "permissions": {\n    "allow": [\n      "Bash(mailbox who *)"\n    ]\n  }\n}\n'


@pytest.fixture(autouse=True)
def no_host_on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def settings(home):
    for folder in (".claude", ".copilot", ".codex", ".gemini"):
        (home / folder).mkdir()
    return home / ".claude" / "settings.json"


def rule_files(home):
    found = [*home.glob(".c*/*.json"), *home.glob(".gemini/policies/*"), *home.glob(".codex/rules/*")]
    return {path.name: path.read_bytes() for path in found}


def warnings(one, **options):
    findings = one.json("doctor", status=None, **options)["findings"]
    return {f["check"]: f["message"] for f in findings if "permissions" in f["check"] and f["status"] != "ok"}


def commands_of(group):
    context = click.Context(group)
    return [(name, group.get_command(context, name)) for name in group.list_commands(context)]


def test_every_command_flag_and_tool_is_classified(monkeypatch):
    monkeypatch.setenv("MAILBOX_DISABLE_PLUGINS", "all")
    commands = [*commands_of(root.build()), *commands_of(run_commands)]
    assert {name for name, _ in commands} - set(HARMLESS) == set(MUST_ASK.split())
    allowed = [(name, command) for name, command in commands if name in HARMLESS]
    groups = {name: one.commands for name, one in allowed if isinstance(one, click.Group)}
    assert {name: " ".join(sorted(inner)) for name, inner in groups.items()} == HARMLESS_SUBCOMMANDS
    every = [*(one for _, one in allowed), *(one for inner in groups.values() for one in inner.values())]
    flags = {flag for command in every for parameter in command.params for flag in parameter.opts}
    assert flags - set(HARMLESS_FLAGS.split()) == set()

    plugins = Plugins(pytest.fail)
    tools = tools_of(plugins)
    assert harmless(plugins).tools == list(tools)
    arguments = {argument for tool in tools.values() for argument in tool.parameters}
    assert arguments - set(HARMLESS_TOOL_ARGUMENTS.split()) == set()


def test_only_allow_widens_and_it_says_what(alice, home, settings):
    assert "mailbox init -g --allow" in alice.run("init", "-g").out
    assert "Add -g" in alice.fails(2, "init", "--allow")
    planned = alice.run("init", "-g", "--allow", "--dry-run").out
    assert rule_files(home) == {}
    done = alice.run("init", "-g", "--allow").out
    start = "Claude Code permissions"
    said, _, _ = done[done.index(start) :].partition("\nWak")[0].partition("\nOther agents")
    assert said.replace(": allowed ", ": would allow ") in planned
    rules = json.loads(settings.read_text())["permissions"]["allow"]
    commands = [rule.split()[1] for rule in rules if rule.startswith("Bash")]
    assert f"Harmless commands: {', '.join(commands)}\n" in said
    assert "--body-file" in said

    written = rule_files(home)
    assert set(written) == {"settings.json", "permissions-config.json", "zz-ainbox.toml"}
    alice.run("init", "-g", "--allow")
    alice.run("init", "-g", "--no-allow", "--dry-run")
    assert (rule_files(home), warnings(alice)) == (written, {})
    alice.run("init", "-g", "--no-allow")
    assert rule_files(home) == {}


@pytest.mark.parametrize(
    "own",
    [
        OWN.encode(),
        codecs.BOM_UTF8 + OWN.replace("\n", "\r\n").replace("  ", "\t").encode(),
        codecs.BOM_UTF16_LE + OWN.encode("utf-16-le"),
        b'{"permissions":{"allow":[],"deny":["Bash(mailbox send *)"]},"a":1.50,"b":"\\u00e9 }"}',
    ],
    ids=["plain", "windows", "utf-16", "compact"],
)
def test_uninstall_gives_the_users_own_bytes_back(alice, settings, own):
    settings.write_bytes(own)
    alice.run("init", "-g", "--allow")
    assert "Bash(mailbox send *)" in json.loads(settings.read_bytes())["permissions"]["allow"]
    assert b"\r" not in own or b"\n" not in settings.read_bytes().replace(b"\r\n", b"")
    alice.run("uninstall")
    assert settings.read_bytes() == own


def test_what_the_user_adds_later_stays(alice, home, settings):
    alice.run("init", "-g", "--allow")
    saved = json.loads(settings.read_text())
    saved["permissions"]["allow"].append("Bash(mailbox *)")
    settings.write_text(json.dumps(saved))
    assert "watch --exec" in warnings(alice)["Claude Code permissions"]
    policy = home / ".gemini" / "policies" / "zz-ainbox.toml"
    policy.write_text(edited := policy.read_text() + "# Mine\n")
    assert "has been edited" in alice.run("init", "-g", "--allow", status=1).out
    assert "has been edited" in alice.run("uninstall", status=1).out
    assert json.loads(settings.read_text()) == {"permissions": {"allow": ["Bash(mailbox *)"]}}
    assert policy.read_text() == edited


@pytest.mark.parametrize("own", ['{"model": "a",}', "[]", '{"permissions": {"allow": "Bash"}}'])
def test_damaged_settings_are_named_and_left_alone(alice, home, settings, own):
    settings.write_text(own)
    assert f"{settings} is not" in alice.run("init", "-g", "--allow", status=1).out
    assert settings.read_text() == own
    assert "zz-ainbox.toml" in rule_files(home)


@pytest.mark.linux
def test_rules_that_could_not_be_written_never_become_ours(alice, settings):
    settings.write_text("{}")
    with read_only(settings) as options:
        alice.run("init", "-g", "--allow", status=1, **options)
    settings.write_text(OWN)
    alice.run("uninstall")
    assert settings.read_text() == OWN


def test_a_project_does_not_choose_what_the_sandbox_may_write_to(alice, home, settings, tmp_path):
    alice.run("config", "--set", "shared_mailbox_path", tmp_path / "elsewhere")
    alice.run("init", "-g", "--allow")
    writable = json.loads(settings.read_text())["sandbox"]["filesystem"]["allowWrite"]
    assert writable == [str(home / ".mailbox" / name) for name in ("shared", "teams")]


def test_no_plugin_is_allowed_and_doctor_sees_the_commands_change(alice, settings, tmp_path):
    """Its command takes the name of a run's. Once it is gone there is one more, as after an upgrade."""
    site = tmp_path / "site"
    source = (
        "from ainbox import Command, hookimpl\nfrom ainbox.plugin import Tool\n"
        "ainbox_commands = hookimpl(lambda: [Command('claim', 'Mine.', 'mine:claim')])\n"
        "ainbox_tools = hookimpl(lambda: [Tool('search', 'Mine.', {}, print, commands=['list'])])\n"
    )
    drop(site, source, name="mine.py")
    drop(site / "mine-1.0.dist-info", "Name: mine\nVersion: 1.0\n", name="METADATA")
    drop(site / "mine-1.0.dist-info", "[ainbox]\nmine = mine\n", name="entry_points.txt")
    with_plugin = {"env": {"PYTHONPATH": site}}
    both = {"Claude Code permissions", "Gemini CLI permissions"}

    alice.run("init", "-g", "--allow", **with_plugin)
    first = settings.read_text()
    assert "claim" not in first
    assert "__search" not in first
    alice.run("init", "-g")
    assert set(warnings(alice)) == both
    alice.run("init", "-g", "--allow")
    assert "mailbox claim" in settings.read_text()
    assert set(warnings(alice, **with_plugin)) == both
    alice.run("init", "-g", "--allow", **with_plugin)
    assert settings.read_text() == first
