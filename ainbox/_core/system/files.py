"""Durable files: write a temporary one, fsync, publish, fsync the folder, and only then remove a source."""

from __future__ import annotations

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, NamedTuple, TypeVar

from ainbox._core.errors import NotSynced

if sys.platform == "win32":
    _FULL_SYNC = 0
else:
    import fcntl

    _FULL_SYNC = getattr(fcntl, "F_FULLFSYNC", 0)

TEAMS = "teams"
"""The folder in a shared root that holds the roots of its teams."""
_BINARY = getattr(os, "O_BINARY", 0)
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_NON_BLOCKING = getattr(os, "O_NONBLOCK", 0)
_NOT_SUPPORTED = {errno.EPERM, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}
_TEMPORARY_PREFIX = ".ainbox-"
_ABANDONED_AFTER_SECONDS = 24 * 3600
_FEWEST_FOR_THREADS = 32
_THREADS = 8
_IN_USE_SECONDS = 5.0

Item = TypeVar("Item")
Result = TypeVar("Result")


class Sharing(NamedTuple):
    """The group and mode of a folder that several users write to, for what we create inside it."""

    group: int
    mode: int

    def apply(self, target: str | int, mask: int) -> None:
        # These fail unless we own the file, and then its owner has set them already.
        if sys.platform != "win32":
            with suppress(OSError):
                os.chown(target, -1, self.group)
            with suppress(OSError):
                os.chmod(target, self.mode & mask)


def sharing_of(root: str) -> Sharing | None:
    """A root that does not exist yet is shared if it is a team's in a shared root, or below a setgid folder.

    That a folder above it is writable by all, as /tmp is, shares nothing.
    """
    try:
        status = os.stat(root)
    except FileNotFoundError:
        parent = os.path.dirname(root)
        if os.path.basename(parent) == TEAMS:
            return sharing_of(parent) or sharing_of(os.path.dirname(parent))
        above = sharing_of(parent) if parent != root else None
        return above if above and above.mode & stat.S_ISGID else None
    except OSError:
        return None
    return Sharing(status.st_gid, status.st_mode) if status.st_mode & stat.S_IWGRP else None


def home() -> str:
    return os.path.expanduser("~")


def is_under_home(path: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(home()), ""))


def make_folder(path: str, sharing: Sharing | None = None, *, with_parents: bool = True) -> None:
    """A write into a workspace's `.mailbox/` never brings back a workspace that has been removed."""
    if os.path.isdir(path):
        return
    parent, name = os.path.split(path)
    if parent != path and with_parents:
        above, parent_name = os.path.split(parent)
        is_in_workspace = parent_name == ".mailbox" and name not in ("shared", TEAMS) and above != home()
        make_folder(parent, sharing, with_parents=not is_in_workspace)
    try:
        os.mkdir(path, 0o700 if is_under_home(path) else 0o777)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
        return
    if sharing:
        sharing.apply(path, 0o2777)  # Not sticky: recipients remove what senders wrote.
    with suppress(PermissionError):
        sync_folder(parent)


def _when_free(act: Callable[[], Result], *paths: str) -> Result:
    """Windows refuses to open, rename or remove a file while another process is at it, so we wait.

    That may be another `mailbox`, a virus scanner or an editor. The error is that of a missing permission.
    """
    if sys.platform == "win32":
        give_up, pause = time.monotonic() + _IN_USE_SECONDS, 0.001
        while time.monotonic() < give_up:
            try:
                return act()
            except PermissionError:
                if os.path.isdir(paths[-1]) or not any(map(_may_be_in_use, paths)):
                    break
            time.sleep(pause)
            pause = min(pause * 2, 0.02)
    return act()


def _may_be_in_use(path: str) -> bool:
    try:
        return bool(os.lstat(path).st_mode & stat.S_IWRITE)
    except OSError as error:
        return isinstance(error, PermissionError)  # It is being removed.


def _open(path: str, flags: int) -> int:
    return _when_free(lambda: os.open(path, flags, 0o666), path)


def open_creating(path: str, flags: int, sharing: Sharing | None = None) -> int:
    """Open a file of our own, making its folder if that is missing."""
    flags |= _BINARY | _NO_FOLLOW
    try:
        descriptor = _open(path, flags)
    except FileNotFoundError:
        make_folder(os.path.dirname(path), sharing)
        descriptor = _open(path, flags)
    if sharing:
        sharing.apply(descriptor, 0o666)
    return descriptor


def open_regular(path: str) -> BinaryIO:
    """Open a file to read. A pipe or a device in its place is an error, not a hang."""
    descriptor = _open(path, os.O_RDONLY | _BINARY | _NON_BLOCKING)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", path)
    return open(descriptor, "rb")


def is_transient(error: OSError) -> bool:
    """Whether it is the system that failed, so that the file must not be taken for damaged."""
    return error.errno in (errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ESTALE)


def is_missing(path: str) -> bool:
    """False also for a path that cannot be looked at."""
    try:
        os.stat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def is_taken(path: str) -> bool:
    """Like `os.path.lexists`, but it raises if it cannot tell."""
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


