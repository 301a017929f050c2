"""Starting the waker of a host that keeps nothing of ours running beside an idle session."""

from __future__ import annotations

import json
import subprocess
import sys

from ainbox._core.system import files, installation
from ainbox._hosts.adapters.host import Call, Host
from ainbox._hosts.hooks.wording import is_from_user

from . import policy, terminals
from .ledger import Ledger


def after_hook(host: Host, call: Call) -> None:
    if sys.platform == "win32" or call.subagent or not policy.is_on():
        return
    ledger = Ledger(host.name, call.session)
    if (call.moment == "prompt" and is_from_user(call)) or "terminals" not in ledger.load():
        terminals.note_open(ledger, host.name)
    if call.moment == "stop" and ledger.load().get("terminals"):
        waker = subprocess.Popen(
            [*installation.own_command(), "waker", host.name, call.event],
            cwd=files.home(),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert waker.stdin
        with waker.stdin:
            waker.stdin.write(json.dumps({"session_id": call.session, "cwd": call.folder}).encode())
