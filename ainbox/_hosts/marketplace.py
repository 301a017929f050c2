"""The marketplace that comes with the package, and its copy at a path that no upgrade changes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ainbox._core.errors import StorageError
from ainbox._core.system import files, installation
from ainbox._hosts.adapters.host import Host

Files = dict[str, bytes]
"""By their path from the top of the marketplace, with forward slashes."""

_PLUGINS = "plugins"
_HERE = os.path.dirname(os.path.abspath(__file__))


def folder() -> str:
    return os.path.join(installation.user_data_folder(), "marketplace")


def carried(hosts: Iterable[Host]) -> Files:
    """A wheel has it inside the package; an editable install, at the top of the checkout."""
    for top in (os.path.join(_HERE, "carried"), os.path.dirname(os.path.dirname(_HERE))):
        manifests = {host.manifest: files.read_bytes(os.path.join(top, host.manifest)) for host in hosts}
        if any(manifests.values()):
            found = {path: files.read_bytes(os.path.join(top, path)) for path in _plugin_files(top)}
            return {path: data for path, data in (manifests | found).items() if data is not None}
    raise StorageError("This install of AInbox lacks its marketplace", "Install AInbox again.")


def mode_of(content: bytes) -> int:
    """Judged by the content, since wheels and zip tools may lose a file's mode."""
    return 0o755 if content.startswith(b"#!") else 0o644


def differences(wanted: Files, top: str) -> list[str]:
    """The paths that are missing, altered or left over in `top`."""
    altered = [path for path, content in wanted.items() if not _holds(os.path.join(top, path), content)]
    return sorted({*altered, *(path for path in _plugin_files(top) if path not in wanted)})


def mirror(wanted: Files, top: str) -> None:
    """File by file, since open sessions run their hooks from there."""
    for path in differences(wanted, top):
        target = os.path.join(top, *path.split("/"))
        if path in wanted:
            put(target, wanted[path])
        else:
            files.remove(target)
            with suppress(OSError):
                os.removedirs(os.path.dirname(target))


def put(path: str, content: bytes) -> None:
    with files.staged(os.path.dirname(path), content, durable=False) as temporary:
        os.chmod(temporary, mode_of(content))
        files.rename(temporary, path)


def _holds(path: str, content: bytes) -> bool:
    is_runnable = mode_of(content) == 0o644 or os.access(path, os.X_OK)
    return is_runnable and files.read_bytes(path) == content


def _plugin_files(top: str) -> Iterator[str]:
    for parent, _, names in os.walk(os.path.join(top, _PLUGINS)):
        for name in names:
            yield os.path.relpath(os.path.join(parent, name), top).replace(os.sep, "/")
