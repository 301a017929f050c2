"""A plan reads the same however it was typed or saved, and a mistake is named with its line."""

import pytest

from ainbox import InvalidValueError

PLAN = """\
- key: no
  title: "Größe: it's wrong"
  body: |
    One
    Two
  priority: 010
- key: 1.10
  title: Second
  after: [no, 010]
- key: 010
  title: Third
  to:
- title: No key
"""
SAVED = {
    "BOM and CRLF": PLAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": PLAN.encode("utf-16"),
    "tabs": PLAN.replace("  ", "\t").replace("- ", "-\t").encode(),
    "no-break spaces": PLAN.replace("  ", "\xa0\xa0").replace("- ", "-\xa0").encode(),
    "smart quotes": PLAN.replace(': "', ": \u201c").replace('"', "\u201d").encode(),
    "decomposed": PLAN.replace("ö", "o\u0308").encode(),
    "in a fence": f"```yaml\n{PLAN}```\n".encode(),
    "under a heading": f"tasks:\n{PLAN}".encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_it_is_the_same_plan(alice, saved):
    (alice.folder / "plan.yaml").write_bytes(SAVED[saved])
    added = alice.json("task", "plan", "plan.yaml")
    assert [one["key"] for one in added] == ["no", "1.10", "010", None]
    assert [added[0][name] for name in ("title", "body", "priority")] == ["Größe: it's wrong", "One\nTwo", 10]
    assert [one.id for one in alice.api().tasks.plan(PLAN)] == [one["id"] for one in added]


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("- key: b\n  title: B\n  after: [c]", "Line 4 .* no task 'c'"),
        (
            "- {key: b, title: B, after: c}\n- {key: c, title: C, after: b}",
            "Line 2 .* 'b' after 'c' after 'b'",
        ),
        ("- {key: a, title: B}", "Line 2 .* twice"),
        ("- title: B\n  title: C", "Line 3 .* twice"),
        ("- title: B\n  reviewer: bob", "Line 3 .* `review`"),
        ("- title: B\n  priority: high", "Line 3 .* whole number"),
        ("- title: B\n  files: *.py", "Line 3 .* quotes"),
        ("- title: B\n  files: [../x]", "Line 3 .* outside"),
        ("- key: b", "Line 2 .* title"),
        ("- Just words", "Line 2 .* fields"),
        ("- {title: B, to: bob, review: bob}", "Line 2 .* own work"),
        ("- " + "[" * 3000, "not valid YAML"),
    ],
    ids=range(12),
)
def test_a_mistake_is_named_and_nothing_is_added(alice, rest, words):
    tasks = alice.api().tasks
    with pytest.raises(InvalidValueError, match=words):
        tasks.plan(f"- {{key: a, title: A}}\n{rest}")
    assert tasks.list() == []
