"""The guide that teaches an agent the mailbox: adding it to instruction files, and taking it out again.

It is a file MAILBOX.md with a line that imports it, or embedded text for a host that expands no imports.
"""

from __future__ import annotations

import errno
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import resources

from ainbox._core.config import paths
from ainbox._core.system import files, text
from ainbox._plugins.checks import Finding, Removal

_PROJECT_FILES = ((".claude", "CLAUDE.md"), (".agents", "AGENTS.md"))
_RULES_IMPORT = "@AGENTS.md"
# It also tells our import from one that the user wrote.
_RULES_NOTE = "<!-- AInbox added that import: Claude Code skips AGENTS.md once there is a CLAUDE.md. -->"
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_WRITTEN_BY_0_2 = "ce7ec7227ce0e4fc50e2e7bda4b62a5896bb68adb402644b2cbb3559465026a0"
_GUIDE = "MAILBOX.md"
_IMPORT = f"@{_GUIDE}"
_OPENING = "<!-- From AInbox. Once you edit it, `mailbox init -g` and `mailbox uninstall` leave it alone. -->"


class _InstructionFile:
    """A user's file. It is edited as bytes, so that their text survives in any encoding."""

    def __init__(self, path: str) -> None:
        data = files.read_bytes(path)
        self.exists = data is not None
        self.mark, self.encoding = text.sniff(data or b"")
        self.rest = (data or b"")[len(self.mark) :]
        self.content = self.rest.decode(self.encoding, "replace")
        self.line_end = text.line_end_of(self.content)

    def lines(self) -> set[str]:
        return set(filter(None, map(str.strip, self.content.splitlines())))

    def encoded(self, content: str) -> bytes:
        return content.replace("\n", self.line_end).encode(self.encoding)

    def has_guide(self) -> bool:
        return self.encoded(_OPENING) in self.rest

    def around_guide(self) -> tuple[bytes, bytes] | None:
        """What comes before and after it. None if it is missing, or has been edited."""
        before, opening, remainder = self.rest.partition(self.encoded(_OPENING))
        guide, closing, after = remainder.partition(self.encoded(" -->"))
        content = text.with_lf((opening + guide + closing).decode(self.encoding, "replace"))
        if not _is_unedited(f"{content}\n"):
            return None
        line_ends = (ending.encode(self.encoding) for ending in (self.line_end, "\r\n", "\n"))
        return before, after.removeprefix(next(filter(after.startswith, line_ends), b""))


def install_in_project(project: str, warn: Callable[[str], None]) -> None:
    for folder, host_file in _PROJECT_FILES:
        try:
            write_guide(os.path.join(project, folder, "MAILBOX.md"))
        except OSError as error:
            if error.errno not in (errno.EROFS, errno.EPERM):  # The sandboxes of Linux, and of macOS.
                raise
            warn(f"{folder}/ is read-only here, as in Codex's sandbox, so {host_file} got no guide.")
        else:
            _add_first_line(os.path.join(project, host_file), f"@{folder}/MAILBOX.md")
    _import_rules(os.path.join(project, "CLAUDE.md"))


def _import_rules(path: str) -> None:
    """Only into a CLAUDE.md that holds nothing but our line, which is one that we created."""
    file = _InstructionFile(path)
    if file.lines() == {f"@.claude/{_GUIDE}"}:
        files.rewrite_users_file(
            path, file.mark + file.encoded(f"{file.content.strip()}\n{_RULES_IMPORT}\n{_RULES_NOTE}\n")
        )


def project_removals(project: str) -> Iterator[Removal]:
    """What `install_in_project` added. A guide that the user has edited stays, with its line."""
    rules = _InstructionFile(os.path.join(project, "AGENTS.md")).lines() - {f"@.agents/{_GUIDE}"}
    for folder, host_file in _PROJECT_FILES:
        guide, importer = os.path.join(project, folder, _GUIDE), os.path.join(project, host_file)
        if _is_edited(guide):
            continue
        lines, ours = _InstructionFile(importer).lines(), [f"@{folder}/{_GUIDE}"]
        if _RULES_NOTE in lines:
            ours.append(_RULES_NOTE)
            # A CLAUDE.md that the user has added to stays, and would hide their rules without the import.
            if not (rules and lines - {*ours, _RULES_IMPORT}):
                ours.append(_RULES_IMPORT)
        if lines.intersection(ours):
            yield Removal(what=f"our lines from {importer}", remove=partial(_remove_lines, importer, *ours))
        if os.path.exists(guide) and not paths.is_home(project):  # There it is the guide of `init -g`.
            yield Removal(what=guide, remove=partial(_remove_with_empty_folder, guide))


def _remove_with_empty_folder(path: str) -> None:
    files.remove(path)
    with suppress(OSError):
        os.rmdir(os.path.dirname(path))