@contextmanager
def if_accessible() -> Iterator[None]:
    """For a file that we may be kept from. A disk's error is raised, since the file may well be there."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EIO:
            raise


def read_bytes(path: str) -> bytes | None:
    try:
        with open_regular(path) as stream:
            return stream.read()
    except FileNotFoundError:
        return None


def list_folder(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError as error:
        if sys.platform == "win32" and _is_blocked_by_a_file(path):  # Windows says "not found" or "invalid".
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path) from None
        if isinstance(error, FileNotFoundError):
            return []
        raise


def _is_blocked_by_a_file(path: str) -> bool:
    while (parent := os.path.dirname(path)) != path and not os.path.exists(path):
        path = parent
    return os.path.isfile(path)


def sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache. F_FULLFSYNC empties that, and is slower."""
    if sys.platform != "win32" and _FULL_SYNC:
        with if_accessible():  # Network shares and some external drives lack it.
            fcntl.fcntl(descriptor, _FULL_SYNC)
            return
    os.fsync(descriptor)


def sync_folder(path: str) -> None:
    if sys.platform == "win32":
        return  # Windows cannot open a folder for this.
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno == errno.EACCES:
            raise
        if error.errno not in _NOT_SUPPORTED:
            raise NotSynced(error.errno, error.strerror, path) from error


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        _when_free(lambda: os.unlink(path), path)


def remove_folder(path: str) -> None:
    """One that holds only files."""
    for name in os.listdir(path):
        remove(os.path.join(path, name))
    os.rmdir(path)


def rename(source: str, target: str) -> None:
    """A file or a folder, in one step. A file takes the place of one of the same name."""
    _when_free(lambda: os.replace(source, target), source, target)


@contextmanager
def staged(
    folder: str, data: bytes, sharing: Sharing | None = None, *, durable: bool = True, in_batch: bool = False
) -> Iterator[str]:
    """A temporary file in `folder` that holds `data`, for as long as the block runs."""
    path = os.path.join(folder, f"{_TEMPORARY_PREFIX}{os.urandom(8).hex()}.tmp")
    try:
        try:
            with open(open_creating(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, sharing), "wb") as stream:
                stream.write(data)
                stream.flush()
                if durable:
                    (os.fsync if in_batch else sync)(stream.fileno())
        except OSError as error:
            if error.filename in (None, path):
                error.filename = folder
            raise
        yield path
    finally:
        with suppress(OSError):
            remove(path)


@contextmanager
def staged_all(folder: str, contents: Sequence[bytes], sharing: Sharing | None = None) -> Iterator[list[str]]:
    with ExitStack() as stack:
        paths = map_in_threads(
            lambda data: stack.enter_context(staged(folder, data, sharing, in_batch=True)), contents
        )
        if _FULL_SYNC and paths:  # It empties the drive's whole cache, so one serves all of these files.
            with open_regular(paths[-1]) as stream:
                sync(stream.fileno())
        yield paths


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For work that waits for the disk, which does several fsyncs in about the time of one."""
    if len(items) < _FEWEST_FOR_THREADS:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as threads:
        return list(threads.map(work, items))


def publish(source: str, target: str) -> bool:
    """Give `source` the name `target`, unless that is taken. The caller removes `source` if it remains."""
    try:
        if sys.platform == "win32":  # There a rename never overwrites, and a reader would hold up both links.
            _when_free(lambda: os.rename(source, target), source, target)
        else:
            os.link(source, target)
    except FileExistsError:
        return False
    except OSError as error:
        if error.errno not in _NOT_SUPPORTED:
            raise
        # No hard links here. A name holds a unique id, so a racing writer brings the same message.
        if is_taken(target):
            return False
        os.rename(source, target)
    return True


def move(path: str, folder: str) -> None:
    """Durably, in one step, and over a file of the same name."""
    make_folder(folder)
    rename(path, os.path.join(folder, os.path.basename(path)))
    sync_folder(folder)
    sync_folder(os.path.dirname(path))


def replace(path: str, data: bytes, sharing: Sharing | None = None, *, durable: bool = True) -> None:
    folder = os.path.dirname(path)
    with staged(folder, data, sharing, durable=durable) as temporary:
        rename(temporary, path)
    if durable:
        sync_folder(folder)


def rewrite_users_file(path: str, data: bytes) -> None:
    """Replace the content of a file that is the user's, keeping its links, owner and mode."""
    path = os.path.realpath(path)
    if not os.path.exists(path):
        replace(path, data)
        return
    status = os.stat(path)
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    with staged(os.path.dirname(path), data) as temporary:
        if status.st_nlink > 1:
            remove(temporary)  # It has shown that there is room; a rename would part the hard links.
            with open(path, "r+b") as stream:
                stream.write(data)
                stream.truncate()
                sync(stream.fileno())
            return
        if sys.platform != "win32":
            with suppress(PermissionError):
                os.chown(temporary, status.st_uid, status.st_gid)
        os.chmod(temporary, stat.S_IMODE(status.st_mode))
        rename(temporary, path)
    sync_folder(os.path.dirname(path))


def clear_abandoned(folder: str, names: Iterable[str]) -> None:
    """Remove the temporary files among `names` that a killed process left long ago."""
    for name in names:
        if name.startswith(_TEMPORARY_PREFIX):
            with suppress(OSError):
                path = os.path.join(folder, name)
                if time.time() - os.lstat(path).st_mtime > _ABANDONED_AFTER_SECONDS:
                    os.unlink(path)
