"""The optional parts of AInbox, and the line that installs one in this kind of install.

No line asks an index for `ainbox`: the project is on none, so the name may be a stranger's.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from ainbox._core.errors import MailboxError

from . import bundle, installation

_UV_RECEIPT = "uv-receipt.toml"


class MissingExtraError(MailboxError):
    """What was asked for needs packages that are not installed."""

    code = "missing_extra"


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Put the imports of an extra's packages in this block: `with needing("web", "The dashboard"):`."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] == "ainbox":
            raise
        raise MissingExtraError(
            f"{purpose} needs the extra `{extra}` ({error})", f"Run: {line_for_extra(extra)}"
        ) from None


def requirements() -> dict[str, list[str]]:
    """Of each extra, from our own metadata, for any system: markers other than the extra's are kept."""
    found: dict[str, list[str]] = {}
    for line in _declared():
        if match := re.fullmatch(r"""(.*?)\s*(?:;|\band)\s*extra\s*==\s*["'](.+)["']""", line):
            found.setdefault(match[2], []).append(match[1])
    return found


def _declared() -> list[str]:
    from importlib import metadata

    if installation.zipapp_command:
        ours = (package for name, package in bundle.packages().items() if name.startswith("ainbox-"))
        return [line for package in ours for line in package.requires or []]
    try:
        return metadata.requires("ainbox") or []
    except metadata.PackageNotFoundError:
        return []


def line_for_extra(extra: str) -> str:
    if installation.zipapp_command:
        return f"mailbox plugins install {extra}"
    return package_line("install", requirements().get(extra) or [f".[{extra}]"])


def installer() -> str:
    """What looks after this environment, where it is no zipapp: pipx, uv tool, pip or uv."""
    for name, receipt in (("pipx", "pipx_metadata.json"), ("uv tool", _UV_RECEIPT)):
        if os.path.exists(os.path.join(sys.prefix, receipt)):
            return name
    return "pip" if find_spec("pip") else "uv"


def package_line(verb: str, packages: list[str]) -> str:
    """The line that would `install` or `uninstall` packages here, in a way that outlasts upgrades."""
    if installer() == "uv tool":
        return shell_line(_uv_tool_words(verb, packages))
    if verb == "uninstall":
        packages = list(map(_name_in, packages))  # pipx takes nothing but names.
    words = {
        "pipx": ["pipx", "inject" if verb == "install" else "uninject", os.path.basename(sys.prefix)],
        "pip": [sys.executable, "-m", "pip", verb],
    }.get(installer(), ["uv", "pip", verb, "--python", sys.executable])
    return shell_line([*words, *packages])


def _name_in(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[\s\[<>=!~;@]", requirement)[0]).lower()


def _uv_tool_words(verb: str, packages: list[str]) -> list[str]:
    """uv keeps only what the last `uv tool install` named, so the line repeats all that was asked for."""
    asked = _asked_of_uv()
    own_extras = set(asked.pop("ainbox", ([], ""))[0])
    extras = {extra: needs for extra, needs in requirements().items() if set(needs) <= set(packages)}
    named = set(map(_name_in, packages))
    words = ["uv", "tool", "install"]
    chosen = own_extras.union(extras) if verb == "install" else own_extras.difference(extras)
    url, is_editable = _origin("ainbox")
    words += ["--editable"] * is_editable + [
        _spec("ainbox", sorted(chosen), f" @ {url}") if url else _spec(".", sorted(chosen), "")
    ]
    for name, (its_extras, versions) in asked.items():
        if name not in named:
            url, is_editable = _origin(name)
            option = "--with-editable" if is_editable else "--with"
            words += [option, _spec(name, its_extras, f" @ {url}" if url else versions)]
    for package in packages if verb == "install" else ():
        if not any(package in needs for needs in extras.values()):
            words += ["--with", package]
    return words


def _spec(name: str, extras: list[str], rest: str) -> str:
    return f"{name}[{','.join(extras)}]{rest}" if extras else name + rest


def _asked_of_uv() -> dict[str, tuple[list[str], str]]:
    """The extras and versions of each package in uv's receipt. Python 3.10 has no reader of TOML."""
    with open(os.path.join(sys.prefix, _UV_RECEIPT), encoding="utf-8") as receipt:
        listed = re.search(r"(?ms)^requirements = \[(.*?)\]$", receipt.read())
    asked = {}
    for entry in re.findall(r"\{(.*?)\}", listed[1] if listed else ""):
        pairs = re.findall(r'\b(name|extras|specifier) = ("[^"]*"|\[.*?\])', entry)
        fields = {key: json.loads(value) for key, value in pairs}
        asked[fields["name"]] = fields.get("extras", []), fields.get("specifier", "")
    return asked


def _origin(package: str) -> tuple[str, bool]:
    """The URL that it was installed from, which is empty for an index, and whether it is editable."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution(package).read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return "", False
    url = origin.get("url", "")
    if vcs := origin.get("vcs_info"):
        url = "@".join(filter(None, [f"{vcs['vcs']}+{url}", vcs.get("requested_revision")]))
    if "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    return url, origin.get("dir_info", {}).get("editable", False)


def shell_line(words: list[str]) -> str:
    """For the user to paste."""
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if set(word) & set(" <>;&|(),'") else word for word in words)
    return shlex.join(words)
