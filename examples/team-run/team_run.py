"""One task, from its assignment through a question, a checkpoint and a handoff to its result.

The script plays all three agents, each through the real `mailbox`, in a temporary folder.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

NOTES = """\
## Decisions
Dates are UTC, as the lead answered.
## Progress
The header row is written.
## Next action
Write the data rows.
## Artifacts
export.csv
## Code state
Nothing else is touched.
## Tests
None yet.
## Dead ends
Semicolons: the importer wants commas.
## Blockers
None.
"""


class Agent:
    def __init__(self, folder: Path, name: str, database: str, run: str) -> None:
        self._folder = folder
        self._name = name
        self._in_run = ["--db", database, "--run", run]

    def _mailbox(self, *words: str, body: str = "") -> Any:
        # A home folder of its own keeps this run out of your agents' notices.
        home = dict.fromkeys(("HOME", "USERPROFILE"), str(self._folder))
        done = subprocess.run(
            ["mailbox", *words, "--as", self._name, "--format", "json"],
            input=body.encode(),
            stdout=subprocess.PIPE,
            cwd=self._folder,
            env={**os.environ, **home},
            check=False,
        )
        return json.loads(done.stdout)

    def __call__(self, *words: str, body: str = "") -> Any:
        """A command of the run."""
        envelope = self._mailbox(*words, *self._in_run, body=body)
        return envelope["data"] if envelope["ok"] else sys.exit(envelope["error"]["message"])

    def next(self, kind: str) -> Any:
        """Take all that has come, and return the item of that kind."""
        (item,) = [item for item in self._mailbox("next")["items"] if item["kind"] == kind]
        return item

    def reply(self, to: Any, body: str) -> Any:
        """A reply to a question is its answer, and one to a task its result."""
        return self._mailbox("reply", "--id", to["id"], body=body)


def start_teammate(folder: Path, packet: Any) -> tuple[Agent, Any]:
    """A real one is started with `packet["prompt"]`, and does the same."""
    teammate = Agent(folder, packet["agent_id"], packet["mailbox_db"], packet["run_id"])
    return teammate, teammate("accept", "--id", packet["task_message_id"])["message"]


def play(folder: Path) -> None:
    lead = Agent(folder, "lead", str(folder / "team.sqlite3"), "export")
    lead("run-create", "--label", "CSV export")
    export = folder / "export.csv"

    def report(step: str) -> None:
        states = ", ".join(f"{task['owner_id']} {task['state']}" for task in lead("tasks")["tasks"])
        print(f"{step:<12}{states}")

    given = lead(
        "assign", "--to", "ann", "--send-key", "csv", "--allow", export.name, body="Export the orders."
    )
    report("assign")
    ann, task = start_teammate(folder, given["packet"])
    report("accept")

    asking = ("--to", "lead", "--reply-to", task["id"], "--type", "question", "--send-key", "zone")
    ann("reply", *asking, body="Local time or UTC?")
    report("question")
    lead.reply(lead.next("question"), "UTC.")
    ann.next("answer")
    report("answer")

    export.write_text("order,date\n")
    ann("checkpoint", "save", "--task", task["id"], body=NOTES)
    report("checkpoint")

    packet = lead("handoff", "--task", task["id"], "--to", "ben", "--send-key", "csv-2")["packet"]
    report("handoff")
    late = ann.reply(task, "Done after all.")
    print(f"{'late result':<12}refused: {late['error']['code']}")

    ben, task = start_teammate(folder, packet)
    inherited = Path(packet["checkpoint"]["path"]).read_text("utf-8")
    print(f"{'ben reads':<12}{inherited.partition('## Next action')[2].strip().splitlines()[0]}")
    export.write_text(export.read_text() + "1,2030-01-31T17:00:00Z\n")
    ben.reply(task, f"export.csv has {len(export.read_text().splitlines())} lines.")
    report("result")
    print(f"{'lead reads':<12}{lead.next('result')['body']}")
    lead("run-close")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        play(Path(temporary).resolve())
