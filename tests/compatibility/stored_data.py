"""What a release is made to store, what is then asked of it, and how that is kept in one JSON file.

One file survives git, which would ignore `.mailbox/`, drop empty folders and modes, and convert line ends.
"""

import contextlib
import hashlib
import os
import sqlite3

import platformdirs

from compatibility.releases import Program, leaves, lines_of

# It is written and read with the clock set back, so that nothing in it ever expires.
WRITTEN_AT = 1_767_258_000  # 2026-01-01T09:00:00Z
READ_AT = WRITTEN_AT + 3600

WRITING = """
    alice: config -g --set wake_limit 7
    alice: config --set auto_sync false
    carol: config --set agent_id caroline
    carol: config --set encrypt true
    carol: keys init
    unsigned = dave: send --now --to bob --subject 'Re: fix #12' --body 'Grüße 👋' --correlation-id 007
    alice: keys init
    bob: keys init
    bob: channel set-allowlist add alice
    bob: channel set-poll-interval 750
    alice: group add reviewers bob caroline
    read = alice: send --now --to bob --subject Read --body 'Signed.' --correlation-id plan
    bob: read --id $read
    bob: reply --id $read --body Agreed.
    sealed = alice: send --now --to bob --subject 'Sealed subject' --body 'Sealed body.' --encrypt
    bob: keys rotate
    alice: keys trust bob
    keyed = alice: send --now --to @reviewers --subject Keyed --body Once. --send-key once --expires-at 30d
    poll = alice: create-poll --question 'Which store?' --option files,sqlite --participant alice,bob
    bob: vote-poll --id $poll --option sqlite --reason Faster.
    election = alice: create-election --role scribe --candidate alice,bob --deadline 30d
    bob: vote-election --id $election --candidate alice
    alice: close-election --id $election --reason Enough.
    accepted = alice: create-motion --title Ship --scope release --ref abc1234 --participant bob
    bob: vote-motion --id $accepted --vote yes
    rejected = alice: create-motion --title Drop --scope schema --participant bob
    bob: vote-motion --id $rejected --vote no --reason Risky.
    open = alice: create-motion --title Deploy --scope deploy --participant alice,bob
    alice: vote-motion --id $open --vote yes
    alice: reserve 'src/**' --ttl 7d --reason Parser.
    bob: reserve notes.md --ttl 7d --shared
    alice: --run job run-create --label 'CSV export'
    task = alice: --run job assign --to ann --send-key csv --allow src/export.py --ref notes.md --body Export.
    alice: --run job --as ann accept --id $task
    alice: --run job --as ann checkpoint save --task $task --body '$notes'
    ask = alice: --run job --as ann reply --to alice --reply-to $task --type question --send-key q --body A?
    token = alice: --run job claim --id $ask --lease-seconds 60
    bob: sync
    pushed = carol: send --now --to bob --subject Pushed --body 'In transit.'
    queued = dave: send --to bob --subject Queued --body 'Not yet pushed.'
"""
DRAFT = "---\nto: bob\nsubject: Drafted\n---\n\nAn unfinished thought.\n"

READING = """
    bob: config
    carol: config
    carol: MAILBOX_AGENT_ID=other config
    bob: channel show
    bob: who
    bob: group list
    bob: keys list
    dave: sync
    bob: list --limit 100
    bob: read --id $unsigned
    bob: read --id $sealed
    bob: read --id $pushed
    bob: read --id $queued
    bob: read --id $read
    alice: sync
    alice: thread --correlation-id plan
    alice: status --id $read
    alice: search unfinished
    alice: send --draft .mailbox/draft/thought.md
    alice: send --now --to @reviewers --subject Keyed --body Once. --send-key once --expires-at 30d
    alice: send --now --to @reviewers --subject Keyed --body Twice. --send-key once
    carol: read --correlation-id none
    carol: read --from alice
    alice: show-poll --id $poll
    alice: show-election --id $election
    alice: list-motions --status accepted
    alice: show-motion --id $rejected
    alice: gate --scope release --ref abc1234
    alice: gate --scope release --ref fff0000
    alice: gate --scope schema
    alice: gate --scope deploy
    bob: vote-motion --id $open --vote yes
    alice: gate --scope deploy
    alice: vote-poll --id $poll --option files
    bob: reservations
    bob: reserve src/parser.py
    alice: --run job tasks
    alice: --run job history
    alice: --run job inbox
    alice: --run job checkpoint show --task $task
    alice: --run job assign --to ann --send-key csv --allow src/export.py --ref notes.md --body Export.
    alice: --run job handoff --task $task --to ben --send-key over
"""
# Wording may change, and so may where the program is.
_NOT_PROMISED = (".error.message", ".error.hint", ".prompt", ".mailbox_cli", ".skill_path")


