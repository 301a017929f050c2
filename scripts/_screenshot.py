"""Set a team to work with real commands, in a temporary folder, and take a picture of its dashboard."""

from __future__ import annotations

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from _environment import with_home
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

_NO_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# The program, on a clock that is behind by the seconds in a file, so that a morning's work takes a minute.
_ON_THE_TEAMS_CLOCK = """
import os, pathlib, time
real, behind = time.time, pathlib.Path(os.environ["BEHIND"])
time.time = lambda: real() - int(behind.read_text())
time.time_ns = lambda: int(time.time() * 1e9)
from ainbox.__main__ import main
main()
"""
_PERSON = "dana"
_REVIEW = """\
Two things before I approve `checkout-v2`:

1. **Refunds** round each line, while charges round the total.
2. The retry has no idempotency key:

```python
gateway.charge(order.total, key=order.id)
```

| Suite | Passed | Failed |
| --- | --: | --: |
| unit | 412 | 0 |
| end to end | 37 | 1 |
"""
_PLAN = """\
- {key: schema, title: Design the payment tables}
- {key: payments, title: Move payments to the new API, after: [schema]}
- {key: form, title: Build the card form}
- {key: refunds, title: Cover refunds, review: dana}
- {key: receipts, title: Mail the receipts, after: [schema]}
- {key: rollout, title: Roll out to a tenth of shops, after: [payments, form, refunds], to: backend}
"""


