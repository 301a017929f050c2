"""The packages that a zipapp carries, whether it is unpacked or runs from inside the archive."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib.metadata import Distribution

FOLDER = os.path.abspath(os.path.join(__file__, *4 * [os.pardir]))


def packages() -> dict[str, Distribution]:
    """By `name-version`. importlib.metadata itself finds none below the top of an archive."""
    import pathlib
    import zipfile
    from importlib.metadata import PathDistribution

    archive, inner = os.path.split(FOLDER)
    top: Any = zipfile.Path(archive, f"{inner}/") if os.path.isfile(archive) else pathlib.Path(FOLDER)
    described = (path for path in top.iterdir() if path.name.endswith(".dist-info"))
    return {path.name.removesuffix(".dist-info"): PathDistribution(path) for path in described}
