"""Agents do what they like, and a plain list says what each must see.

In `Team` they stay where they are, two of them in one workspace. In `Projects` their worktrees come and go.
"""

import itertools
import os
import shutil
import time
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ainbox import ConflictError, Mailbox, NotFoundError
from ainbox._core.message import ids, index, storage
from ainbox._core.system import caches
from ainbox._team.status import team_status

from support import git, repository
from support.slow_tests import IS_THOROUGH

WORKSPACES = {"alice": "one", "bob": "two", "carol": "two"}
names = st.sampled_from(list(WORKSPACES))


@dataclass
class Letter:
    id: str
    sender: str
    to: str
    subject: str
    expires: bool
    thread: str | None
    place: str = "outbox"


class Clock:
    """It never steps back, and can be put forward."""

    def __init__(self):
        self.ahead = time.time_ns() - time.monotonic_ns()

    def time_ns(self):
        return self.ahead + time.monotonic_ns()


class Team(RuleBasedStateMachine):
    def __init__(self, root, clock, monkeypatch):
        super().__init__()
        self.root, self.clock, self.monkeypatch = root, clock, monkeypatch
        self.letters, self.keyed, self.boxes = [], {}, {}
        self.subjects = map(str, itertools.count())

    @initialize(small=st.sampled_from([0, 2, 100]), batch=st.sampled_from([2, 256]))
    def choose_what_counts_as_many(self, small, batch):
        self.monkeypatch.setattr(index, "SMALL_FOLDER", small)
        self.monkeypatch.setattr(storage, "BATCH_MESSAGES", batch)

    def box(self, name):
        if name not in self.boxes:
            folder = self.root / WORKSPACES.get(name, name)
            folder.mkdir(exist_ok=True)
            self.boxes[name] = Mailbox(folder, name, shared=self.root, on_warning=self.warned)
        return self.boxes[name]

    def warned(self, text):
        assert text.startswith("No agent named")

    def at(self, place, to=None):
        return [one for one in self.letters if one.place == place and to in (None, one.to)]

    def move(self, letters, place):
        for one in letters:
            one.place = place
        return len(letters)

    def push(self, name):
        queued = [one for one in self.at("outbox") if WORKSPACES[one.sender] == WORKSPACES[name]]
        return self.move(queued, "exchange")

    def pull(self, name):
        return self.move(self.at("exchange", name), "inbox")

    @rule(
        name=names,
        to=st.lists(names, min_size=1, unique=True),
        now=st.booleans(),
        expires=st.booleans(),
        with_key=st.booleans(),
    )
    def send(self, name, to, now, expires, with_key):
        subject = next(self.subjects)
        terms = {"expires_at": "1h" if expires else None, "send_key": subject if with_key else None}
        sent = self.box(name).send(to, subject, now=now, **terms)
        thread = sent[0].id if len(to) > 1 else None
        self.letters += [
            Letter(message.id, name, one, subject, expires, thread)
            for message, one in zip(sent, to, strict=True)
        ]
        if with_key:
            self.keyed[subject] = (name, to, terms, [message.id for message in sent])
        if now:
            self.push(name)

    @precondition(lambda self: self.keyed)
    @rule(data=st.data())
    def repeat_a_send(self, data):
        subject = data.draw(st.sampled_from(list(self.keyed)))
        name, to, terms, first = self.keyed[subject]
        assert [message.id for message in self.box(name).send(to, subject, **terms)] == first
        with pytest.raises(ConflictError):
            self.box(name).send(to, "Another", **terms)

    @rule(name=names, push=st.booleans(), pull=st.booleans())
    def sync(self, name, push, pull):
        done = self.box(name).sync(push=push, pull=pull)
        assert (done.pushed, done.pulled, done.skipped) == (
            push and self.push(name),
            pull and self.pull(name),
            {},
        )

    @rule(name=names, limit=st.sampled_from([2, None]))
    def list_unread(self, name, limit):
        self.pull(name)
        newest = [(one.id, one.sender, one.subject, one.thread) for one in self.at("inbox", name)][::-1]
        listed = self.box(name).list(limit)
        assert [(one.id, one.sender, one.subject, one.correlation_id) for one in listed] == newest[:limit]

    @rule(first=names, second=names, to=names)
    def overtake(self, first, second, to):
        """Rare by chance alone: older mail reaches an inbox that has been listed since."""
        for sender, now in ((first, False), (second, True)):
            self.send(name=sender, to=[to], now=now, expires=False, with_key=False)
        self.list_unread(name=to, limit=None)
        self.sync(name=first, push=True, pull=False)
        self.list_unread(name=to, limit=None)

    @rule(name=names)
    def read_the_oldest(self, name):
        self.pull(name)
        if oldest := self.at("inbox", name)[:1]:
            assert self.box(name).read().id == oldest[0].id
            self.move(oldest, "archive")
        else:
            with pytest.raises(NotFoundError):
                self.box(name).read()

    @precondition(lambda self: self.at("inbox") or self.at("archive"))
    @rule(data=st.data(), answers=st.booleans())
    def read_by_id(self, data, answers):
        letter = data.draw(st.sampled_from(self.at("inbox") + self.at("archive")))
        self.pull(letter.to)
        assert self.box(letter.to).read(letter.id).subject == letter.subject
        letter.place = "archive"
        if answers:
            subject = next(self.subjects)
            reply = self.box(letter.to).reply(letter.id, subject=subject)
            self.letters.append(
                Letter(reply.id, letter.to, letter.sender, subject, False, letter.thread or letter.id)
            )
            self.push(letter.to)

    @rule()
    def two_hours_pass(self):
        self.clock.ahead += 7200 * 10**9
        self.move([one for one in self.letters if one.expires and one.place != "archive"], "expired")

    @rule(name=names, without_caches=st.booleans())
    def restart(self, name, without_caches):
        self.boxes.pop(name, None)
        for folder in (self.root / WORKSPACES[name] / ".mailbox" / "cache", caches.user_cache_folder()):
            if without_caches:
                shutil.rmtree(folder, ignore_errors=True)

    @invariant()
    def each_letter_is_in_its_folder_and_no_other(self):
        live = {one.id for one in self.letters if one.place != "expired"}
        for place in ("outbox", "exchange", "inbox", "archive"):
            pattern = "shared/outbox/*.md" if place == "exchange" else f"*/.mailbox/{place}/*.md"
            found = [ids.id_in(path.name) for path in self.root.glob(pattern)]
            assert sorted(filter(live.__contains__, found)) == sorted(one.id for one in self.at(place))

    def teardown(self):
        for name in WORKSPACES:
            self.box(name).sync()
        notices = [notice.fields["original_id"] for notice in self.box("dlq").list(None)]
        assert sorted(notices) == sorted(one.id for one in self.at("expired"))


