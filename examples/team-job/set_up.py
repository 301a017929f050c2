"""Make the job's project in a new folder: a repository `lead`, with the worktrees `ann` and `ben`."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

WORKERS = ("ann", "ben")
FILES = {
    ".gitignore": "__pycache__/\n",
    "orders.py": "def parse(text):\n    raise NotImplementedError\n",
    "report.py": "def totals(orders):\n    raise NotImplementedError\n",
    "check.py": """\
from orders import parse
from report import totals

assert totals(parse("ada,12.50\\nbo,3\\nada,0.25\\n")) == {"ada": 12.75, "bo": 3}
print("ok")
""",
}


def set_up(folder: Path, env: Mapping[str, str] | None = None) -> None:
    """Each agent is named after its folder. Their exchange is in `folder` too, apart from all others."""
    lead = folder / "lead"
    lead.mkdir(parents=True)

    def run(where: Path, *command: str) -> None:
        subprocess.run(command, cwd=where, env=env, check=True, stdout=subprocess.DEVNULL)

    for name, text in FILES.items():
        (lead / name).write_text(text)
    run(lead, "git", "init", "--quiet", "--initial-branch", "main")
    run(lead, "git", "config", "user.name", "An agent")
    run(lead, "git", "config", "user.email", "agent@example.invalid")
    run(lead, "git", "add", ".")
    run(lead, "git", "commit", "--message", "Start")
    run(lead, "mailbox", "config", "--set", "shared_mailbox_path", str(folder / "exchange"))
    run(lead, "mailbox", "init", "--private")
    for name in WORKERS:
        run(lead, "git", "worktree", "add", "--quiet", str(folder / name))
        run(folder / name, "mailbox", "sync")


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1], "lead").exists():
        sys.exit("Give a new folder: python set_up.py FOLDER")
    set_up(Path(sys.argv[1]).resolve())
    print(f"Start one agent in each of lead, ann and ben in {sys.argv[1]}, with its file from job/.")
