"""The tables: the five that `agent-mailbox` shares, and ours, which are versioned apart."""

from __future__ import annotations

import sqlite3

VERSION = 1
ADDITIONS_VERSION = 1

_SHARED_COLUMNS = {
    "runs": "id label created_at",
    "agents": "id client created_at",
    "memberships": "run_id agent_id role lead_agent_id",
    "threads": "run_id id created_at",
    "messages": "run_id id thread_id sender_id recipient_id reply_to type body send_key created_at state "
    "lease_token lease_until attempts acked_at request_intent",
}
_SHARED = """
CREATE TABLE runs (id TEXT PRIMARY KEY NOT NULL, label TEXT NOT NULL, created_at INTEGER NOT NULL);
CREATE TABLE agents (id TEXT PRIMARY KEY NOT NULL, client TEXT, created_at INTEGER NOT NULL);
CREATE TABLE memberships (
    run_id TEXT NOT NULL REFERENCES runs (id),
    agent_id TEXT NOT NULL REFERENCES agents (id),
    role TEXT NOT NULL CHECK (role IN ('lead', 'teammate')),
    lead_agent_id TEXT,
    PRIMARY KEY (run_id, agent_id),
    FOREIGN KEY (run_id, lead_agent_id) REFERENCES memberships (run_id, agent_id)
);
CREATE UNIQUE INDEX ainbox_one_lead ON memberships (run_id) WHERE role = 'lead';
CREATE TABLE threads (
    run_id TEXT NOT NULL REFERENCES runs (id),
    id TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (run_id, id)
);
CREATE TABLE messages (
    run_id TEXT NOT NULL,
    id TEXT NOT NULL,
    thread_id TEXT NOT NULL,
    sender_id TEXT NOT NULL,
    recipient_id TEXT NOT NULL,
    reply_to TEXT,
    type TEXT NOT NULL CHECK (type IN ('task', 'message', 'question', 'answer', 'result')),
    body TEXT NOT NULL,
    send_key TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'leased', 'acked')),
    lease_token TEXT,
    lease_until INTEGER,
    attempts INTEGER NOT NULL DEFAULT 0,
    acked_at INTEGER,
    request_intent TEXT NOT NULL,
    PRIMARY KEY (run_id, id),
    UNIQUE (run_id, sender_id, send_key),
    UNIQUE (run_id, thread_id, id),
    FOREIGN KEY (run_id, thread_id) REFERENCES threads (run_id, id),
    FOREIGN KEY (run_id, sender_id) REFERENCES memberships (run_id, agent_id),
    FOREIGN KEY (run_id, recipient_id) REFERENCES memberships (run_id, agent_id),
    FOREIGN KEY (run_id, thread_id, reply_to) REFERENCES messages (run_id, thread_id, id)
)"""
_OUR_TABLES = """
ainbox_schema (version INTEGER NOT NULL);
ainbox_closings (run_id TEXT PRIMARY KEY NOT NULL, closed_at INTEGER NOT NULL);
ainbox_activity (
    run_id TEXT NOT NULL, agent_id TEXT NOT NULL, active_at INTEGER NOT NULL, PRIMARY KEY (run_id, agent_id)
);
ainbox_assignments (
    run_id TEXT NOT NULL,
    message_id TEXT NOT NULL,
    refs TEXT NOT NULL,
    artifacts TEXT NOT NULL,
    PRIMARY KEY (run_id, message_id)
);
ainbox_acceptances (
    run_id TEXT NOT NULL,
    message_id TEXT NOT NULL,
    host_session TEXT NOT NULL,
    workspace TEXT NOT NULL,
    PRIMARY KEY (run_id, message_id)
);
ainbox_handoffs (
    run_id TEXT NOT NULL,
    message_id TEXT NOT NULL,
    original_id TEXT NOT NULL,
    replaced_id TEXT NOT NULL,
    stop_id TEXT NOT NULL,
    request_digest TEXT NOT NULL,
    checkpoint_version INTEGER,
    PRIMARY KEY (run_id, message_id),
    UNIQUE (run_id, replaced_id)
);
ainbox_checkpoints (
    run_id TEXT NOT NULL,
    original_id TEXT NOT NULL,
    version INTEGER NOT NULL,
    task_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    message_id TEXT NOT NULL,
    request_digest TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, original_id, version)
)"""
# A query can use one of these only if it repeats the index's condition word for word.
_OUR_INDEXES = """
ainbox_unacked ON messages (run_id, recipient_id, created_at) WHERE state != 'acked';
ainbox_acked ON messages (run_id, recipient_id) WHERE state = 'acked';
ainbox_tasks ON messages (run_id, recipient_id, thread_id) WHERE type = 'task';
ainbox_questions ON messages (run_id, thread_id) WHERE type = 'question'"""


class Unusable(Exception):
    """Why a database must be left as it is."""


def is_blank(connection: sqlite3.Connection) -> bool:
    """Whether there is nothing in the file yet. Raises if what is there is not ours to use."""
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise Unusable(f"has schema version {version}, and this program knows {VERSION}")
    if version == 0 and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        return True
    if version != VERSION or not all(_has_shared_columns(connection, table) for table in _SHARED_COLUMNS):
        raise Unusable("is another program's database")
    return False


def _has_shared_columns(connection: sqlite3.Connection, table: str) -> bool:
    columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
    return columns == _SHARED_COLUMNS[table].split()


def has_additions(connection: sqlite3.Connection) -> bool:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'ainbox_schema'").fetchone():
        return False
    if connection.execute("SELECT max(version) FROM ainbox_schema").fetchone()[0] != ADDITIONS_VERSION:
        raise Unusable("was written by a newer AInbox")
    return True


def create_shared(connection: sqlite3.Connection) -> None:
    _execute_each(connection, "", _SHARED)
    connection.execute(f"PRAGMA user_version = {VERSION}")


def create_additions(connection: sqlite3.Connection) -> None:
    _execute_each(connection, "CREATE TABLE ", _OUR_TABLES)
    _execute_each(connection, "CREATE INDEX ", _OUR_INDEXES)
    connection.execute("INSERT INTO ainbox_schema VALUES (?)", (ADDITIONS_VERSION,))


def create_temporary_additions(connection: sqlite3.Connection) -> None:
    """Empty tables in memory, so that a file without our additions is read with the same queries."""
    _execute_each(connection, "CREATE TEMP TABLE ", _OUR_TABLES)


def _execute_each(connection: sqlite3.Connection, start: str, script: str) -> None:
    """`executescript` would commit the transaction."""
    for statement in script.split(";"):
        connection.execute(start + statement.strip())
