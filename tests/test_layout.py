"""The shape of the source, as docs/architecture.md describes it."""

import graphlib
import re
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent


def test_no_modules_import_each_other_even_lazily():
    graph = grimp.build_graph("ainbox", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "ainbox._core.context" in graphlib.TopologicalSorter(imports).static_order()


def test_the_map_names_every_package_and_nothing_that_is_gone():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(_[\w/.]+)`", text))
    packages = {f"{path.parent.name}/" for path in ROOT.glob("ainbox/*/__init__.py")}
    assert [name for name in named if not (ROOT / "ainbox" / name).exists()] == []
    assert packages - named == set()
