"""Members of a run, who speak through real `mailbox` processes or, to set a scene quickly, in this one."""

import contextlib
import itertools
import sqlite3

import pytest

from ainbox._runs import api

CODES = {
    1: "storage_error",
    2: "invalid_input",
    3: "not_found",
    4: "conflict",
    5: "timeout",
    6: "busy",
    130: "interrupted",
}
_keys = (f"key-{number}" for number in itertools.count())


def data_of(result):
    assert (result.status, result.out.count("\n")) == (0, 1), result
    envelope = result.json()
    assert envelope == {"schema_version": 1, "ok": True, "data": envelope["data"]}
    return envelope["data"]


def error_of(result, status):
    assert (result.status, result.out.count("\n"), result.err) == (status, 1, ""), result
    message = result.json()["error"]["message"]
    error = {"code": CODES[status], "message": message}
    assert result.json() == {"schema_version": 1, "ok": False, "error": error}
    return message


class Member:
    def __init__(self, agent, db, run):
        self.agent = agent
        self.name = agent.name
        self.flags = ["--db", str(db), "--run", run, "--as", agent.name]

    def start(self, *arguments, **options):
        return self.agent.start(*self.flags, *arguments, **options)

    def __call__(self, *arguments, **options):
        return data_of(self.agent.run(*self.flags, *arguments, **options))

    def fails(self, status, *arguments, **options):
        return error_of(self.agent.run(*self.flags, *arguments, status=status, **options), status)

    def envelope(self, *arguments, body=""):
        return api.execute(self.agent.api(), [*self.flags, *map(str, arguments)], body)

    def does(self, *arguments, body=""):
        envelope = self.envelope(*arguments, body=body)
        assert envelope["ok"], envelope
        return envelope["data"]

    def send(self, to, body="Hi.", *more, type="message"):
        arguments = ("send", "--to", to, "--type", type, "--send-key", next(_keys), *more)
        return self.does(*arguments, body=body)["message"]

    def reply(self, parent, type, body="So."):
        return self.does(*replying(parent, type), body=body)["message"]

    def assign(self, to, body="Write the parser.", *more):
        return self.does("assign", "--to", to, "--send-key", next(_keys), *more, body=body)["message"]

    def hand_off(self, task, to):
        return self.does("handoff", "--task", task["id"], "--to", to, "--send-key", next(_keys))

    def states(self):
        return [(task["owner_id"], task["state"]) for task in self.does("tasks")["tasks"]]

    def inbox(self):
        return self.does("inbox")["messages"]


def replying(parent, type):
    to, id = parent["sender_id"], parent["id"]
    return ("reply", "--to", to, "--reply-to", id, "--type", type, "--send-key", next(_keys))


@contextlib.contextmanager
def connected(db):
    with contextlib.closing(sqlite3.connect(db, isolation_level=None, timeout=60)) as connection:
        yield connection


def sql(db, statement, *values):
    with connected(db) as connection:
        return connection.execute(statement, values).fetchall()


def dump(db):
    with connected(db) as connection:
        return list(connection.iterdump())


def let_leases_lapse(db):
    sql(db, "UPDATE messages SET lease_until = 1 WHERE state = 'leased'")


@pytest.fixture
def db(tmp_path):
    return tmp_path / "team.db"


@pytest.fixture
def member(agent, db):
    return lambda name, run="job": Member(agent(name), db, run)


@pytest.fixture
def lead(member):
    one = member("lead")
    one.does("run-create", "--label", "The job")
    return one


@pytest.fixture
def teammate(lead, member):
    def join(name):
        one = member(name)
        one.does("register", "--role", "teammate", "--lead", "lead")
        return one

    return join


@pytest.fixture
def ann(teammate):
    return teammate("ann")


@pytest.fixture
def ben(teammate):
    return teammate("ben")
