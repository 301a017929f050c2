"""What an agent hears of tasks through `next` and hooks, what `next --take` takes, and replies."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

from ainbox import InvalidValueError, Mailbox, MailboxError, Message, NotFoundError
from ainbox.plugin import Notice, ReplyTarget, clip, inert_line, once, protections, warn, with_name

from . import actions, rules, wording
from .actions import Found
from .drafts import normal
from .model import UNDER_WAY, Entry, News, Plan, moment
from .store import Store

_MOST_AT_ONCE = 100
_END_IS_NEWS_SECONDS = 15 * 60
"""A worker that starts later is waiting for the next plan."""


def notices(store: Store, plan: Plan) -> list[Notice]:
    mailbox = store.mailbox
    own = [news for news in plan.news if news.to == mailbox.agent]
    if own and "require_signed" in protections(mailbox):
        warn(mailbox, "News of tasks is not shown, since tasks are not signed and require_signed is set.")
        return []
    listener, under_way = _Listener(store), plan.having(*UNDER_WAY)
    ends = [news for news in own if news.kind == "ended"]
    found = []
    for news in [*(news for news in own if news.kind != "ended"), *ends[:_MOST_AT_ONCE]]:
        if news.kind == "more":
            summary, command = f"{news.count} earlier tasks have ended", "mailbox task list --all"
            notice = Notice(
                key=news.key, kind="task", sender=None, summary=summary, command=command, at=moment(news.at)
            )
            found.append(replace(notice, handling=partial(listener.handling, notice, None)))
        elif entry := plan.get(news.task):
            if news.kind == "ready" and any(
                rules.sharing_files(entry, under_way, mailbox.reservations.overlap)
            ):
                continue  # It is news when it can be taken.
            about = Found(store, plan, entry)
            notice = _notice(about, news)
            found.append(replace(notice, handling=partial(listener.handling, notice, (about, news))))
    if len(ends) > _MOST_AT_ONCE:
        found[-1] = replace(found[-1], count=1 + len(ends) - _MOST_AT_ONCE)
    return found


def _notice(found: Found, news: News) -> Notice:
    """As a hook shows it. Long texts are loaded only for `next`."""
    entry = found.entry
    about = partial(Notice, key=news.key, id=entry.id, kind="task", sender=news.by, at=moment(news.at))
    heading = wording.heading(entry)
    if news.kind == "stop":
        cause = "It was cancelled" if entry.state == "cancelled" else "It is no longer yours"
        preview = ". ".join(filter(None, [cause, wording.stuck(found)]))
        return about(summary=f"Stop work on {heading}", preview=preview, command="", rank="urgent")
    if news.kind == "ready":
        return about(
            summary=f"Ready for you: {heading}",
            command=entry.command("take"),
            rank="awaited",
            sender=entry.creator,
        )
    if news.kind == "review":
        return about(summary=f"To review: {heading}", command=entry.command("approve"), rank="awaited")
    if news.kind == "yours":
        return about(
            summary=f"{'Sent back to you' if _is_rejection(entry, news) else 'Yours now'}: {heading}",
            command=wording.ending_command(entry),
            rank="awaited",
            sender=entry.creator if news.by == news.to else news.by,
        )
    words = entry.result.body if entry.result and entry.state != "cancelled" else ""
    return about(
        summary=f"{entry.state.capitalize()}: {heading}",
        preview=wording.stuck(found) or (clip(words, 200) if isinstance(words, str) else ""),
        command=entry.command("handoff") if entry.state == "failed" else "",
    )


def _is_rejection(entry: Entry, news: News) -> bool:
    result, verdict = entry.result, entry.verdict
    return news.kind == "yours" and bool(result and verdict and (result.by, verdict.by) == (news.to, news.by))


def _body(found: Found, news: News) -> str | None:
    entry = found.entry
    if entry.verdict and _is_rejection(entry, news):
        return found.store.text(entry.verdict.body)
    if news.kind == "review":
        reject = with_name(found.store.mailbox, entry.command("reject", "--body REASON"))
        return f"To send it back: {reject}\n{wording.instructions(found)}"
    if news.kind == "ended":
        result = entry.result and entry.state != "cancelled" and wording.told(found, "Result", entry.result)
        is_news = entry.handed_by not in (None, news.to)
        handover = inert_line(f"It was handed over by {entry.handed_by}.") * is_news
        return "\n".join(filter(None, [wording.stuck(found), handover, result or ""]))
    return None if news.kind == "stop" else wording.instructions(found)


class _Listener:
    """Marks all the news that one `next` has printed in one swap."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open = 0
        self._heard: set[str] = set()

    @contextmanager
    def handling(self, notice: Notice, subject: tuple[Found, News] | None) -> Iterator[Notice | None]:
        mailbox = self._store.mailbox
        with once(mailbox, notice) as ours:
            if ours is None:
                yield None
                return
            self._open += 1
            try:
                yield replace(notice, body=_body(*subject)) if subject else notice
                self._heard.add(notice.key)
            finally:
                self._open -= 1
            if not self._open:
                self._store.mark_heard(self._heard)


