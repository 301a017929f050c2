"""The file: its form, other programs' files, locks, a full disk, and crashes."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ainbox import Mailbox
from ainbox._api import context_of
from ainbox._runs import leases, messages, wait
from ainbox._runs.database import opened
from ainbox._runs.member import Member
from ainbox._runs.messages import Intent

from support import eventually, finish, read_only, with_room_for
from support.runs import connected, dump, error_of, sql

COLUMNS = {
    "runs": "id label created_at",
    "agents": "id client created_at",
    "memberships": "run_id agent_id role lead_agent_id",
    "threads": "run_id id created_at",
    "messages": "run_id id thread_id sender_id recipient_id reply_to type body send_key created_at state "
    "lease_token lease_until attempts acked_at request_intent",
}
SEND = ("send", "--to", "ann", "--type", "task", "--send-key", "k")


def add_task_by_hand(db, id, key):
    intent = json.dumps(["ann", "task", "é", None, None], separators=(",", ":"))
    row = ("job", id, "t", "lead", "ann", None, "task", "é", key, 5, "pending", None, None, 0, None, intent)
    sql(db, f"INSERT INTO messages VALUES ({', '.join('?' * len(row))})", *row)


def test_the_stored_form(lead, ann, db):
    parent = lead.send("ann", "é")
    ann.reply(parent, "answer", "")
    assert sql(db, "PRAGMA user_version") + sql(db, "PRAGMA journal_mode") == [(1,), ("wal",)]
    tables = [name for (name,) in sql(db, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    shared = [name for name in tables if not name.startswith("ainbox_")]
    assert {
        name: " ".join(row[1] for row in sql(db, f"PRAGMA table_info({name})")) for name in shared
    } == COLUMNS
    assert sql(db, "SELECT request_intent FROM messages ORDER BY rowid") == [
        ('["ann", "message", "\\u00e9", null, null]',),
        (f'["lead", "answer", "", null, "{parent["id"]}"]',),
    ]
    with opened(str(db)) as ours, ours.writing():
        assert [ours.value(f"PRAGMA {name}") for name in ("synchronous", "foreign_keys")] == [2, 1]


def test_a_file_with_only_the_shared_tables_opens_as_it_is_and_stays_usable(member, db):
    with connected(db) as connection:
        connection.executescript(
            """
            PRAGMA journal_mode = WAL; PRAGMA user_version = 1;
        """
            + "".join(f"CREATE TABLE {name} ({', '.join(names.split())});" for name, names in COLUMNS.items())
            + """
            INSERT INTO runs VALUES ('job', 'Old', 1);
            INSERT INTO agents VALUES ('lead', NULL, 1), ('ann', 'codex', 1);
            INSERT INTO memberships VALUES ('job', 'lead', 'lead', NULL), ('job', 'ann', 'teammate', 'lead');
            INSERT INTO threads VALUES ('job', 't', 1);
        """
        )
    add_task_by_hand(db, "z-first", "k")
    lead, ann, before = member("lead"), member("ann"), dump(db)
    assert lead.states() == [("ann", "assigned")]
    assert ann("packet", "--id", "z-first")["packet"]["task_refs"] == []
    assert len(ann.agent.notices()) == 1
    assert dump(db) == before
    assert lead(*SEND, stdin="é")["message"]["id"] == "z-first"
    add_task_by_hand(db, "a-second", "k2")
    assert [message["id"] for message in ann.inbox()] == ["z-first", "a-second"]
    lead.hand_off({"id": "z-first"}, "ben")
    assert set(before) <= set(dump(db))
    assert sql(db, "PRAGMA user_version") == [(1,)]


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE photos (name)",
        "CREATE TABLE messages (text); PRAGMA user_version = 1",
        "PRAGMA user_version = 2",
        None,
    ],
)
def test_a_foreign_file_is_left_untouched(member, db, script):
    if script:
        with connected(db) as connection:
            connection.executescript(script)
    else:
        db.write_text("Some notes, and no database.\n" * 20)
    before = db.read_bytes()
    for arguments in (("run-create", "--label", "L"), ("inbox",), ("claim",), ("wait", "--timeout", 30)):
        assert str(db) in member("lead").fails(1, *arguments)
    assert (db.read_bytes(), list(db.parent.iterdir())) == (before, [db])


@pytest.mark.parametrize("change", ["PRAGMA user_version = 2", "UPDATE ainbox_schema SET version = 2"])
def test_a_newer_file_is_left_untouched(lead, db, change):
    sql(db, change)
    before = db.read_bytes()
    assert "Upgrade" in lead.fails(1, "claim")
    assert db.read_bytes() == before


def test_a_folder_is_no_database(member, db):
    db.mkdir()
    member("lead").fails(1, "run-create", "--label", "L")


def test_a_writers_lock_is_exit_6_and_stops_no_reader(lead, ann, db):
    sent = lead.send("ann")
    with connected(db) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert ann("wait", "--timeout", 30)["message"] == sent
        lead.fails(6, *SEND, stdin="Refused.")
    assert lead(*SEND, stdin="The key is still free.")["message"] == ann.inbox()[1]


def test_a_lock_on_readers_counts_against_a_wait(lead, ann, db):
    with connected(db) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        reader = ann.start("inbox")
        ann.fails(5, "wait", "--timeout", 1)
        error_of(finish(reader), 6)


@pytest.mark.posix
@pytest.mark.parametrize("room", [0, 200_000])
def test_a_full_disk_changes_nothing(lead, ann, db, room):
    task = lead.assign("ann")
    before, body = dump(db), "x" * 300_000
    full = {"preexec_fn": with_room_for(room), "env": {"PYTHONDONTWRITEBYTECODE": 1}, "stdin": body}
    assert "space" in lead.fails(1, *SEND, **full)
    assert "space" in lead.fails(1, "assign", "--to", "new", "--send-key", "k", **full)
    assert "space" in ann.fails(1, "checkpoint", "save", "--task", task["id"], **full)
    assert dump(db) == before
    assert lead(*SEND, stdin=body)["message"]["body"] == body
    assert ann("checkpoint", "save", "--task", task["id"], stdin=body)["checkpoint"]["version"] == 1


@pytest.mark.linux
def test_a_database_that_cannot_be_written_names_the_way_round(lead, ann, db):
    with read_only(db.parent) as bound:
        assert "sandbox" in lead.fails(1, *SEND, **bound)


@pytest.mark.posix
def test_ctrl_c_is_an_envelope_too(ann, db):
    sql(db, "DELETE FROM ainbox_activity")
    waiting = ann.start(
        "wait", "--timeout", 30, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    eventually(lambda: sql(db, "SELECT 1 FROM ainbox_activity"))
    waiting.send_signal(signal.SIGINT)
    error_of(finish(waiting), 130)


def test_a_send_wakes_a_wait_that_never_polls(lead, ann, db, monkeypatch):
    looks, look = [], leases.available

    def counted(*arguments):
        looks.append(look(*arguments))
        return looks[-1]

    def first_message():
        with opened(str(db)) as ours:
            return wait.first_available(context, Member(ours, "job", "ann"), timeout=120)

    context = context_of(Mailbox(db.parent, "ann"))
    monkeypatch.setattr(wait, "_POLL_SECONDS", 120)
    monkeypatch.setattr("ainbox._core.exchange.liveness.BEAT_SECONDS", 120)
    monkeypatch.setattr(leases, "available", counted)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(first_message)
        eventually(lambda: len(looks) >= 2)
        sent = lead(*SEND)["message"]
        assert waiting.result(timeout=60).id == sent["id"]


def fill(db, count):
    with opened(str(db)) as ours, (member := Member(ours, "job", "lead")).writing():
        return [
            messages.store(member, f"n{n}", Intent("ann", "message", "Hi."), None).id for n in range(count)
        ]


def test_a_claim_takes_no_more_steps_among_acked_messages(lead, ann, db):
    def steps():
        lead.send("ann")
        taken = []
        with opened(str(db)) as ours:
            ours._connection.set_progress_handler(lambda: taken.append(1), 1)
            assert leases.claim(Member(ours, "job", "ann"), None, 60)
        sql(db, "UPDATE messages SET state = 'acked'")
        return len(taken)

    lead.hand_off(lead.assign("ben"), "ann")
    steps()
    few = steps()
    fill(db, 2000)
    sql(db, "UPDATE messages SET state = 'acked'")
    assert steps() <= few + 20


# Half of its lives end between a claim and its ack, and half at any moment at all.
_CLAIMER = """
import itertools, os, random, sys, threading, time
from ainbox._core.errors import BusyError, ConflictError
from ainbox._runs import leases
from ainbox._runs.database import opened
from ainbox._runs.member import Member

