"""Every link in the manual leads to a file, and to a heading in it."""

import re

from support import ROOT

PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md"), *(ROOT / "examples").glob("*/README.md")]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = (re.sub(r"\]\(.*?\)", "", one) for one in re.findall(r"(?m)^#+ (.*)", prose(page)))
    return {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_and_anchors_resolve():
    found = [(page, target, anchor) for page in PAGES for target, anchor in links(page)]
    assert sum(bool(anchor) for _, _, anchor in found) > 50
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page, target, anchor in found
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_index_names_every_page():
    index = ROOT / "docs" / "README.md"
    assert set((ROOT / "docs").rglob("*.md")) - {target for target, _ in links(index)} == {index}
