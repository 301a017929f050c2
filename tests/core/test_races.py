"""Real processes that race each other."""

import itertools
import sys

from support import drop, finish

# Waits for a line on stdin, so that all racers start together.
_RACER = "import sys; from ainbox import *; box = Mailbox(agent=sys.argv[-1]); print(flush=True); input()\n"
_READ_ALL = """
try:
    while True:
        print(box.read().id)
except NotFoundError:
    pass
"""


def race(code, agents):
    racers = [one.start(one.name, command=[sys.executable, "-c", _RACER + code]) for one in agents]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
        racer.stdin.flush()
    results = [finish(racer) for racer in racers]
    assert [result.status for result in results] == len(racers) * [0]
    return [result.out.split() for result in results]


def fill(folder, count):
    ids = [f"m{number:04}" for number in range(count)]
    for message_id in ids:
        drop(folder, id=message_id)
    return ids


def test_twelve_readers_on_one_inbox_get_each_message_once(bob, exchange):
    ids = fill(exchange, 130)
    assert sorted(itertools.chain(*race(_READ_ALL, 12 * [bob]))) == ids
    assert len(bob.files("archive")) == 130


def test_four_folders_pulling_for_one_name_get_each_message_once(agent, sandbox, exchange):
    ids = fill(exchange, 700)
    twins = [agent("bob", folder=sandbox.workspace(f"twin{number}")) for number in range(4)]
    race("box.sync()", twins)
    assert sorted(path.stem[17:] for twin in twins for path in twin.files("inbox")) == ids


def test_racing_senders_with_one_key_send_one_message(alice, bob):
    outputs = race("print(box.send('bob', 's', send_key='k', now=True)[0].id)", 8 * [alice])
    assert outputs == 8 * [[bob.json("read")["id"]]]
    assert bob.subjects() == []


def test_each_senders_order_holds_while_the_reader_keeps_up(agent, bob):
    code = """
if box.agent == "bob":
    for _ in range(180):
        box.wait(timeout=100)
        message = box.read()
        print(f"{message.sender}:{message.subject}")
else:
    for number in range(60):
        box.send("bob", str(number), now=True)
"""
    seen, *_ = race(code, [bob, *map(agent, "xyz")])
    for sender in "xyz":
        assert [entry for entry in seen if entry[0] == sender] == [
            f"{sender}:{number}" for number in range(60)
        ]
