"""AInbox: a mailbox for coding agents. What this module exports is the public API."""

# Names load on first use, since every command and hook starts by importing this module.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ainbox._api import Mailbox
    from ainbox._ballots.public import Ballot, Ballots, Gate
    from ainbox._cli.invocation import Invocation
    from ainbox._core.errors import (
        BusyError,
        ConflictError,
        InvalidValueError,
        MailboxError,
        NotFoundError,
        StorageError,
        TimedOutError,
        UnreachableError,
        UsageError,
    )
    from ainbox._core.items import Batch, Item
    from ainbox._core.message.model import Message
    from ainbox._core.public_values import Agent, Event, SyncResult
    from ainbox._plugins.checks import Finding, Removal
    from ainbox._plugins.hookspecs import Command, hookimpl
    from ainbox._reservations.public import Reservation, Reservations
    from ainbox._tasks.public import Task, TaskReport, Tasks
    from ainbox._version import __version__

__all__ = [
    "Agent",
    "Ballot",
    "Ballots",
    "Batch",
    "BusyError",
    "Command",
    "ConflictError",
    "Event",
    "Finding",
    "Gate",
    "InvalidValueError",
    "Invocation",
    "Item",
    "Mailbox",
    "MailboxError",
    "Message",
    "NotFoundError",
    "Removal",
    "Reservation",
    "Reservations",
    "StorageError",
    "SyncResult",
    "Task",
    "TaskReport",
    "Tasks",
    "TimedOutError",
    "UnreachableError",
    "UsageError",
    "__version__",
    "hookimpl",
]

_HOMES = {
    "Agent": "_core.public_values",
    "Ballot": "_ballots.public",
    "Ballots": "_ballots.public",
    "Batch": "_core.items",
    "Command": "_plugins.hookspecs",
    "Event": "_core.public_values",
    "Finding": "_plugins.checks",
    "Gate": "_ballots.public",
    "Invocation": "_cli.invocation",
    "Item": "_core.items",
    "Mailbox": "_api",
    "Message": "_core.message.model",
    "Removal": "_plugins.checks",
    "Reservation": "_reservations.public",
    "Reservations": "_reservations.public",
    "SyncResult": "_core.public_values",
    "Task": "_tasks.public",
    "TaskReport": "_tasks.public",
    "Tasks": "_tasks.public",
    "__version__": "_version",
    "hookimpl": "_plugins.hookspecs",
    **{name: "_core.errors" for name in __all__ if name.endswith("Error")},
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'ainbox' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
