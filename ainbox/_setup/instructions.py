"""The files that teach an agent the mailbox, and the line that makes its host read them."""

from __future__ import annotations

import errno
import hashlib
import os
from collections.abc import Callable

from ainbox._core.errors import Malformed
from ainbox._core.system import files, text

_PROJECT_FILES = ((".claude", "CLAUDE.md"), (".agents", "AGENTS.md"))
_WRITTEN_BY_0_2 = "ce7ec7227ce0e4fc50e2e7bda4b62a5896bb68adb402644b2cbb3559465026a0"


def install_in_project(project: str, warn: Callable[[str], None]) -> None:
    for folder, host_file in _PROJECT_FILES:
        try:
            write_guide(os.path.join(project, folder, "MAILBOX.md"))
        except OSError as error:
            if error.errno != errno.EROFS:
                raise
            warn(f"{folder}/ is read-only here, as in Codex's sandbox, so {host_file} got no guide.")
        else:
            add_first_line(os.path.join(project, host_file), f"@{folder}/MAILBOX.md")


def _sha256(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def signed(content: str) -> str:
    """The last line vouches for the rest, so any release can tell an untouched guide from an edited one."""
    return f"{content}<!-- ainbox {_sha256(content)[:8]} -->\n"


def guide() -> str:
    return signed(guide_text())


def guide_text() -> str:
    from importlib import resources

    return text.with_lf(resources.files(__package__).joinpath("MAILBOX.md").read_text("utf-8"))


def is_ours(content: str) -> bool:
    unsigned = content[: content.rfind("<!-- ainbox ")]
    return content == signed(unsigned) or _sha256(content) == _WRITTEN_BY_0_2


def write_guide(path: str) -> None:
    data = files.read_bytes(path)
    if data is None:
        files.rewrite_users_file(path, guide().encode())
        return
    try:
        content = text.decode(data)
    except Malformed:
        return
    if text.with_lf(content) != guide() and is_ours(text.with_lf(content)):
        mark, encoding = text.sniff(data)
        files.rewrite_users_file(
            path, mark + guide().replace("\n", text.line_end_of(content)).encode(encoding)
        )


def add_first_line(path: str, line: str) -> None:
    """The user's bytes are never decoded and encoded again, so any encoding survives."""
    data = files.read_bytes(path) or b""
    mark, encoding = text.sniff(data)
    rest = data[len(mark) :]
    content = rest.decode(encoding, "replace")
    if line not in map(str.strip, content.splitlines()):
        files.rewrite_users_file(path, mark + (line + text.line_end_of(content)).encode(encoding) + rest)
