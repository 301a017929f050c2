"""Putting a folder back as it was. Only what differs is touched, so folders keep their inodes."""

import os
import stat


class Snapshot:
    def __init__(self, root):
        self._root = root
        self._entries = {path: (status, _content(path, status)) for path, status in _walk(root)}

    def changes(self):
        """For each path that differs: a file's bytes, "folder" or "gone"."""
        changed, missing = self._differences()
        present = {path: _content(path, status) for path, status in changed}
        return dict.fromkeys(missing, "gone") | present

    def restore(self):
        changed, missing = self._differences()
        for path, status in reversed(changed):
            (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(path)
        for path in missing:
            status, content = self._entries[path]
            _make(path, status, content)
            self._entries[path] = (os.lstat(path), content)

    def _differences(self):
        changed, missing = [], dict(self._entries)
        for path, status in _walk(self._root):
            if path in missing and _is_same(status, missing[path][0]):
                del missing[path]
            else:
                changed.append((path, status))
        return changed, list(missing)


def _walk(folder):
    """Each folder comes before what is in it."""
    found, pending = [], [folder]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                found.append((entry.path, entry.stat(follow_symlinks=False)))
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return found


def _content(path, status):
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    with open(path, "rb", buffering=0) as stream:
        return stream.read()


def _is_same(now, then):
    if stat.S_ISDIR(now.st_mode):
        return stat.S_ISDIR(then.st_mode)
    return _facts(now) == _facts(then)


def _facts(status):
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns


def _make(path, status, content):
    if stat.S_ISDIR(status.st_mode):
        os.mkdir(path, stat.S_IMODE(status.st_mode))
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, stat.S_IMODE(status.st_mode)), "wb") as stream:
        stream.write(content)
    # Timestamps are coarse: with its old one, a file shows any write that follows at once.
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
