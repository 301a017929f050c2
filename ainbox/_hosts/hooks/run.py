"""The full run of `mailbox hook`. It does without click, whose usage errors would block a tool."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ainbox._cli import output
from ainbox._core.errors import InvalidValueError, MailboxError, UsageError, storage_error
from ainbox._core.system import time_limit
from ainbox._core.system.text import clip
from ainbox._hosts.adapters.host import Call, Host, known_hosts
from ainbox._hosts.waking import codex
from ainbox._plugins.manager import Plugins

from . import failures
from .handler import HookRun

_NETWORK_SECONDS = 1.0


def answer(host_name: str, event: str, data: bytes) -> None:
    time_limit.limit_to(_NETWORK_SECONDS)
    run(host_name, event, data, _answer)


def run(host_name: str, event: str, data: bytes, act: Callable[[Host, Call, Plugins], None]) -> None:
    """A failure goes to stderr and to `mailbox doctor`, never to the model."""
    output.take_over_streams()
    try:
        plugins = Plugins(output.warn)
        host = _host(plugins, host_name, event)
        act(host, _call(host, event, data), plugins)
    except Exception as error:
        failure = storage_error(error) if isinstance(error, OSError) else error
        text = str(failure) if isinstance(failure, MailboxError) else f"{type(error).__name__}: {error}"
        output.note(f"Error: {text}")
        failures.note(host_name, event, text)


def _answer(host: Host, call: Call, plugins: Plugins) -> None:
    HookRun(host, call, plugins, _reply, output.warn).run()
    codex.after_hook(host, call)


def _reply(answer: dict[str, Any]) -> None:
    """In ASCII, which survives any shell's code page."""
    output.write(json.dumps(answer))


def _host(plugins: Plugins, name: str, event: str) -> Host:
    hosts = {host.name: host for host in known_hosts(plugins)}
    if name not in hosts:
        raise UsageError(f"There is no host {clip(name)!r}", f"Try {' or '.join(hosts)}.")
    if event not in hosts[name].moments:
        raise UsageError(f"{name} has no event {clip(event)!r}", f"Try {', '.join(hosts[name].moments)}.")
    return hosts[name]


def _call(host: Host, event: str, data: bytes) -> Call:
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise InvalidValueError("A hook takes the host's JSON object on stdin", "Hosts run it; you need not.")
    call = host.call(event, payload)
    return replace(call, session=call.session or "unknown", folder=call.folder or os.getcwd())
