"""The crash harness needs `fork`, so on Windows processes are killed wherever they happen to be."""

import sys

import pytest

from support import finish

pytestmark = pytest.mark.windows
_START = "from ainbox import Mailbox; box = Mailbox()\n"
_SENDER = "while True: print(box.send('bob', 's', now=True)[0].id, flush=True)"
_READER = "while True: box.wait(timeout=100); print(box.read().id, flush=True)"


def test_killed_senders_and_readers_lose_nothing_and_leave_no_lock(alice, bob):
    bob.api().who()
    sent, read = [], []
    for count in (2, 5, 9):
        sender = alice.start(command=[sys.executable, "-c", _START + _SENDER])
        reader = bob.start(command=[sys.executable, "-c", _START + _READER])
        for process, ids, lines in ((sender, sent, count + 3), (reader, read, count)):
            ids += [process.stdout.readline().decode().strip() for _ in range(lines)]
            process.kill()
            ids += process.stdout.read().decode().split()
            assert not finish(process).err
    alice.run("sync")
    bob.run("read", "--all")
    archived = [path.stem[17:] for path in bob.files("archive")]
    assert len(read) == len(set(read))
    assert set(read) | set(sent) <= set(archived)
    assert sorted(archived) == sorted(path.stem[17:] for path in alice.files("sent"))
