"""What `init -g` and `doctor` say of wake-ups."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ainbox._core.config.settings import Settings
from ainbox._plugins.checks import Finding

from . import settings, state

_TURN_ON = "`mailbox config -g --set wake true`"
_finding = partial(Finding, check="Wake-ups")


def of_setting() -> Finding:
    if settings.is_on():
        message = (
            f"on: mail starts a turn in an idle agent, at most {settings.limit()} times in a row. "
            "`mailbox config -g --set wake false` turns that off"
        )
    else:
        message = f"off, since they spend your tokens. {_TURN_ON} lets mail start a turn in an idle agent"
    return _finding(status="ok", message=message)


def of_workspace(config: Settings) -> Iterator[Finding]:
    if config.is_ignored_here(settings.WAKE):
        yield _finding(
            status="warning",
            message=f"{config.local_config} sets wake, which counts only in your own config",
            remedy=f"Remove the line. {_TURN_ON} turns them on.",
        )


def of_sessions() -> Iterator[Finding]:
    if not settings.is_on():
        return
    ready = []
    for entry in state.watching():
        if state.is_at_limit(entry):
            yield _finding(
                status="warning",
                message=f"{entry['watching']!r} in {state.session_of(entry).workspace} "
                f"is woken no more, after {state.in_a_row(entry)} in a row",
                remedy="Write to that session, or raise wake_limit with `mailbox config -g --set`.",
            )
        else:
            ready.append(repr(entry["watching"]))
    names = ", ".join(sorted(ready)) or "nobody; a session can be once it has started or ended a turn"
    yield _finding(status="ok", message=f"ready to be woken: {names}")
