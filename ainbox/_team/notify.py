"""Sending alerts to the URLs of the setting `notify`, each once, from a process that ends by itself."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ainbox._api import Mailbox, context_of
from ainbox._core.config import config_file, paths
from ainbox._core.config.settings import NOTIFY, NOTIFY_TEXT, Settings
from ainbox._core.context import Context
from ainbox._core.errors import InvalidValueError
from ainbox._core.message.ids import digest
from ainbox._core.system import clock, locks, state_files
from ainbox._core.system.extras import needing
from ainbox._core.system.text import clip, counted, inert_line
from ainbox._plugins.checks import Finding

from .alerts import Alert, alerts, lasting_keys
from .status import team_status

if TYPE_CHECKING:
    from apprise import NotifyBase

SET_IT = "mailbox config -g --set notify URL"
_RETRY_SECONDS = (10, 60, 300)
"""After these, the next activity of any agent tries again, at the last interval."""
_FORGET_SECONDS = 300
"""A wait that times out and is started again has not happened anew."""
_MOST_LINES = 10


def _urls() -> str:
    found = config_file.read(paths.global_config(), with_secret=True).get(NOTIFY.name, "")
    if not isinstance(found, str):
        raise InvalidValueError("The setting notify is a list or a mapping", "Put a space between its URLs.")
    return found


def services() -> list[NotifyBase]:
    """No error names a URL, and Apprise's log is not shown, since both hold secrets."""
    if not (urls := _urls()):
        return []
    with needing("notify", "The setting notify"):
        import apprise
    found = apprise.Apprise()
    if not found.add(urls) or not found:
        raise InvalidValueError(
            "The setting notify has a URL that Apprise cannot use",
            f"Look up its form in Apprise's manual, and run `{SET_IT}`.",
        )
    return list(found)


def send(service: NotifyBase, text: str) -> bool:
    import apprise

    # As plain text, so that Apprise escapes it for services that take HTML.
    return bool(apprise.Apprise(service).notify(text, "AInbox", body_format=apprise.NotifyFormat.TEXT))


def send_until_done(mailbox: Mailbox) -> None:
    """Of the processes that run this, only the one that has put something off stays for it."""
    dues = _look_and_send(mailbox)
    while dues:
        time.sleep(max(0, min(dues) - time.time()) + 0.1)
        dues = [due for due in dues if due > time.time()] + _look_and_send(mailbox)


def _look_and_send(mailbox: Mailbox) -> list[float]:
    """Returns when to look again. An alert is noted after it has gone, so a crash can only repeat it."""
    path = _state_path(context_of(mailbox))
    with locks.locked(f"{path}.lock", patience=60):
        status, state, now = team_status(mailbox), state_files.load(path), time.time()
        found, lasting = alerts(status), lasting_keys(status)
        put_off = [alert for alert in found if alert.due > now]
        dues = [alert.due for alert in put_off if alert.key not in _table(state.get("put_off"))]
        records = _table(state.get("services"))
        kept = {}
        # Apprise takes half a second to load, and most looks find nothing to send.
        setting = digest(_urls())
        is_same = state.get("setting") == setting and records
        known = {name: _Service(record, lasting) for name, record in records.items()}
        ready = [alert for alert in found if alert.due <= now]
        if ready and (not is_same or any(one.news(ready) for one in known.values())):
            for service in services():
                name = _name_of(service)
                kept[name] = known.get(name) or _Service({}, lasting)
                dues += kept[name].tell(service, ready)
            known, state["setting"] = kept, setting
        state["services"] = {name: vars(one) for name, one in known.items()}
        state_files.save(path, {**state, "put_off": {alert.key: alert.due for alert in put_off}})
    return dues


class _Service:
    """What one URL has been told, so that another's failure repeats nothing here."""

    def __init__(self, stored: object, lasting: set[str]) -> None:
        record, now = _table(stored), time.time()
        ended = {key: _number(at) for key, at in _table(record.get("told")).items()}
        self.told = {
            key: 0 if key in lasting else at or now
            for key, at in ended.items()
            if not at or now - at < _FORGET_SECONDS
        }
        """For each alert, when it was first seen to have ended, or 0."""
        self.failures = int(_number(record.get("failures")))
        self.tried = _number(record.get("tried"))

    def news(self, ready: list[Alert]) -> list[Alert]:
        is_resting = self.failures and 0 <= time.time() - self.tried < self._pause()
        return [] if is_resting else [alert for alert in ready if alert.key not in self.told]

    def tell(self, service: NotifyBase, ready: list[Alert]) -> list[float]:
        """Returns when this process is to try again, if it is."""
        if not (news := self.news(ready)):
            return []
        is_sent = send(service, _text(news))
        self.tried = time.time()
        self.failures = 0 if is_sent else self.failures + 1
        if is_sent:
            self.told |= {alert.key: 0 for alert in news}
        return [self.tried + self._pause()] if 0 < self.failures <= len(_RETRY_SECONDS) else []

    def _pause(self) -> float:
        return _RETRY_SECONDS[min(self.failures, len(_RETRY_SECONDS)) - 1]


def _text(news: list[Alert]) -> str:
    with_text = Settings.of_user().get(NOTIFY_TEXT)
    lines = [alert.problem.summary if with_text else alert.headline for alert in news[:_MOST_LINES]]
    if rest := len(news) - len(lines):
        lines.append(f"and {rest} more; see `mailbox status`")
    return "\n".join(inert_line(clip(line, 400)) for line in lines)


def note_success(context: Context) -> None:
    """A test has got through, so what has failed is sent with the next look."""
    path = _state_path(context)
    with locks.locked(f"{path}.lock"):
        records = _table(state_files.load(path).get("services"))
        state_files.update(
            path, services={key: {**_table(one), "failures": 0} for key, one in records.items()}
        )


def findings(context: Context) -> Iterator[Finding]:
    records = _table(state_files.load(_state_path(context)).get("services"))
    for service in services():
        record = _Service(records.get(_name_of(service)), set())
        if not record.failures:
            yield Finding(check="alerts", status="ok", message=f"they go to {service.service_name}")
            continue
        yield Finding(
            check="alerts",
            status="warning",
            message=f"sending to {service.service_name} has failed {counted(record.failures, 'time')}, "
            f"last {clock.ago(clock.from_epoch(int(record.tried)))}",
            remedy="It is tried again while agents are active. `mailbox notify` tests the URL.",
        )


def _name_of(service: NotifyBase) -> str:
    return digest(service.url())[:16]  # type: ignore[no-untyped-call]


def _state_path(context: Context) -> str:
    name = digest(context.exchange.location)[:16]
    return os.path.join(paths.global_folder(), "state", "alerts", f"{name}.json")


def _table(stored: object) -> dict[str, Any]:
    return stored if isinstance(stored, dict) else {}


def _number(stored: object) -> float:
    return stored if isinstance(stored, int | float) and 0 <= stored < 2**35 else 0
