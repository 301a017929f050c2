"""Ballots for tests: made through the product, or written as AInbox 0.2 writes them."""

import json
import time
from pathlib import Path

from ainbox._ballots import api
from ainbox._core.system import clock

from support.patching import patched

LONG_AGO = "2026-05-02T09:14:00Z"
_TERMS = {
    "poll": {"question": "Tabs or spaces?", "options": ["tabs", "spaces"]},
    "election": {"role": "scribe", "candidates": ["alice", "bob"]},
    "motion": {"title": "Ship", "scope": "deploy", "quorum": 2, "required_yes": 2, "blocking": True},
}
CHOICE_FIELD = {"poll": "option", "election": "candidate", "motion": "vote"}

# The product, with the safety poll out of reach: only an event can wake it. It says for how long it sleeps.
_WITHOUT_POLLING = """
import sys, threading
patch("ainbox._core.wait.SAFETY_POLL_SECONDS", 3600)
patch("ainbox._core.exchange.liveness.BEAT_SECONDS", 3600)
patch("ainbox._core.system.file_events._FALLBACK_POLL_SECONDS", 3600)
wait = threading.Event.wait
def announced(self, timeout=None):
    if timeout and threading.current_thread() is threading.main_thread() and not self.is_set():
        print("asleep", timeout, file=sys.stderr, flush=True)
    return wait(self, timeout)
threading.Event.wait = announced
"""


def shared():
    return Path.home() / ".mailbox" / "shared"


def record_path(kind, ballot_id):
    return shared() / "records" / f"{kind}s" / f"{ballot_id}.json"


def folder_of(kind, ballot_id):
    return shared() / f"{kind}s" / ballot_id


def read(path):
    return json.loads(path.read_text("utf-8"))


def edit(path, change):
    content = read(path)
    change(content)
    path.write_text(json.dumps(content), "utf-8")


def create(creator, kind, participants=("alice", "bob"), **terms):
    """Returns the id."""
    topic, choices, *_ = _TERMS[kind].values()
    usual = {"scope": "deploy"} if kind == "motion" else {"choices": choices}
    return api.create(creator.api(), kind, topic, participants=participants, **usual | terms)[kind]["id"]


def decided(creator, choice, **terms):
    """A motion that its creator's vote has ended."""
    motion = create(creator, "motion", [creator.name], **terms)
    api.vote(creator.api(), "motion", motion, choice)
    return motion


def show(one, kind, ballot_id):
    """The tally."""
    return api.show(one.api(), kind, ballot_id)["votes"]


def outcomes(one):
    """The subjects of the outcomes that have been sent to an agent."""
    return [m.subject for m in one.api().list(None) if m.sender == "mailbox-ballots"]


def old_ballot(kind, ballot_id="01d0ba11-0001", **changes):
    definition = {
        "id": ballot_id,
        **_TERMS[kind],
        "created_by": "alice",
        "created_at": LONG_AGO,
        "status": "open",
        "participants": ["alice", "bob"],
        "description": "",
    }
    folder = folder_of(kind, ballot_id)
    folder.mkdir(parents=True)
    (folder / "definition.json").write_text(json.dumps(definition | changes, indent=2), "utf-8")
    return ballot_id


def old_vote(kind, ballot_id, voter, choice, voted_at=LONG_AGO):
    vote = {"voter": voter, CHOICE_FIELD[kind]: choice, "voted_at": voted_at}
    path = folder_of(kind, ballot_id) / f"{voter}.json"
    path.write_text(json.dumps(vote | ({"reason": ""} if kind == "motion" else {}), indent=2), "utf-8")
    return path


def old_close(kind, ballot_id, status):
    """0.2 writes back only the fields that it knows."""
    path = folder_of(kind, ballot_id) / "definition.json"
    known = {"id", *_TERMS[kind], "created_by", "created_at", "participants", "description"}
    kept = {key: value for key, value in read(path).items() if key in known}
    path.write_text(json.dumps(kept | {"status": status}, indent=2), "utf-8")


def move_deadline(kind, ballot_id, seconds):
    """To so many seconds from now. Unlike a short `--deadline`, this leaves a slow test time to prepare."""
    moment = clock.format_time(clock.from_epoch(time.time() + seconds))
    markers = (shared() / "records" / "ballots-unfinished").glob(f"*{ballot_id}.json")
    for path in (record_path(kind, ballot_id), *markers):
        edit(path, lambda stored: stored["value"]["definition"].update(deadline=moment))
    return moment


def asleep(one, *arguments, until_a_deadline=False):
    """Start a command that waits, and return once it is waiting for events alone."""
    process = one.start(*arguments, command=patched(code=_WITHOUT_POLLING), bufsize=0)
    said = b""
    for line in process.stderr:
        if line.startswith(b"asleep "):
            assert until_a_deadline or float(line.split()[1]) > 600, "It would wake without an event"
            return process
        said += line
    # On a busy machine, a near deadline can pass before the wait begins.
    assert until_a_deadline, f"It never waited: {said.decode()}"
    assert b"Traceback" not in said, said.decode()
    return process