def test_agents_see_what_the_model_says(tmp_path_factory, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(caches, "time", SimpleNamespace(time=time.time))  # It goes by the disk's clock.
    monkeypatch.setattr(time, "time_ns", clock.time_ns)
    monkeypatch.setattr(time, "time", lambda: clock.time_ns() / 1e9)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    run_state_machine_as_test(
        lambda: Team(tmp_path_factory.mktemp("team"), clock, monkeypatch),
        settings=settings(max_examples=300 if IS_THOROUGH else 20, stateful_step_count=40),
    )


@dataclass(eq=False)
class Seat:
    project: str
    folder: object
    given: str | None
    name: str = ""
    is_there: bool = True


@dataclass(eq=False)
class Note:
    sender: Seat
    to: str
    project: str
    """That of the agent which it is for."""
    answers: Seat | None
    puller: Seat | None = None
    state: str = "waiting"

    def is_for(self, seat):
        if self.answers and self.answers.is_there:
            return seat is self.answers
        return (seat.project, seat.name) == (self.project, self.to)


class Projects(RuleBasedStateMachine):
    """Two projects, with a `lead` each. Every worktree's folder is called `app`, and paths are used again."""

    def __init__(self, root):
        super().__init__()
        self.root, self.notes, self.warnings = root, {}, []
        self.seats = [
            self.arrive(Seat(project, repository(root / project), "lead")) for project in ("shop", "blog")
        ]

    def box(self, seat):
        return Mailbox(seat.folder, seat.given, shared=self.root, on_warning=self.warnings.append)

    def arrive(self, seat):
        box = self.box(seat)
        box.sync(pull=False)
        seat.name = box.agent
        return seat

    def living(self):
        return [seat for seat in self.seats if seat.is_there]

    def worktrees(self):
        return self.living()[2:]

    def free_path(self):
        path = next(one for n in itertools.count() if not (one := self.root / str(n) / "app").exists())
        path.parent.mkdir(exist_ok=True)
        return path

    def lose_mailbox(self, seat):
        for note in self.notes.values():
            if (note.puller, note.state) == (seat, "unread"):
                note.state = "lost"

    @initialize(given=st.sampled_from(["fixer", None]))
    def start_with_namesakes(self, given):
        for project in ("shop", "blog"):
            self.add(project=project, given=given)

    @precondition(lambda self: len(self.worktrees()) < 4)
    @rule(project=st.sampled_from(["shop", "blog"]), given=st.sampled_from(["fixer", None]))
    def add(self, project, given):
        seat = Seat(project, self.free_path(), given)
        git(self.root / project, "worktree", "add", "--detach", seat.folder)
        self.arrive(seat)
        assert given or (project, seat.name) not in [(one.project, one.name) for one in self.seats]
        self.seats.append(seat)

    @precondition(lambda self: self.worktrees())
    @rule(data=st.data(), fate=st.sampled_from(["remove", "move", "clean"]), is_busy=st.booleans())
    def change_a_worktree(self, data, fate, is_busy):
        seat = data.draw(st.sampled_from(self.worktrees()))
        if is_busy:
            self.write(next(one for one in self.seats if one.project == seat.project), seat.name)
            self.pull(seat)
        if fate == "move":
            path = self.free_path()
            git(self.root / seat.project, "worktree", "move", seat.folder, path)
            seat.folder = path
            return
        if fate == "clean":
            git(seat.folder, "clean", "-fdx")
        else:
            git(self.root / seat.project, "worktree", "remove", "--force", seat.folder)
            seat.is_there = False
        self.lose_mailbox(seat)

    def write(self, seat, to):
        self.warnings.clear()
        (sent,) = self.box(seat).send(to, "Note", now=True)
        self.notes[sent.id] = note = Note(seat, to, seat.project, None)
        assert any(map(note.is_for, self.living())) or f"{to!r} is gone" in str(self.warnings)

    @rule(data=st.data())
    def send(self, data):
        seat = data.draw(st.sampled_from(self.living()))
        neighbours = [one.name for one in self.seats if one.project == seat.project]
        self.write(seat, data.draw(st.sampled_from(neighbours)))

    def pull(self, seat):
        box = self.box(seat)
        listed = {message.id for message in box.list(None)}
        assert box.agent == seat.name
        for id, note in self.notes.items():
            if note.state == "waiting" and note.is_for(seat):
                note.state, note.puller = "unread", seat
            assert (id in listed) == ((note.state, note.puller) == ("unread", seat))
        return sorted(listed.intersection(self.notes), key=list(self.notes).index)

    @rule(data=st.data(), answers=st.booleans())
    def look(self, data, answers):
        seat = data.draw(st.sampled_from(self.living()))
        for id in self.pull(seat)[:answers]:
            note = self.notes[self.box(seat).read(id).id]
            note.state = "read"
            if note.sender.name != seat.name:
                reply = self.box(seat).reply(id)
                self.notes[reply.id] = Note(seat, note.sender.name, seat.project, note.sender)

    @invariant()
    def whoever_wrote_lost_mail_is_shown_that(self):
        lost = [note for note in self.notes.values() if note.state == "lost" and note.sender.is_there]
        for sender in {note.sender for note in lost}:
            problems = team_status(self.box(sender)).problems
            named = [set(one.agents) for one in problems if one.kind == "lost"]
            assert all(
                any({sender.name, note.to} <= one for one in named) for note in lost if note.sender is sender
            )

    def teardown(self):
        for seat in self.living():
            self.pull(seat)
        waiting = {ids.id_in(path.name) for path in self.root.glob("shared/outbox/*.md")}
        assert waiting.intersection(self.notes) == {
            id for id, one in self.notes.items() if one.state == "waiting"
        }


def test_mail_reaches_whom_it_was_for_while_worktrees_come_and_go(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    run_state_machine_as_test(
        lambda: Projects(tmp_path_factory.mktemp("projects")),
        settings=settings(
            max_examples=200 if IS_THOROUGH else 12,
            stateful_step_count=25,
            phases=list(Phase) if IS_THOROUGH else [Phase.generate],  # Shrinking takes minutes.
        ),
    )