def _sha256(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def _with_checksum(content: str) -> str:
    """The last line is a checksum, so that any release can tell whether the user has edited the guide."""
    return f"{content}<!-- ainbox {_sha256(content)[:8]} -->\n"


def file_content() -> str:
    return _with_checksum(_guide_text())


def _guide_text() -> str:
    return text.with_lf(resources.files(__package__).joinpath("MAILBOX.md").read_text("utf-8"))


def _is_unedited(content: str) -> bool:
    unsigned = content[: content.rfind("<!-- ainbox ")]
    return content == _with_checksum(unsigned) or _sha256(content) == _WRITTEN_BY_0_2


def _is_edited(guide: str) -> bool:
    file = _InstructionFile(guide)
    return file.exists and not _is_unedited(text.with_lf(file.content))


def _is_outdated(file: _InstructionFile) -> bool:
    present = text.with_lf(file.content)
    return present != file_content() and _is_unedited(present)


def project_findings(project: str) -> Iterator[Finding]:
    for folder, _ in _PROJECT_FILES:
        path = os.path.join(project, folder, _GUIDE)
        if _is_outdated(_InstructionFile(path)):
            yield Finding(
                check="guide",
                status="warning",
                message=f"{path} is the guide of another release, so agents do not learn today's commands",
                remedy="`mailbox doctor --fix` renews it. Nobody has edited it.",
                fix=partial(write_guide, path),
            )


def write_guide(path: str) -> None:
    """Create the file or bring it up to date, unless the user has edited it."""
    file = _InstructionFile(path)
    if not file.exists or _is_outdated(file):
        files.rewrite_users_file(path, file.mark + file.encoded(file_content()))


def _add_first_line(path: str, line: str) -> None:
    file = _InstructionFile(path)
    if line not in file.lines():
        files.rewrite_users_file(path, file.mark + file.encoded(f"{line}\n") + file.rest)


def common_place() -> tuple[str, str]:
    """The instruction folder and file for hosts that have none of their own."""
    return os.path.join(files.home(), ".agents"), "AGENTS.md"


def is_set_up_for_user() -> bool:
    return os.path.exists(os.path.join(common_place()[0], _GUIDE))


def _full_import(guide: str) -> str:
    home = os.path.join(files.home(), "")
    path = f"~/{guide.removeprefix(home)}" if guide.startswith(home) else guide
    return "@" + path.replace(os.sep, "/").replace(" ", "\\ ")


def add_guide(folder: str, instruction_file: str, *, imports_from_link_target: bool = False) -> str:
    """Returns what is left to the user, whose file may be read-only, as with Nix."""
    guide, importer = os.path.join(folder, _GUIDE), os.path.join(folder, instruction_file)
    write_guide(guide)
    lines = [_IMPORT]
    beside_a_guide = map(os.path.realpath, (folder, common_place()[0]))
    if imports_from_link_target and os.path.dirname(os.path.realpath(importer)) not in beside_a_guide:
        lines.append(_full_import(guide))
    missing = [
        line for line in lines[::-1] if not _unless_read_only(partial(_add_first_line, importer, line))
    ]
    listed = " and the line ".join(f"`{line}`" for line in reversed(missing))
    return listed and f"{importer} is read-only, so add the line {listed} to it yourself."


def _unless_read_only(write: Callable[[], None]) -> bool:
    """Returns whether it was written."""
    try:
        write()
    except OSError as error:
        if error.errno not in _READ_ONLY:
            raise
        return False
    return True


def guide_removals(folder: str, instruction_file: str) -> Iterator[Removal]:
    """A guide that the user has edited stays, and so does the line that imports it."""
    guide, importer = os.path.join(folder, _GUIDE), os.path.join(folder, instruction_file)
    if _is_edited(guide):
        return
    ours = _IMPORT, _full_import(guide)
    if _InstructionFile(importer).lines().intersection(ours):
        remove = partial(_remove_lines, importer, *ours)
        yield Removal(what=f"the line {_IMPORT} from {importer}", remove=remove)
    if os.path.exists(guide):
        yield Removal(what=guide, remove=partial(files.remove, guide))


def _remove_lines(path: str, *ours: str) -> None:
    file = _InstructionFile(path)
    lossless = "surrogateescape" if file.encoding == "utf-8" else "surrogatepass"
    try:
        lines = file.rest.decode(file.encoding, lossless).splitlines(keepends=True)
        rest = "".join(line for line in lines if line.strip() not in ours).encode(file.encoding, lossless)
    except UnicodeDecodeError:
        rest = file.rest.removeprefix(file.encoded(f"{ours[0]}\n"))
    _rewrite_or_remove(path, file.mark + rest)


def _rewrite_or_remove(path: str, content: bytes) -> None:
    """Remove a file that would be left empty, unless it is a link."""
    if content or os.path.islink(path) or (os.path.exists(path) and os.stat(path).st_nlink > 1):
        files.rewrite_users_file(path, content)
    else:
        files.remove(path)


def embed_guide(path: str, note: str) -> str:
    """At the top, because a host may cut a long file short. Returns what is left to the user."""
    file = _InstructionFile(path)
    if around := file.around_guide() if file.has_guide() else (b"", file.rest):
        guide = file.encoded(_with_checksum(f"{_OPENING}\n{_guide_text()}\n{note}\n"))
        rest = guide.join(around)
        write = partial(files.rewrite_users_file, path, file.mark + rest)
        if rest != file.rest and not _unless_read_only(write):
            source = os.path.join(common_place()[0], _GUIDE)
            return f"{path} is read-only, so copy the text of {source} into it yourself."
    return ""


def embedded_guide_removals(path: str) -> Iterator[Removal]:
    if _InstructionFile(path).around_guide():
        yield Removal(what=f"the guide from {path}", remove=partial(_remove_embedded, path))


def _remove_embedded(path: str) -> None:
    file = _InstructionFile(path)
    if around := file.around_guide():
        _rewrite_or_remove(path, file.mark + b"".join(around))
