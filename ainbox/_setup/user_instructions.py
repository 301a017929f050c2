"""The guide in one of the user's own folders, and the line that imports it into the file beside it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial

from ainbox._core.system import files, text
from ainbox._plugins.checks import Removal

from . import instructions

_GUIDE = "MAILBOX.md"
_IMPORT = f"@{_GUIDE}"


def common_place() -> tuple[str, str]:
    """The folder and the file that belong to no one host."""
    return os.path.join(files.home(), ".agents"), "AGENTS.md"


def add_guide(folder: str, instruction_file: str) -> None:
    instructions.write_guide(os.path.join(folder, _GUIDE))
    instructions.add_first_line(os.path.join(folder, instruction_file), _IMPORT)


def guide_removals(folder: str, instruction_file: str) -> Iterator[Removal]:
    """A guide that the user has edited stays, and so does the line that imports it."""
    guide, importer = os.path.join(folder, _GUIDE), os.path.join(folder, instruction_file)
    data = files.read_bytes(guide)
    if data is not None and not instructions.is_ours(text.with_lf(_decoded(data))):
        return
    if _IMPORT in map(str.strip, _decoded(files.read_bytes(importer) or b"").splitlines()):
        yield Removal(what=f"the line {_IMPORT} from {importer}", remove=partial(_remove_import, importer))
    if data is not None:
        yield Removal(what=guide, remove=partial(files.remove, guide))


def _decoded(data: bytes) -> str:
    mark, encoding = text.sniff(data)
    return data[len(mark) :].decode(encoding, "replace")


def _remove_import(path: str) -> None:
    data = files.read_bytes(path) or b""
    mark, encoding = text.sniff(data)
    keeping_bytes = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    try:
        lines = data[len(mark) :].decode(encoding, keeping_bytes).splitlines(keepends=True)
        rest = "".join(line for line in lines if line.strip() != _IMPORT).encode(encoding, keeping_bytes)
    except UnicodeDecodeError:
        first = _IMPORT + text.line_end_of(_decoded(data))
        rest = data[len(mark) :].removeprefix(first.encode(encoding))
    leave(path, mark + rest)


def leave(path: str, content: bytes) -> None:
    """A file that is left empty goes, unless it is a link."""
    if content or os.path.islink(path) or (os.path.exists(path) and os.stat(path).st_nlink > 1):
        files.rewrite_users_file(path, content)
    else:
        files.remove(path)