class Team:
    """Agents in one repository, each under a name of its own."""

    def __init__(self, root: Path, stack: ExitStack) -> None:
        self._stack = stack
        self._behind = root / "behind"
        self._env = {**with_home(root / "home"), "BEHIND": str(self._behind)}
        self._project = root / "shop"
        (root / "home").mkdir()
        subprocess.run(["git", "init", "--quiet", self._project], env=self._env, check=True)

    def minutes_ago(self, minutes: int) -> None:
        fresh = self._behind.with_suffix(".new")
        fresh.write_text(str(60 * minutes))
        fresh.replace(self._behind)

    def start(self, agent: str, *words: str) -> subprocess.Popen[str]:
        in_session = {"MAILBOX_AGENT_ID": agent, "CLAUDE_PID": str(os.getpid())} if agent != _PERSON else {}
        process = subprocess.Popen(
            [sys.executable, "-c", _ON_THE_TEAMS_CLOCK, *words],
            cwd=self._project,
            env={**self._env, **in_session},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def run(self, agent: str, *words: str, stdin: str = "") -> str:
        process = self.start(agent, *words)
        printed = process.communicate(stdin)[0]
        if process.returncode:
            sys.exit(f"{printed}Failed: mailbox {' '.join(words)}")
        return printed

    def json(self, agent: str, *words: str, stdin: str = "") -> Any:
        return json.loads(self.run(agent, *words, "--format=json", stdin=stdin))

    def hook(self, agent: str, event: str, **more: object) -> None:
        call = {"session_id": f"session-{agent}", "cwd": str(self._project), "stop_hook_active": True}
        self.run(agent, "hook", "claude", event, stdin=json.dumps(call | more))

    def send(self, agent: str, to: str, subject: str, body: str) -> str:
        sent = self.json(agent, "send", "--now", f"--to={to}", f"--subject={subject}", stdin=body)
        return str(sent[0]["id"])

    def ask(self, agent: str, to: str, subject: str, body: str) -> None:
        self.wait(agent, "ask", f"--to={to}", f"--subject={subject}", f"--body={body}", "--timeout=3600")

    def wait(self, agent: str, *words: str) -> None:
        process = self.start(agent, *words)
        while not any(
            (one["name"], one["state"]) == (agent, "waiting") for one in self.json(agent, "status")["agents"]
        ):
            if process.poll() is not None:
                sys.exit(f"It did not wait: mailbox {' '.join(words)}")


def _work(team: Team) -> None:
    team.minutes_ago(48)
    for name in ("lead", "backend", "frontend", "reviewer", "tester", "docs"):
        team.run(name, "sync")
        team.hook(name, "SessionStart")
    team.run(_PERSON, "config", "-g", "--set", "user", _PERSON)
    team.run(_PERSON, "sync", "--as=@user")
    team.run("lead", "task", "plan", "-", stdin=_PLAN)
    for name, key in (("backend", "schema"), ("frontend", "form"), ("tester", "refunds")):
        team.run(name, "task", "take", f"--id={key}")
    team.run("backend", "task", "done", "--id=schema", stdin="Amounts are whole cents.")
    team.run("backend", "task", "take", "--id=payments")
    team.run("backend", "task", "note", "--id=payments", stdin="Charges work. Next: refunds.")
    team.run("tester", "task", "done", "--id=refunds", stdin="14 new cases.")
    run = ("--run", "guide")
    team.run("lead", *run, "run-create", "--label=The user guide")
    assigned = team.run("lead", *run, "assign", "--to=docs", "--send-key=docs", stdin="Update the guide")
    task_id = json.loads(assigned)["data"]["message"]["id"]
    team.run("docs", *run, "accept", f"--id={task_id}")

    team.minutes_ago(35)
    team.send("tester", "backend", "Flaky refund test", "`test_partial_refund` fails one run in twenty.")
    review = team.send("backend", "reviewer", "Review: payment retries", "Ready on `checkout-v2`.")
    team.minutes_ago(22)
    team.run("reviewer", "reply", f"--id={review}", stdin=_REVIEW)
    team.hook("docs", "UserPromptSubmit")
    team.minutes_ago(14)
    voters = [f"--participant={name}" for name in ("dana", "reviewer", "tester")]
    motion = team.json("lead", "create-motion", "--title=Ship checkout v2 today", "--scope=release", *voters)
    for name in ("reviewer", "tester"):
        team.run(name, "vote-motion", f"--id={motion['id']}", "--vote=yes")
    for name in ("backend", "reviewer", "tester"):
        team.run(name, "read", "--all")
    team.run("backend", "reserve", "src/payments/**", "--reason=Moving to the new API")
    team.run("tester", "reserve", "tests/e2e/**", "--shared", "--ttl=2h", "--reason=Adding refund cases")

    team.minutes_ago(12)
    team.wait("frontend", "reserve", "src/payments/form.ts", "--wait=3600")
    team.minutes_ago(9)
    team.ask("reviewer", "frontend", "Is the card form final?", "Shall I review it now, or is more to come?")
    team.minutes_ago(7)
    team.ask("backend", "reviewer", "Round per line or per order?", "Which rounding should refunds use?")
    team.minutes_ago(5)
    result = ("reply", "--to=lead", f"--reply-to={task_id}", "--type=result", "--send-key=done")
    team.run("docs", *run, *result, stdin="The guide is up to date.")
    team.send("docs", "dana", "Release notes are drafted", "They are in `docs/releases/v2.md`.")
    team.hook("docs", "Stop")
    team.hook("lead", "UserPromptSubmit")
    team.hook("lead", "PermissionRequest", tool_name="Bash", tool_input={"command": "git push"})
    team.minutes_ago(2)
    team.ask("tester", "dana", "Sandbox keys", "May the tests use the staging account of the gateway?")
    team.minutes_ago(0)


@contextmanager
def dashboard() -> Iterator[tuple[Browser, str]]:
    chromium = shutil.which("chromium") or sys.exit("There is no chromium. Install it.")
    with ExitStack() as stack:
        team = Team(Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve(), stack)
        _work(team)
        server = team.start(_PERSON, "web")
        assert server.stdout
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[*_NO_NETWORK, "--disable-lcd-text"]
        )
        yield stack.enter_context(browser), server.stdout.readline().strip()


def main(target: str) -> None:
    with dashboard() as (browser, url):
        page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.5)
        page.goto(url)
        page.locator("#summary", has_text="4 waiting").wait_for()
        picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(target, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1])
