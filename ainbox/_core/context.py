"""One agent in one workspace: what every rule needs in order to act."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, Protocol

from ainbox._core.config import paths, person
from ainbox._core.config.identity import Identity
from ainbox._core.config.settings import REQUIRE_SIGNED, USER, Settings, Sourced, is_url
from ainbox._core.exchange.interface import Exchange, ExchangeRequest
from ainbox._core.mail.protection import Protection
from ainbox._core.mail.workspace import Workspace
from ainbox._core.message.model import Message
from ainbox._core.message.names import PERSON, checked_name, means_person, recipients, safe_name

from .errors import MailboxError, storage_error
from .exchange import forgotten, liveness, receipts
from .system import caches, files, installation

if TYPE_CHECKING:
    from .notices import Notice

# One delivery defers three chores. A long pull must not keep all of its batches in memory.
_MOST_DEFERRED = 4
EventKind = Literal["queued", "sent", "received", "read", "expired"]


class Extensions(Protocol):
    """What the core asks of plugins."""

    def open_exchange(self, request: ExchangeRequest) -> Exchange: ...

    def open_protection(self, context: Context) -> Protection: ...

    def vouch_for(self, context: Context, message: Message) -> bool: ...

    def is_redundant(self, context: Context, message: Message) -> bool: ...

    def retell(self, context: Context, message: Message, notice: Notice) -> Notice: ...

    def tell_observers(self, context: Context, kind: EventKind, messages: Sequence[Message]) -> None: ...

    def tell(self, hook: str, **arguments: object) -> None: ...


def keys_folder_of(agent: str) -> str:
    return os.path.join(installation.user_data_folder(), "keys", safe_name(agent))


class Context:
    def __init__(
        self, workspace: Workspace, settings: Settings, extensions: Extensions, warn: Callable[[str], None]
    ) -> None:
        self.workspace = workspace
        self.settings = settings
        self.identity: Identity = settings.identity
        settings.is_name_taken = self._is_name_taken
        self.warn = warn
        self.damaged: dict[str, str] = {}
        """The cause for each file that was passed over."""
        self.progress: Callable[[str, int, int | None], None] = lambda step, done, total: None
        """Told how far a step that may be long has come. The total is None if it is not known."""
        self.remind: Callable[[], float | None] = lambda: None
        """Calls the plugins' reminders, and returns when the next one is due."""
        self.noted_unread: object = None
        """What the exchange was last told of this inbox."""
        self.is_tool_call = False
        """Whether a server acts on the agent's own call, which like a command shows that it is alive."""
        self.opened_at = time.time()
        self.is_in_next = False
        """Whether notices are listed in order to be printed, so that the oldest of a backlog matter."""
        self.has_noted_use = False
        """Its settings are recorded for hooks only once, since the user may change them while it runs."""
        self.known_names: set[str] = set()
        self._extensions = extensions
        self._failures: dict[str, str] = {}
        self._is_quiet = False
        self._warned: set[str] = set()
        self._deferred: list[Callable[[], None]] | None = None
        if settings.is_person:
            self._open_persons_mailbox()

    def _open_persons_mailbox(self) -> None:
        self.identity = person.PersonIdentity(self.settings.shared_root.value, self.settings.identity)
        self.workspace = Workspace(self.workspace.path, may_be_new=True, holder=self.identity.workspace)
        self.settings.agent = Sourced(self.name_of_person(), "--as")

    @property
    def agent(self) -> str:
        return self.settings.agent.value

    @property
    def is_person(self) -> bool:
        return self.settings.is_person

    @property
    def given_name(self) -> str | None:
        """What a command that it prints needs after `--as`, in order to open this mailbox again."""
        return PERSON if self.is_person else self.agent if self.settings.is_name_given else None

    def name_of_person(self) -> str:
        """The setting `user`, or else the login. If an agent had that name first, it gets an ending."""
        if chosen := self.settings.get(USER):
            return chosen
        login = person.login()
        other = f"{login[:100]}-person"
        with self.ignoring_errors():
            for name in (login, other):
                if self.presence_of(name).is_person:
                    return name
            if self.presence_of(login).places:
                return other
        return other if not self.is_person and self.agent == login else login

    def agent_named(self, typed: str, what: str = "name") -> str:
        """For wherever a name is typed to mean someone. `@user` is the person in charge."""
        return self.name_of_person() if means_person(typed) else checked_name(typed, what)

    def agents_named(self, typed: Iterable[str], what: str) -> list[str]:
        """The same for values that may each be a comma-separated list."""
        return list(
            dict.fromkeys(self.agent_named(one, what) for one in recipients(typed, what, groups=True))
        )

    def presence_of(self, name: str) -> liveness.Presence:
        """Also of a forgotten agent for whom mail still waits."""
        return forgotten.recall(self.exchange, name, self.exchange.get(liveness.COLLECTION, name))

    def _is_name_taken(self, name: str) -> bool:
        try:
            known = self.presence_of(name)
        except (MailboxError, OSError):  # The usual case can be told without the exchange.
            return name in map(os.path.basename, self.identity.counterparts)
        return known.keeps_name_from(self.identity, name)

    @cached_property
    def exchange(self) -> Exchange:
        settings = self.settings
        request = ExchangeRequest(
            settings.shared_root.value,
            self.shared_cache,
            self.report_damage,
            login=settings.shared_login,
            from_project=settings.is_root_from_project,
        )
        return self._extensions.open_exchange(request)

    def check_not_shut_out(self) -> None:
        """For a wait. From a sandbox nothing could ever be pulled, whereas a server may come back."""
        root = self.settings.shared_root.value
        if not is_url(root) and not os.access(root, os.W_OK):
            self.exchange.check_writable()

    def take_exchange_of(self, fresh: Settings) -> None:
        """For a process that runs on while its project changes teams."""
        self.settings.take_exchange_of(fresh)
        vars(self).pop("exchange", None)
        self.known_names, self.noted_unread = set(), None
        if self.is_person:
            self._open_persons_mailbox()
            for name in ("keys_folder", "protection"):
                vars(self).pop(name, None)

    @cached_property
    def keys_folder(self) -> str:
        return keys_folder_of(self.agent)

    @property
    def has_keys(self) -> bool:
        return files.is_taken(self.keys_folder)

    @cached_property
    def requires_signed(self) -> bool:
        return self.settings.get(REQUIRE_SIGNED)

    @property
    def is_protected(self) -> bool:
        """If false, the crypto plugin is loaded only for mail that is signed or encrypted."""
        return self.requires_signed or self.has_keys

    @cached_property
    def protection(self) -> Protection:
        return self._extensions.open_protection(self)

    def check_protection(self) -> None:
        """Fail now if the crypto plugin is needed and missing. In a later step, that would only warn."""
        if self.is_protected:
            _ = self.protection

    def is_vouched_for(self, message: Message) -> bool:
        return self._extensions.vouch_for(self, message)

    def is_redundant(self, message: Message) -> bool:
        # Features name their threads `kind:id`. Other mail is not worth asking them about.
        is_of_feature = ":" in (message.correlation_id or "") and not message.in_reply_to
        return is_of_feature and self._extensions.is_redundant(self, message)

    def retell(self, message: Message, notice: Notice) -> Notice:
        return self._extensions.retell(self, message, notice)

    def tell_plugins(self, hook: str, **arguments: object) -> None:
        self._extensions.tell(hook, context=self, **arguments)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.warn(text)

    def ignoring_errors(self) -> AbstractContextManager[None]:
        """For writing a receipt or presence, whose failure is not worth a warning."""
        return suppress(MailboxError, OSError)

    @contextmanager
    def deferring(self) -> Iterator[None]:
        """Keeps what is given to `defer` for the end of the block, so that a result can go out first."""
        self._deferred = []
        try:
            yield
        finally:
            self._catch_up()

    def defer(self, chore: Callable[[], None]) -> None:
        """For bookkeeping that no message's safety depends on. Chores keep their order."""
        if self._deferred is None:
            chore()
        else:
            self._deferred.append(chore)

    def catch_up_if_behind(self) -> None:
        """For a loop that may defer without end. Call it with no lock held."""
        if len(self._deferred or ()) > _MOST_DEFERRED:
            self._catch_up()
            self._deferred = []

    def _catch_up(self) -> None:
        chores, self._deferred = self._deferred, None
        for chore in chores or ():
            chore()

    def emit(self, kind: EventKind, messages: Sequence[Message], *, with_receipt: bool = True) -> None:
        """Call this with no lock held, since an observer may use the mailbox itself.

        Give messages as they are stored, so that no observer learns what is sealed.
        """
        if messages:
            self.defer(partial(self._record, kind, messages, with_receipt))

    def _record(self, kind: EventKind, messages: Sequence[Message], with_receipt: bool) -> None:
        if not self.identity.is_stored:  # Outside git, that had to wait until there was a `.mailbox/`.
            with self.ignoring_errors():
                self.identity.store()
        if with_receipt:
            with self.ignoring_errors():
                receipts.note(self.exchange, kind, messages, self.identity)
        self._extensions.tell_observers(self, kind, messages)

    @contextmanager
    def warn_on_error(self, consequence: str) -> Iterator[None]:
        """For a step that the command can do without: its failure is a warning, once while it lasts."""
        try:
            yield
        except (MailboxError, OSError) as error:
            if self._is_quiet:
                return
            failure = f"{consequence}: {storage_error(error) if isinstance(error, OSError) else error}"
            if self._failures.get(consequence) != failure:
                self._failures[consequence] = failure
                self.warn(failure)
        else:
            self._failures.pop(consequence, None)

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """For a look that nobody asked for. What fails in it is passed over without a warning."""
        self._is_quiet = True
        try:
            with self.ignoring_errors():
                yield
        finally:
            self._is_quiet = False

    @property
    def has_failures(self) -> bool:
        """Whether a step in `warn_on_error` has failed, and has not succeeded since."""
        return bool(self._failures)

    def report_damage(self, place: str, cause: str) -> None:
        """Warn once for each state of a file, since an agent pays for a warning on every call."""
        if self.damaged.get(place) == cause:
            return
        self.damaged[place] = cause
        with suppress(OSError):
            changed = 0 if is_url(place) else os.lstat(place).st_mtime_ns
            state = f"{self.workspace.path} {place} {cause} {changed}"
            folder = self.workspace.cache if self.workspace.exists() else caches.user_cache_folder()
            marker = os.path.join(folder, "reported", caches.short_name(state))
            if os.path.exists(marker):
                return
            if not self.settings.from_hook:  # Nobody may be reading, so the next command warns too.
                files.replace(marker, b"", durable=False)
        remedy = "Remove it on the server." if is_url(place) else "Mend the file, or move it away."
        self.warn(f"Skipped {place}: {cause}. {remedy}")

    def shared_cache(self) -> str:
        """One folder for all of the user's workspaces, unless a sandbox keeps us out of it."""
        folder = caches.user_cache_folder()
        nearest = paths.nearest_existing(folder)
        return folder if os.access(nearest, os.W_OK) or not self.workspace.exists() else self.workspace.cache
