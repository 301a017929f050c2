"""Run commands as an agent or a person would type them."""

from __future__ import annotations

import shlex
from collections.abc import Sequence


def command_line(
    database: str, run: str, agent: str, words: Sequence[str], program: Sequence[str] = ("mailbox",)
) -> str:
    return shlex.join([*program, "--db", database, "--run", run, "--as", agent, *words])