def die():
    os.kill(os.getpid(), 9)

def note(what, message):
    os.write(1, f"{what} {message.id} {message.attempts} {message.lease_token}\\n".encode())

chance = random.Random(sys.argv[2])
left, is_sudden = chance.randint(10, 60), chance.random() < 0.5
with opened(sys.argv[1]) as db:
    member = Member(db, "job", "ann")
    while True:
        try:
            if message := leases.claim(member, None, 2):
                note("claimed", message)
                left -= 1
                if left == 3 and is_sudden:
                    threading.Timer(chance.uniform(0, 0.003), die).start()
                if left == 0:
                    die()
                note("acked", leases.ack(member, message.id, message.lease_token))
                continue
            with member.reading():
                if leases.counts(member)["acked"] == 2000:
                    os._exit(0)
            time.sleep(0.2)
        except (BusyError, ConflictError):
            pass
"""


def test_16_claimers_with_random_kills_ack_2000_messages_once_each(lead, ann, db):
    ids = fill(db, 2000)

    def keep_claiming(slot):
        lives = []
        while not lives or lives[-1].returncode:
            command = [sys.executable, "-c", _CLAIMER, db, f"{slot} {len(lives)}"]
            lives.append(subprocess.run(command, capture_output=True, text=True, timeout=240, check=False))
            assert not lives[-1].stderr
        return lives

    with ThreadPoolExecutor(16) as pool:
        lives = [life for slot in pool.map(keep_claiming, range(16)) for life in slot]
    notes = [line.split() for life in lives for line in life.stdout.splitlines()]
    claims = [(id, attempt) for what, id, attempt, _ in notes if what == "claimed"]
    acks = [(id, int(attempt), token) for what, id, attempt, token in notes if what == "acked"]
    stored = sql(db, "SELECT id, attempts, lease_token FROM messages WHERE state = 'acked'")
    kills = len(lives) - 16

    assert sorted(id for id, _, _ in stored) == sorted(ids) == sorted({id for id, _ in claims})
    assert len(set(claims)) == len(claims) > 2000
    assert len(set(acks)) == len(acks) >= 2000 - kills
    assert set(acks) <= set(stored)
    assert kills >= 16
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]
