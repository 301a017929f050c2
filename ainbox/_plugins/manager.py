"""Loading plugins as they are needed, and calling each on its own so that a broken one harms nothing."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from functools import cached_property, reduce
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import pluggy

from ainbox._core.context import Context, EventKind
from ainbox._core.errors import BusyError, InvalidValueError, MailboxError, NotFoundError
from ainbox._core.exchange.interface import Exchange, ExchangeRequest
from ainbox._core.mail.protection import Protection
from ainbox._core.message.model import Message
from ainbox._core.message.names import checked_name

from . import hookspecs
from .answers import Answer, checked
from .builtin import BUILTIN
from .discovery import installed_plugins
from .hookspecs import Command

if TYPE_CHECKING:
    from ainbox._api import Mailbox
    from ainbox._core.notices import Notice

DISABLING_VARIABLE = "MAILBOX_DISABLE_PLUGINS"
Around = Callable[[], AbstractContextManager[object]]
"""A block in which each plugin is called. It may absorb a failure, so that the others still answer."""


def import_target(target: str) -> Any:
    module, _, attributes = target.partition("[")[0].partition(":")
    return reduce(
        getattr, filter(None, attributes.strip().split(".")), importlib.import_module(module.strip())
    )


class Plugin:
    def __init__(self, name: str, target: str, package: str | None = None) -> None:
        self.name = name
        self.target = target
        self.package = package
        """None for a built-in one."""
        self.hooks: dict[str, pluggy.HookCaller] | None = None
        self.fault: str | None = None


class Plugins:
    around_third_party: ClassVar[Callable[[], AbstractContextManager[object]]] = nullcontext
    """`mailbox` keeps hooks off its stdout with this. A program that imports us keeps its streams."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._builtin = [Plugin(name, target) for name, (target, _) in BUILTIN.items()]

    def every(self) -> list[Plugin]:
        """All plugins, loaded as far as they can be."""
        plugins = [*self._builtin, *self._third_party]
        for plugin in plugins:
            self._hooks_of(plugin)
        return plugins

    def ask(
        self, hook: str, expected: tuple[type[Answer], ...], around: Around = nullcontext, /, **arguments: Any
    ) -> Iterator[Answer]:
        """The answers of `ask_each`, in one sequence."""
        for _, items in self.ask_each(hook, expected, around, **arguments):
            yield from items

    def ask_each(
        self,
        hook: str,
        expected: tuple[type[Answer], ...],
        around: Around = nullcontext,
        /,
        *,
        skip: str = "",
        **arguments: object,
    ) -> Iterator[tuple[Plugin, list[Answer]]]:
        """Each plugin that answers, with its checked answer. Later plugins load only when asked for."""
        letting_out = MailboxError if "mailbox" in arguments else ()
        for plugin, caller in self._implementing(hook):
            if plugin.name == skip and not plugin.package:
                continue
            items = None
            with around(), self._warning_of_errors(plugin, hook), self.guard(plugin, letting_out):
                if answers := caller(**arguments):
                    items = list(checked(hook, answers, expected, with_fields=bool(plugin.package)))
            if items is not None:
                yield plugin, items

    def has_third_party(self, hook: str) -> bool:
        return any(hook in self._hooks_of(plugin) for plugin in self._third_party)

    def commands(self) -> Iterator[tuple[Plugin, Command]]:
        """Of two commands with one name the first counts, so no plugin replaces a built-in command."""
        taken: set[str] = set()
        for plugin, commands in self.ask_each("ainbox_commands", (Command,)):
            for command in commands:
                if command.name in taken:
                    self._warn(
                        f"Plugin {plugin.name!r}: the command {command.name!r} exists already; skipped."
                    )
                else:
                    taken.add(command.name)
                    yield plugin, command

    def open_exchange(self, request: ExchangeRequest) -> Exchange:
        for exchange in self.ask("ainbox_open_exchange", (Exchange,), request=request):
            return exchange
        raise InvalidValueError(
            f"No plugin opens an exchange at {request.location.partition('://')[0]}://",
            "Set MAILBOX_SHARED or shared_mailbox_path to a folder, or to nats://HOST:PORT/TEAM.",
        )

    def open_protection(self, context: Context) -> Protection:
        """Unlike any other plugin, this one is not skipped if it is broken."""
        remedy = "Install AInbox again; `mailbox plugins` may show more."
        try:
            for protection in self.ask("ainbox_protection", (Protection,), context=context):
                return protection
        except (MailboxError, OSError):
            raise
        except Exception as error:
            raise MailboxError(
                f"The plugin that seals and verifies mail is broken: {error!r}", remedy
            ) from error
        raise MailboxError("No plugin seals and verifies mail", remedy)

    def vouch_for(self, context: Context, message: Message) -> bool:
        return any(self.ask("ainbox_vouch", (bool,), context=context, message=message))

    def is_redundant(self, context: Context, message: Message) -> bool:
        return any(self.ask("ainbox_is_redundant", (bool,), context=context, message=message))

    def retell(self, context: Context, message: Message, notice: Notice) -> Notice:
        retold = self.ask("ainbox_retell", (type(notice),), context=context, message=message, notice=notice)
        return next(retold, notice)

    def audience(self, mailbox: Mailbox, name: str) -> list[str]:
        """Whom `@name` reaches: never the sender, and never nobody. Groups come before other plugins."""
        unknown: list[NotFoundError] = []

        @contextmanager
        def noting_unknown() -> Iterator[None]:
            try:
                yield
            except NotFoundError as error:
                unknown.append(error)

        for _, agents in self.ask_each("ainbox_audience", (str,), noting_unknown, mailbox=mailbox, name=name):
            if others := [checked_name(one, f"member of @{name}") for one in agents if one != mailbox.agent]:
                return others
            raise InvalidValueError(f"@{name} reaches nobody{' but you' if agents else ''}", "Name an agent.")
        raise InvalidValueError(unknown[0].message, unknown[0].hint)

    def remind(self, mailbox: Mailbox) -> float | None:
        moments = self.ask("ainbox_reminder", (datetime,), mailbox=mailbox)
        return min((moment.timestamp() for moment in moments), default=None)

    def tell_observers(self, context: Context, kind: EventKind, messages: Sequence[Message]) -> None:
        if any(self._implementing("ainbox_event")):
            from ainbox._core.public_values import Event

            for message in messages:
                event = Event(
                    kind=kind, message=message, agent=context.agent, workspace=context.workspace.path
                )
                self.tell("ainbox_event", event=event)

    def tell(self, hook: str, **arguments: object) -> None:
        list(self.ask(hook, (object,), **arguments))

    @contextmanager
    def guard(self, plugin: Plugin, letting_out: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        """Run another package's code: its failure only disables it."""
        if plugin.package is None:
            yield
            return
        try:
            with Plugins.around_third_party():
                yield
        except letting_out:
            raise
        except (Exception, SystemExit) as error:
            plugin.fault = f"{type(error).__name__}: {error}"
            self._warn(
                f"Skipped the plugin {plugin.name!r} ({plugin.package}): {plugin.fault}. "
                f"Update or uninstall it, or set {DISABLING_VARIABLE}={plugin.name}."
            )

    @contextmanager
    def _warning_of_errors(self, plugin: Plugin, hook: str) -> Iterator[None]:
        """A `MailboxError` is no bug, so its plugin stays in use. It must not hide the others' answers."""
        try:
            yield
        except MailboxError as error:
            # The caller tries again when the exchange is back, and mail to a doubtful audience must not go.
            if not plugin.package or isinstance(error, BusyError) or hook == "ainbox_audience":
                raise
            self._warn(f"Plugin {plugin.name!r}: {error}")

    @cached_property
    def _third_party(self) -> list[Plugin]:
        disabled = os.environ.get(DISABLING_VARIABLE, "").replace(",", " ").split()
        if "all" in disabled:
            return []
        return [Plugin(*found) for found in installed_plugins() if found.name not in disabled]

    def _implementing(self, hook: str) -> Iterator[tuple[Plugin, pluggy.HookCaller]]:
        for plugin in self._candidates(hook):
            if caller := self._hooks_of(plugin).get(hook):
                yield plugin, caller

    def _candidates(self, hook: str) -> Iterator[Plugin]:
        yield from (plugin for plugin in self._builtin if hook in BUILTIN[plugin.name][1])
        yield from self._third_party

    def _hooks_of(self, plugin: Plugin) -> dict[str, pluggy.HookCaller]:
        if plugin.hooks is None and not plugin.fault:
            with self.guard(plugin):
                plugin.hooks = _register(plugin)
        return {} if plugin.fault else plugin.hooks or {}


def _register(plugin: Plugin) -> dict[str, pluggy.HookCaller]:
    """A manager per plugin: in a shared one, an exception in one plugin would skip all the others."""
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    module = import_target(plugin.target)
    manager.register(module, plugin.name)
    callers = {caller.name: caller for caller in manager.get_hookcallers(module) or ()}
    if plugin.package:  # A test checks the built-in ones.
        if specs := _specs_of(callers):
            manager.add_hookspecs(specs)
        manager.check_pending()
    return callers


def _specs_of(hooks: Iterable[str]) -> ModuleType | None:
    """Only these, since pluggy takes a fifth of a millisecond to inspect each one."""
    wanted = {hook: spec for hook in hooks if (spec := getattr(hookspecs, hook, None))}
    specs = ModuleType(hookspecs.__name__)
    vars(specs).update(wanted)
    return specs if wanted else None
