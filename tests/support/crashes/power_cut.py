"""Reading a log of strace, and finding where a power cut could have cost something."""

import os
import re
from typing import NamedTuple

_KINDS = {
    **dict.fromkeys(("open", "openat", "creat"), "create"),
    **dict.fromkeys(("write", "writev", "pwrite64", "pwritev", "sendfile", "copy_file_range"), "write"),
    **dict.fromkeys(("fsync", "fdatasync"), "fsync"),
    **dict.fromkeys(("link", "linkat"), "link"),
    **dict.fromkeys(("rename", "renameat", "renameat2"), "rename"),
    **dict.fromkeys(("unlink", "unlinkat"), "remove"),
    **dict.fromkeys(("mkdir", "mkdirat"), "mkdir"),
    **dict.fromkeys(("truncate", "ftruncate"), "truncate"),
    "rmdir": "rmdir",
}
STRACE_OPTIONS = (
    *("--follow-forks", "--seccomp-bpf", "--successful-only", "--decode-fds=path", "--string-limit=0"),
    f"--trace={','.join(f'?{name}' for name in _KINDS)}",
)
# What nothing could bring back. The rest is caches, locks, receipts and signs of life.
_PRECIOUS = re.compile(
    r"\.md$|/send-keys/.*\.json$|\.dispatch-(committed$|staging/.*\.json$)|/bin/mailbox$|/program/\w+/\w{16}$"
    r"|/(motions|motions-latest|ballots-unfinished|reservations|tasks[-\w]*)/.*\.json$"
)


class Call(NamedTuple):
    kind: str
    path: str
    source: str = ""


def calls_in(log, root):
    """Those that change something under `root`, and the printing of results."""
    calls = []
    # strace breaks a line if another thread does anything meanwhile.
    log = log.replace(" <unfinished ...>\n", "")
    for name, arguments in re.findall(r"(?m)^\d+ +(\w+)\((.*)\) += ", log):
        kind = "rmdir" if "AT_REMOVEDIR" in arguments else _KINDS[name]
        places = re.findall(r'<([^>]*)>(?:\(deleted\))?(?:, "([^"]+)")?|"([^"]+)"', arguments)
        paths = [os.path.join(folder, inside or alone).rstrip("/") for folder, inside, alone in places]
        if kind == "write" and arguments.startswith("1</"):
            calls.append(Call("print", "stdout"))
        elif paths and paths[-1].startswith(str(root)) and (kind != "create" or "O_CREAT" in arguments):
            calls.append(Call(kind, paths[-1], *paths[:-1]))
    return calls


class Disk:
    """Content is safe once its file is fsynced, and a name once its folder is."""

    def __init__(self):
        self.faults = []
        self._unsynced_content, self._unsynced_names, self._precious = set(), set(), set()

    def take(self, call):
        kind, path, _ = call
        if kind in ("create", "mkdir"):
            self._unsynced_names.add(path)
        elif kind in ("write", "truncate"):
            self._unsynced_content.add(path)
            self._object_if(_PRECIOUS.search(path), f"{path} is written in place")
        elif kind == "fsync":
            self._unsynced_content.discard(path)
            self._unsynced_names -= {name for name in self._unsynced_names if os.path.dirname(name) == path}
        elif kind in ("link", "rename"):
            self._name(call)
        elif kind == "print":
            self._object_if(self._at_risk(), f"a result is printed before {self._at_risk()} is safe")
        else:
            self._remove(path)

    def end(self):
        self._object_if(self._at_risk(), f"it ends before {self._at_risk()} is safe")
        self._object_if(not self._precious, "nothing was stored")

    def _name(self, call):
        kind, path, source = call
        # A marker that is lost in its renewal is made again from its ballot.
        is_renewal = "/ballots-unfinished/" in path and path in self._precious
        if _PRECIOUS.search(path) and not is_renewal:
            inside = {name for name in self._unsynced_names if name.startswith(f"{source}/")}
            unsafe = inside | {name for name in self._unsynced_content if f"{name}/".startswith(f"{source}/")}
            self._object_if(unsafe, f"{path} gets its name before {unsafe} is safe")
            if path.endswith("/bin/mailbox"):
                self._object_if(self._at_risk(), f"the launcher is switched before {self._at_risk()} is safe")
            self._precious.add(path)
        if not is_renewal:
            self._unsynced_names.add(path)
        if source in self._unsynced_content:
            self._unsynced_content.add(path)
        if kind == "rename":
            self._forget(source)

    def _remove(self, path):
        self._forget(path)
        if path.endswith(".md"):
            messages = {other for other in self._precious if other.endswith(".md")}
            # An expiry notice has a name of its own.
            heirs = {other for other in messages if other.endswith(os.path.basename(path))} or messages
            self._object_if(
                not heirs or heirs & self._at_risk(), f"{path} is removed before its copy is safe"
            )

    def _forget(self, path):
        for paths in (self._unsynced_content, self._unsynced_names, self._precious):
            paths -= {other for other in paths if f"{other}/".startswith(f"{path}/")}

    def _at_risk(self):
        names = tuple(f"{name}/" for name in self._unsynced_names)
        return {path for path in self._precious if f"{path}/".startswith(names)}

    def _object_if(self, condition, fault):
        if condition:
            self.faults.append(fault)


def faults_in(calls):
    disk = Disk()
    for call in calls:
        disk.take(call)
    disk.end()
    return disk.faults
