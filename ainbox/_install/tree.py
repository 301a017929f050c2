"""An unpacked tree: the zipapp's packages, beside a copy of the zipapp from which they can be restored."""

from __future__ import annotations

import compileall
import os
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ainbox._core.errors import StorageError
from ainbox._core.system import files
from ainbox._install.boot.tree_start import ARCHIVE, FOLDER_LIST, FOLDER_TIME

from . import in_use
from .entry import PACKAGES

# Every command imports these; the others are compiled when they are first used.
_COMPILED_AHEAD = ("ainbox", "click", "pluggy")


def unpack(zipapp: bytes, tree: str) -> None:
    files.replace(os.path.join(tree, ARCHIVE), zipapp, durable=False)
    with _opened(tree) as archive:
        for member in _members(archive):
            os.chmod(archive.extract(member, tree), _mode(member))
        compile_ahead(tree)
        _stamp_folders(archive, tree)


def damaged_files(tree: str) -> list[str]:
    with _opened(tree) as archive:
        return [member.filename for member in _members(archive) if not _is_intact(member, tree)]


def repair(tree: str) -> None:
    """Restore changed or missing files. It is safe while commands or other repairs are running."""
    with _opened(tree) as archive:
        for member in _members(archive):
            if not _is_intact(member, tree):
                target = os.path.join(tree, member.filename)
                os.makedirs(os.path.dirname(target), exist_ok=True)
                files.replace(target, archive.read(member))
                os.chmod(target, _mode(member))
        with suppress(OSError), open(os.path.join(tree, in_use.MARKER), "ab"):
            _stamp_folders(archive, tree)


def compile_ahead(tree: str) -> None:
    packages = os.path.join(tree, PACKAGES)
    compileall.compile_dir(packages, maxlevels=0, quiet=2)
    for name in _COMPILED_AHEAD:
        compileall.compile_dir(os.path.join(packages, name), quiet=2)


@contextmanager
def _opened(tree: str) -> Iterator[zipfile.ZipFile]:
    path = os.path.join(tree, ARCHIVE)
    hint = "Run the installer again, with a fresh download."
    if not os.path.isfile(path):
        raise StorageError("The installed copy of the zipapp is missing", hint)
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise StorageError(f"The zipapp is damaged: {error}", hint) from None


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [member for member in archive.infolist() if member.filename.startswith(f"{PACKAGES}/")]


def _mode(member: zipfile.ZipInfo) -> int:
    return member.external_attr >> 16 & 0o755


def _is_intact(member: zipfile.ZipInfo, tree: str) -> bool:
    data = files.read_bytes(os.path.join(tree, member.filename))
    return data is not None and zlib.crc32(data) == member.CRC


def _stamp_folders(archive: zipfile.ZipFile, tree: str) -> None:
    """For `tree_start.is_whole`. Each `__pycache__` is made first, since that changes its folder's time."""
    names = [member.filename for member in _members(archive)]
    for folder in {posixpath.dirname(name) for name in names if name.endswith(".py")}:
        os.makedirs(os.path.join(tree, folder, "__pycache__"), exist_ok=True)
    folders = sorted({name.rsplit("/", up)[0] for name in names for up in range(1, name.count("/") + 1)})
    files.replace(os.path.join(tree, FOLDER_LIST), "\n".join(folders).encode(), durable=False)
    for folder in folders:
        os.utime(os.path.join(tree, folder), (FOLDER_TIME, FOLDER_TIME))
