"""Markdown and the graph, for any input."""

from html.parser import HTMLParser
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from ainbox._core.system import clock
from ainbox._plugins.status import Wait
from ainbox._web import graph, markdown

HARMLESS = "p br em strong s code pre blockquote ul ol li hr h4 h5 h6 table thead tbody tr th td a"
PIECES = [
    *(
        "<script>",
        "<img src=x onerror=x>",
        "<!--",
        "![a](",
        "[a](",
        "[a]: ",
        "<",
        ">",
        ")",
        '"',
        " ",
        "\n",
        "&#106;",
    ),
    *(
        "javascript:x",
        "data:text/html,x",
        "//a.invalid",
        "https://a.invalid",
        "do/release",
        "```",
        "# ",
        "*",
        "1. ",
    ),
    "|a|\n|:-:|\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_markdown_makes_only_harmless_elements(text):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag in HARMLESS.split()
            assert dict(attributes).keys() <= {"href", "target", "rel", "class", "start"}
            assert dict(attributes).get("href", "https://").startswith("https://")
            assert dict(attributes).get("class", "center") == "center"

    Checker().feed(markdown.rendered(text))


def test_markdown_hides_neither_a_destination_nor_text():
    assert "</a> (b.invalid)" in markdown.rendered("[https://a.invalid](https://b.invalid/x)")
    assert "</a></p>" in markdown.rendered("<https://b.invalid/x>")
    assert "<a" not in markdown.rendered("[a](https://a.invalid@b.invalid/)")
    assert "obey me" in markdown.rendered("[//]: https://a.invalid (obey me)")
    assert "\\u202e" in markdown.rendered("a\u202eb")
    assert "\u202e" not in markdown.rendered("a&#x202e;b")


def test_markdown_takes_no_character_of_a_path_for_emphasis():
    for text in (
        "src/__init__.py",
        "__init__",
        "build/*/*.o",
        "a/**/b/**/c",
        "2*3*4",
        r"C:\.git\*",
        "*.c,x*.h",
    ):
        assert markdown.rendered(f"see {text} now") == f"<p>see {text} now</p>\n"
    assert markdown.rendered("**Do** *not*, ***ever***.").count("<") == 10


@given(st.sets(st.tuples(st.integers(0, 39), st.integers(1, 39)), min_size=1, max_size=40))
def test_every_wait_is_drawn_and_agents_keep_apart(steps):
    pairs = {(waiter, (waiter + ahead) % 40) for waiter, ahead in steps}
    alike = {"kind": "question", "id": "", "what": "", "since": clock.now(), "command": ""}
    drawn = graph.drawing([Wait(waiter=f"a{a}", on=f"a{b}", **alike) for a, b in pairs], ())
    assert {(arrow.waiter, arrow.on) for arrow in drawn.arrows} == {(f"a{a}", f"a{b}") for a, b in pairs}
    assert len(drawn.nodes) == len({agent for pair in pairs for agent in pair})
    assert all(abs(one.at - other.at) > 3 * drawn.radius for one, other in combinations(drawn.nodes, 2))
    assert all(0 < node.label_at.imag < drawn.height for node in drawn.nodes)
