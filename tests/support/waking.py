"""Turning wake-ups on, and seeing when a waker is ready."""

from ainbox._core.config.config_file import set_value
from ainbox._hosts.waking import state

from support import eventually


def configure(home, **values):
    (home / ".mailbox").mkdir(exist_ok=True)
    for key, value in values.items():
        set_value(str(home / ".mailbox" / "config.yaml"), key, str(value))


def wakers(name):
    """The ids of the processes that wait to wake that agent."""
    return [entry["waker"]["pid"] for entry in state.watching() if entry["watching"] == name]


def ready(name):
    eventually(lambda: wakers(name))
