"""The README, the tutorial and the how-to pages work as printed. Only the models are scripted."""

import os
import shlex
import sysconfig
from pathlib import Path

import pytest

from support import git, program, repository
from support.nats_servers import Server
from support.real_hosts import bare_path
from support.scripted_model import Say, Shell, Tool
from support.transcripts import Step, Transcript

pytestmark = pytest.mark.linux

ORIGIN = "https://example.com/shop.git"


@pytest.fixture
def dana(home, tmp_path):
    """The variables of the reader's shell. No agent CLI is on its PATH."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), bare_path(tmp_path / "bin")])
    (home / ".gitconfig").write_text(
        "[init]\ndefaultBranch = main\n[user]\nname = dana\nemail = dana@example.invalid\n"
    )
    return {"HOME": home, "LOGNAME": "dana", "PATH": path}


@pytest.fixture
def page(home):
    return lambda path, swaps=None: Transcript(path, {**(swaps or {}), "/home/dana": home})


def clone(folder):
    git(repository(folder), "remote", "add", "origin", ORIGIN)
    return folder


def codex_tool(name, **arguments):
    return Tool(f"mcp__ainbox.{name}", arguments)


def test_the_readme_has_claude_write_and_codex_review(page, dana, real, model, home):
    readme, app = page("README.md"), repository(home / "app")
    claude, codex = real("claude").with_mailbox(), real("codex")
    env = claude.env = {**codex.env, **claude.env, "LOGNAME": "dana"}
    model.script(
        "the teammate reviewer",
        codex_tool("next", timeout=0),
        codex_tool("task", action="reject", id="parser", body="It drops the last line."),
        Say("Rejected."),
        codex_tool("next", timeout=0),
        codex_tool("task", action="approve", id="parser", body="Good now."),
    )
    for step in readme.steps:
        if not step.command.startswith("claude "):
            readme.type(step, app, env)
            continue
        model.script(
            prompt := shlex.split(step.command)[1],
            Shell("mailbox task add --key parser --title 'Write the parser' --review reviewer"),
            Shell("mailbox task take"),
            Shell("touch parser.py && git add parser.py && git commit -qm Parser"),
            Shell("mailbox task done --id parser --body 'See parser.py.'"),
            Shell("mailbox teammate start --host codex --name reviewer --task parser"),
            Shell("mailbox next --timeout 60"),
            Shell("mailbox task done --id parser --body 'Mended, with a test.'"),
            Shell("mailbox next --timeout 60"),
        )
        try:
            claude.prompt(prompt, app)
        finally:
            readme.type(Step("app", "mailbox teammate stop --name reviewer", "...\n"), app, env)


def test_the_tutorial(page, dana, real, model, home):
    tutorial = page("docs/tutorial.md")
    hosts = {"claude": real("claude").with_mailbox(), "codex": real("codex").with_mailbox()}
    for host in hosts.values():
        host.env["LOGNAME"] = "dana"
    env = {**hosts["codex"].env, **hosts["claude"].env}

    def task(key, file, text, result):
        work = f"echo '{text}' > {file} && git add {file} && git commit -qm {key}"
        return (
            Shell("mailbox next --take"),
            Shell(work),
            Shell(f"mailbox task done --id {key} --body '{result}'"),
        )

    scripts = {
        "claude": (
            *task("test", "test.sh", "sh greet.sh | grep -x Hello", "It passes."),
            *task("readme", "README.md", "Run sh greet.sh.", "One line."),
        ),
        "codex": (codex_tool("next"), codex_tool("task", action="approve", id="test")),
    }
    for step in tutorial.steps:
        folder = home if step.place == "~" else home / step.place
        name, *arguments = shlex.split(step.command)
        if "plan.yaml" in arguments:
            tutorial.save_files(folder)
        if name in hosts:
            model.script(arguments[0], *scripts[name])
            hosts[name].prompt(arguments[0], folder)
        else:
            tutorial.type(step, folder, env)


def test_a_shared_repository(page, dana, home, tmp_path):
    how_to, shop = (
        page("docs/how-to/shared-repository.md", {"/srv/mailbox": tmp_path / "srv"}),
        clone(home / "shop"),
    )
    (tmp_path / "srv").mkdir(0o2770)
    for step in how_to.steps:
        how_to.type(step, shop, dana)


def test_containers(page, dana, home, tmp_path):
    how_to, shop = (
        page("docs/how-to/containers.md", {"/tmp/.mailbox": tmp_path / "home/.mailbox"}),
        clone(home / "shop"),
    )
    (tmp_path / "home").mkdir()
    mounts = {path: path for path in Path("/").iterdir() if path.is_dir() and path.name != "proc"}
    mounts |= {"/workspace": clone(tmp_path / "worker"), "/exchange": home / ".mailbox/teams/shop"}
    container = [
        *(program("bwrap"), "--unshare-all", "--hostname", "container", "--proc", "/proc"),
        *(word for place, source in mounts.items() for word in ("--dev-bind", source, place)),
        *("--tmpfs", home, "--chdir", "/workspace"),
    ]
    for step in how_to.steps:
        if step.place == "container":
            how_to.type(step, "/", {**dana, "HOME": tmp_path / "home", "LOGNAME": "node"}, container)
        else:
            how_to.type(step, shop, dana)


def test_gating_a_deploy(page, dana, home):
    how_to = page("docs/how-to/gate-a-deploy.md")
    git(repository(home / "builder"), "worktree", "add", home / "reviewer")
    how_to.save_files(home / "builder")
    how_to.type(Step("reviewer", "mailbox list", "...\n"), home / "reviewer", dana)
    for step in how_to.steps:
        how_to.type(step, home / step.place, dana)


def test_several_machines(page, dana, home, tmp_path):
    server = Server(tmp_path / "nats", jetstream=False)
    swaps = {
        "/etc/nats": server.folder,
        "/var/lib/nats": tmp_path / "store",
        "mail.example.com:4222": server.address,
    }
    how_to = page("docs/how-to/several-machines.md", swaps)
    with open(server.folder / "config", "a") as config:
        config.write(how_to.real(dict(how_to.blocks)["text"]))
    certificate = (
        f"{program('openssl')} req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 && cp cert.pem ca.pem"
    )
    how_to.type(Step("server", certificate, "...\n"), server.folder, dana)
    laptop, desktop = clone(home / "shop"), clone(tmp_path / "shop")
    on_desktop = {**dana, "HOME": tmp_path / "home"}
    on_desktop["HOME"].mkdir()
    how_to.type(Step("laptop", "mailbox task add --key old --title 'From before'", "...\n"), laptop, dana)
    with server:
        for step in how_to.steps:
            if step.place == "laptop":
                how_to.type(step, laptop, dana)
            if not any(word in step.command for word in ("servers", "move", "doctor", "next")):
                command = step.command.replace("agent_id laptop", "agent_id desktop")
                shown = step.shown if step.place == "desktop" else "...\n"
                how_to.type(Step("desktop", command, shown), desktop, on_desktop)
        how_to.type(Step("desktop", "mailbox task list | grep 'From before'", "...\n"), desktop, on_desktop)


def test_writing_a_plugin(page, dana, sandbox):
    """Building the package would need an index, so its entry point is put in place by hand."""
    how_to, folder = page("docs/how-to/write-a-plugin.md"), sandbox.workspace("pin")
    how_to.save_files(folder)
    entry_point = (folder / "pyproject.toml").read_text().split("[project.entry-points.ainbox]")[1]
    (installed := folder / "ainbox_pin-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: ainbox-pin\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[ainbox]" + entry_point.replace('"', ""))
    for step in how_to.steps[1:]:
        how_to.type(step, sandbox.workspace(step.place), {**dana, "PYTHONPATH": folder})
