import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ainbox._reservations import patterns

NAMES = ["".join(letters) for size in (1, 2, 3, 4) for letters in itertools.product("ab", repeat=size)]
name_patterns = st.text("ab*?", min_size=1, max_size=2).filter(lambda name: name not in ("*", "**"))
path_patterns = st.lists(st.sampled_from(["a", "b", "?", "**"]), min_size=1, max_size=3).map("/".join)
PATHS = ["/".join(names) for size in range(1, 7) for names in itertools.product("ab", repeat=size)]


def meant(pattern, candidates):
    """By regular expressions, which share nothing with the product's way."""
    names = (
        "(/[^/]+)*" if name == "**" else "/" + name.replace("?", "[^/]").replace("*", "[^/]*")
        for name in pattern.split("/")
    )
    expression = re.compile("".join(names))
    return {path for path in candidates if expression.fullmatch(f"/{path}")}


@pytest.mark.parametrize(("strategy", "candidates"), [(name_patterns, NAMES), (path_patterns, PATHS)])
@given(data=st.data())
def test_patterns_overlap_exactly_if_some_path_fits_both(strategy, candidates, data):
    one, other = data.draw(strategy), data.draw(strategy)
    ones, others = meant(one, candidates), meant(other, candidates)
    assert {path for path in candidates if patterns.matches(one, path)} == ones
    assert patterns.overlap(one, other) == bool(ones & others)
    assert not patterns.includes(one, other) or others <= ones


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/**/*.py", "src/**/*.md", False),
        ("src/*.py", "**/test_*", True),
        ("**/*.py", "docs/new.md", False),
        ("src/*", "src/deep/er.py", True),
        ("src/**", "src2/a.py", False),
        ("README.md", "readme.MD", True),
        ("caf\u00e9.txt", "cafe\u0301.txt", True),
        ("app/[id]/page.tsx", "app/[id]/*.tsx", True),
        ("app/[userId]/page.tsx", "app/[postId]/page.tsx", False),
        ("*a" * 200 + "b", "*a" * 200 + "c", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_overlaps_that_matter(one, other, expected):
    assert patterns.overlap(one, other) == patterns.overlap(other, one) == expected


def test_a_wildcard_in_a_files_name_is_no_wildcard():
    assert not patterns.matches("a.py", "*.py")
    assert patterns.matches("*.py", "*.py")


def test_braces_are_spelled_out_within_a_limit():
    assert set(patterns.alternatives("{x}/{a,b}.{c,{d,e}}", 50)) == {
        f"{{x}}/{a}.{b}" for a in "ab" for b in "cde"
    }
    assert len(patterns.alternatives("{a,b}" * 90, 50)) == 51
