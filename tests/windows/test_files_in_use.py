"""Windows refuses to replace, rename or remove a file that another process has open."""

import subprocess
import sys

import pytest

from ainbox._core.system import files

from support import drop, finish

pytestmark = pytest.mark.windows


def without_warnings(processes):
    results = [finish(process) for process in processes]
    assert [result for result in results if result.status or "Warning" in result.err] == []
    return results


@pytest.mark.parametrize(
    ("act", "left"),
    [
        (lambda held: files.replace(held, b"new"), {"held": "new"}),
        (lambda held: files.rewrite_users_file(held, b"new"), {"held": "new"}),
        (lambda held: files.rename(held, f"{held}2"), {"held2": "old"}),
        (lambda held: files.publish(held, f"{held}2") and files.remove(held), {"held2": "old"}),
        (files.remove, {}),
    ],
    ids=["replace", "rewrite", "rename", "publish", "remove"],
)
def test_a_file_that_another_process_reads_is_waited_for(tmp_path, monkeypatch, act, left):
    (held := tmp_path / "held").write_text("old")
    code = "import sys; held = open(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", code, held], stdin=-1, stdout=-1) as reader:
        reader.stdout.readline()
        monkeypatch.setattr("time.sleep", lambda seconds: (reader.stdin.close(), reader.wait()))
        act(str(held))
        assert reader.poll() == 0
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == left


def test_a_file_that_is_shut_to_readers_is_waited_for_but_not_for_ever(tmp_path, monkeypatch):
    import _winapi

    (held := tmp_path / "held").write_text("old")
    handle = _winapi.CreateFile(str(held), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    with monkeypatch.context() as hurried:
        hurried.setattr(files, "_IN_USE_SECONDS", 0.05, raising=False)
        with pytest.raises(PermissionError):
            files.read_bytes(str(held))
    monkeypatch.setattr("time.sleep", lambda seconds: _winapi.CloseHandle(handle))
    assert files.read_bytes(str(held)) == b"old"


def test_a_read_only_file_and_a_folder_are_not_waited_for(tmp_path, monkeypatch):
    (kept := tmp_path / "kept").touch(0o444)
    monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("It waited"))
    for act, path in ((files.remove, kept), (files.read_bytes, tmp_path)):
        with pytest.raises(PermissionError):
            act(str(path))


def test_two_readers_of_all_mail_share_it(bob, exchange):
    ids = [drop(exchange, id=f"m{number:03}").stem[17:] for number in range(120)]
    readers = [bob.start("read", "--all", "--format", "json") for _ in range(2)]
    shown = "".join(result.out for result in without_warnings(readers))
    assert [shown.count(f'"{one}"') for one in ids] == len(ids) * [1]
    assert (bob.files("inbox"), len(list((bob.box / "archive").iterdir()))) == ([], len(ids))


def test_six_changes_to_the_allowlist_at_once_all_hold(bob):
    names = [f"agent{number}" for number in range(6)]
    bob.run("channel", "enforce-allowlist", "on")
    without_warnings([bob.start("channel", "set-allowlist", "add", name) for name in names])
    assert sorted(bob.json("channel", "status")["allowlist"]) == names


def test_pulls_beside_lists_lose_nothing_and_report_no_damage(bob, exchange):
    for number in range(200):
        drop(exchange, id=f"m{number:03}")
    without_warnings([bob.start(command) for command in 3 * ("sync", "list")])
    assert (len(bob.files("inbox")), list(exchange.glob("*.md"))) == (200, [])