def offers(store: Store, plan: Plan) -> list[Notice]:
    """They all take the best task. One that has the key of a notice stands in for it."""
    mailbox, agent = store.mailbox, store.mailbox.agent
    if any(entry.owner == agent for entry in plan.having("active")):
        return []
    try:
        actions.opened(mailbox, to_write=True)
    except InvalidValueError as refusal:
        warn(mailbox, f"No task is taken. {refusal.message}.")
        return []
    if not plan.having("ready", *UNDER_WAY):
        return _end_of(store, plan)
    if not rules.ready_for(plan, agent):
        return []
    keys = [news.key for news in plan.news if (news.to, news.kind) == (agent, "ready")]
    offer = Notice(key="tasks:take", kind="task", sender=None, summary="", command="", at=moment(0))
    return [
        replace(offer, handling=partial(_taking, mailbox)),
        *(replace(offer, key=key, handling=_nothing) for key in keys),
    ]


@contextmanager
def _nothing() -> Iterator[None]:
    yield None


@contextmanager
def _taking(mailbox: Mailbox) -> Iterator[Notice | None]:
    with ExitStack() as stack:
        try:
            found = stack.enter_context(actions.taking(mailbox, None, if_idle=True))
        except NotFoundError:
            yield None
            return
        news = next(one for one in found.plan.news if (one.task, one.kind) == (found.entry.id, "yours"))
        yield stack.enter_context(once(mailbox, replace(_notice(found, news), body=_body(found, news))))


def _end_of(store: Store, plan: Plan) -> list[Notice]:
    agent, ended = store.mailbox.agent, max((entry.changed for entry in plan.tasks.values()), default=0)
    if agent in plan.told_of_end or time.time() - ended > _END_IS_NEWS_SECONDS:
        return []
    left = wording.several(entry.name for entry in plan.having("failed", "blocked"))
    notice = Notice(
        key=f"tasks:end:{plan.step}",
        id="end",
        kind="plan",
        sender=None,
        summary="No task is left that can start" if left else "No task is left",
        preview=f"Failed or stuck: {left}" * bool(left),
        command="",
        at=moment(ended),
    )

    def note_told(current: Plan) -> None:
        if current.step == plan.step:
            current.told_of_end = sorted({*current.told_of_end, agent})

    @contextmanager
    def handling() -> Iterator[Notice]:
        yield notice
        store.change(note_told)

    return [replace(notice, handling=handling)]


def reply_targets(mailbox: Mailbox, prefix: str) -> list[ReplyTarget]:
    """A reply is a question to the creator. The creator's own goes to the owner."""

    def send(entry: Entry, body: str, send_key: str | None) -> Message:
        to = entry.owner if entry.creator == mailbox.agent else entry.creator
        if to is None or to == mailbox.agent:
            raise InvalidValueError(f"The task {entry.name!r} is your own", "Use `mailbox send` or `ask`.")
        subject = f"Task {wording.heading(entry)}"
        return mailbox.send(
            to, subject, body, send_key=send_key, fields={"reply_expected": "true"}, now=True
        )[0]

    with suppress(MailboxError):  # Mail can be answered while the exchange is out of reach.
        return [
            ReplyTarget(id=prefix if entry.key == normal(prefix) else entry.id, send=partial(send, entry))
            for entry in actions.opened(mailbox).read().matching(normal(prefix))
        ]
    return []
