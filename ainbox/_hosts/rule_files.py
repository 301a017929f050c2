"""Putting permission rules in a host's files, and taking back exactly those.

A record in the user's data folder, which no sandbox can write to, says what we added to each file.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ainbox._core.errors import InvalidValueError, Malformed
from ainbox._core.system import caches, files, installation, state_files, text

from . import json_edits

Keys = tuple[str, ...]


@dataclass(frozen=True)
class OwnFile:
    """A whole file of ours, in a folder from which the host reads every file."""

    path: str
    content: str

    def is_written(self) -> bool:
        return self._saved() is not None

    def is_current(self) -> bool:
        return self._saved() == self.content

    def write(self, *, dry_run: bool) -> None:
        if self._saved() not in (None, self.content, _record(self.path).get("content")):
            raise InvalidValueError(
                f"{self.path} has been edited", "Move your own rules to another file there, and delete it."
            )
        if not dry_run:
            files.replace(self.path, self.content.encode())
            state_files.save(_record_path(self.path), {"path": self.path, "content": self.content})

    def _saved(self) -> str | None:
        saved = _read(self.path)
        return None if saved is None else text.with_lf(saved)


@dataclass(frozen=True)
class Entries:
    """Entries for lists in a JSON file of the user's, by the keys that lead to each list."""

    path: str
    lists: Mapping[Keys, Sequence[object]]
    folders: Sequence[str] = ()
    """Those that the entries name, and that must exist for them to work."""
    may_have_comments: bool = False

    def is_written(self) -> bool:
        return any(tuple(keys) in self.lists for keys, _ in _record(self.path).get("added", []))

    def is_current(self) -> bool:
        saved = _read_json(self.path, self.may_have_comments)
        return self._edited(saved)[0] == saved

    def write(self, *, dry_run: bool) -> None:
        saved, before = _read_json(self.path, self.may_have_comments), _record(self.path)
        edited, record = self._edited(saved)
        if dry_run:
            return
        for folder in self.folders:
            files.make_folder(folder, files.sharing_of(os.path.dirname(folder)))
        # The record comes first, so that a crash leaves no rule that we do not know of.
        state_files.save(_record_path(self.path), record)
        try:
            if edited != saved:
                _write(self.path, edited)
        except OSError:
            state_files.save(_record_path(self.path), before)
            raise

    def _edited(self, saved: str) -> tuple[str, dict[str, Any]]:
        """The new text, and its record. An entry that the user had already does not become ours."""
        record: dict[str, Any] = {"path": self.path, "added": [], "made": [], **_record(self.path)}
        record["is_new"] = record.get("is_new") or not os.path.lexists(self.path)
        for keys, entry in list(record["added"]):
            if tuple(keys) in self.lists and entry not in self.lists[tuple(keys)]:
                saved = _without(saved, keys, entry)
                record["added"].remove([keys, entry])
        for keys, entries in self.lists.items():
            for entry in entries:
                saved = self._with_list(saved, keys, record["made"])
                if entry not in json_edits.value_at(saved, keys):
                    saved = json_edits.append(saved, keys, entry)
                    if [list(keys), entry] not in record["added"]:
                        record["added"].append([list(keys), entry])
        return saved, record

    def _with_list(self, saved: str, keys: Keys, made: list[list[str]]) -> str:
        for depth, key in enumerate(keys):
            kind = list if depth == len(keys) - 1 else dict
            parent = json_edits.value_at(saved, keys[:depth])
            if key not in parent:
                saved = json_edits.append(saved, keys[:depth], kind(), key=key)
                made.append(list(keys[: depth + 1]))
            elif not isinstance(parent[key], kind):
                raise InvalidValueError(
                    f"`{key}` in {self.path} is not {'a list' if kind is list else 'an object'}",
                    "Mend it, and run this again.",
                )
        return saved


def value_in(path: str, keys: Keys) -> Any:
    """None if it is missing."""
    return json_edits.value_at(_read_json(path), keys)


def recorded() -> Iterator[str]:
    """The files that we have put rules in."""
    for name in sorted(files.list_folder(_records_folder())):
        if path := state_files.load(os.path.join(_records_folder(), name)).get("path"):
            yield path


def take_back(path: str) -> None:
    record, saved = _record(path), _read(path)
    if saved is not None and "content" in record:
        if text.with_lf(saved) != record["content"]:
            raise InvalidValueError(f"{path} has been edited", "Move your own rules out, and delete it.")
        files.remove(path)
    elif saved is not None:
        edited = saved = _read_json(path)
        for keys, entry in record["added"]:
            edited = _without(edited, keys, entry)
        for keys in reversed(record["made"]):
            edited = _without_empty(edited, keys)
        if record["is_new"] and not edited.strip("{} \t\r\n") and not os.path.islink(path):
            files.remove(path)
        elif edited != saved:
            _write(path, edited)
    files.remove(_record_path(path))
    with suppress(OSError):
        os.rmdir(_records_folder())


def _without(saved: str, keys: Keys, entry: object) -> str:
    if not isinstance(json_edits.value_at(saved, keys), list):
        return saved
    return json_edits.remove(saved, keys, lambda _, value: value == entry)


def _without_empty(saved: str, keys: Keys) -> str:
    if json_edits.value_at(saved, keys) not in ([], {}):
        return saved
    return json_edits.remove(saved, keys[:-1], lambda key, _: key == keys[-1])


def _read(path: str) -> str | None:
    data = files.read_bytes(path)
    try:
        return None if data is None else text.decode(data)
    except Malformed as error:
        raise InvalidValueError(f"Cannot read {path}: {error}", "Save it as UTF-8.") from None


def _read_json(path: str, may_have_comments: bool = True) -> str:
    saved = _read(path) or ""
    if not saved.strip():
        return "{}\n"
    try:
        if isinstance(json.loads(json_edits.without_comments(saved) if may_have_comments else saved), dict):
            return saved
        cause = "it holds no object"
    except (ValueError, RecursionError) as error:
        cause = str(error)
    raise InvalidValueError(f"{path} is not valid JSON: {cause}", "Mend it, and run this again.")


def _write(path: str, content: str) -> None:
    mark, encoding = text.sniff(files.read_bytes(path) or b"")
    files.rewrite_users_file(path, mark + content.encode(encoding))


def _records_folder() -> str:
    return os.path.join(installation.user_data_folder(), "permissions")


def _record_path(path: str) -> str:
    return os.path.join(_records_folder(), f"{caches.short_name(path)}.json")


def _record(path: str) -> dict[str, Any]:
    return state_files.load(_record_path(path))
