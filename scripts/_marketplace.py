"""The marketplace as files: generated from agents/, skills/ and marketplace/, or bundled for a release."""

from __future__ import annotations

import json
import stat
import zipfile
from pathlib import Path

from _environment import ROOT
from _plugin_layouts import CORE, LAYOUTS, Layout, as_json
from _stamping import checked_repository, stamped

from ainbox._hosts.adapters.host import MARKETPLACE
from ainbox._hosts.marketplace import mode_of

_TIMESTAMP = (2020, 2, 2, 0, 0, 0)
_UNIX = 3


def generated(root: Path = ROOT, repository: str | None = None) -> dict[str, bytes]:
    """Every file that is written from the sources, by its path in the repository."""
    server = {"mcpServers": {"ainbox": {"command": "mailbox", "args": ["mcp"]}}}
    return {**_marketplace(_layouts(root), repository), ".mcp.json": as_json(server)}


def bundle(work: Path, zipapp: Path, repository: str | None) -> Path:
    """A marketplace whose plugins install `mailbox` with no network."""
    layouts = _layouts(ROOT)
    files = _marketplace(layouts, repository)
    for layout in (one for one in layouts if one.hooks_file):
        scripts = f"{layout.folder(CORE)}/scripts"
        files[f"{scripts}/{zipapp.name}"] = zipapp.read_bytes()
        for name in ("install.sh", "install.ps1"):
            files[f"{scripts}/{name}"] = stamped((ROOT / "installers" / name).read_bytes(), repository)
    target = work / f"{MARKETPLACE}.zip"
    with zipfile.ZipFile(target, "w") as archive:
        for path, content in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{MARKETPLACE}/{path}", _TIMESTAMP)
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | mode_of(content)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return target


def _layouts(root: Path) -> list[Layout]:
    catalogue = json.loads((root / "marketplace" / "plugins.json").read_bytes())
    return [layout(root, catalogue) for layout in LAYOUTS]


def _marketplace(layouts: list[Layout], repository: str | None) -> dict[str, bytes]:
    address = repository or layouts[0].catalogue["repository"]
    address = address and checked_repository(address)
    return {path: stamped(content, address) for layout in layouts for path, content in layout.files()}
