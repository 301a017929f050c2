"""Agents with keys, and what others do to their mail on its way."""

import json
import shutil
from pathlib import Path

from ainbox._api import context_of
from ainbox._core.config.config_file import set_value
from ainbox._crypto import keyring

from support import messages_in

SECRET = "xylophone"


def with_keys(*agents):
    for one in agents:
        keyring.init(context_of(one.api()))


def require_signed(home):
    set_value(str(home / ".mailbox" / "config.yaml"), "require_signed", "true")


def keys_folder(one):
    return Path(context_of(one.api()).keys_folder)


def lose_keys(one):
    shutil.rmtree(keys_folder(one))


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode())


def in_transit(exchange):
    (path,) = messages_in(exchange)
    return path


def edit_record(path, change):
    record = json.loads(path.read_text())
    change(record["value"])
    path.write_text(json.dumps(record))


def files_holding(word, *folders):
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if word.encode() in path.read_bytes()]


def as_0_2_moves_it(path, folder):
    """Each value as it stands to the end of its line, a new stamp, and the body trimmed."""
    _, header, body = path.read_text("utf-8").split("---\n", 2)
    fields = dict(map(str.strip, line.split(":", 1)) for line in header.splitlines())
    fields["received_at"] = "2026-05-02T09:15:00Z"
    lines = "".join(f"{key}: {value}\n" for key, value in reversed(fields.items()))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / path.name).write_bytes(f"---\n{lines}---\n{body.rstrip()}".encode())
    path.unlink()


def breaking(tmp_path, module, source):
    """The variables under which importing `module` runs `source` instead."""
    (tmp_path / "broken").mkdir(exist_ok=True)
    (tmp_path / "broken" / f"{module}.py").write_text(source)
    return {"PYTHONPATH": tmp_path / "broken"}