def write(root, source):
    release = Program(root, source, at=WRITTEN_AT)
    release.names["notes"] = "# Progress\n\nHalf done."
    for line in lines_of(WRITING):
        release.run(line)
    (release.root / "alice/.mailbox/draft").mkdir(exist_ok=True)
    (release.root / "alice/.mailbox/draft/thought.md").write_text(DRAFT)
    return {"ids": release.names, "files": _packed(release.root)}


def answers(program, lines):
    """For each line, its exit status and every value that it printed."""
    for line in lines:
        result = program.run(line, status=None)
        values = {
            path: value.replace(str(program.root), "<root>") if isinstance(value, str) else value
            for path, value in leaves(result.json())
            if not path.endswith(_NOT_PROMISED)
        }
        yield {"exit": result.status, **values}


def opened(data, root, source=None, *, at=READ_AT):
    program = Program(root, source, at=at)
    program.names = dict(data["ids"])
    for name, entry in data["files"].items():
        path = program.root / _filled(name, program.root)
        path.parent.mkdir(parents=True, exist_ok=True)
        if "text" in entry:
            path.write_bytes(_filled(entry["text"], program.root).encode())
        elif "sql" in entry:
            with contextlib.closing(sqlite3.connect(path)) as database:
                database.executescript(_filled("\n".join(entry["sql"]), program.root))
        else:
            path.mkdir(exist_ok=True)
        path.chmod(int(entry["mode"], 8))
        os.utime(path, (WRITTEN_AT, WRITTEN_AT))
    return program


def _digest(*parts):
    return hashlib.sha256("".join(f"{len(part)}:{part}" for part in parts).encode()).hexdigest()


def _placeholders(root):
    """Some files are named by a digest of a path, which is therefore part of the format."""
    database = f"{root}/alice/.mailbox/runs.sqlite3"
    data = os.path.relpath(platformdirs.user_data_dir("ainbox"), os.path.expanduser("~"))
    return {
        "<root>": str(root),
        "<data folder>": f"home/{data}",
        "<digest of the exchange>": _digest(f"{root}/home/.mailbox")[:32],
        "<digest of the database>": _digest(database)[:32],
    }


def _filled(text, root):
    for placeholder, value in _placeholders(root).items():
        text = text.replace(placeholder, value)
    return text


def _blanked(text, root):
    for placeholder, value in _placeholders(root).items():
        text = text.replace(value, placeholder)
    return text


def _packed(root):
    files = {}
    for path in sorted(root.rglob("*")):
        # Caches go by inode numbers, which no copy has. A dump includes what is in the write-ahead log.
        if {"cache", ".cache"} & set(path.relative_to(root).parts) or path.name.endswith(("-wal", "-shm")):
            continue
        entry = {"mode": f"{path.stat().st_mode & 0o777:o}"}
        if path.suffix == ".sqlite3":
            entry["sql"] = [_blanked(statement, root) for statement in _dump(path)]
        elif path.is_file():
            entry["text"] = _blanked(path.read_bytes().decode(), root)
        files[_blanked(str(path.relative_to(root)), root)] = entry
    return files


def _dump(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        for name in ("application_id", "user_version", "journal_mode"):
            yield f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};"
        yield from database.iterdump()
