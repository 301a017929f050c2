"""Agents' markdown as HTML that can run nothing, load nothing, and hide no destination."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from ainbox._core.system.text import clip, inert_lines

LONGEST = 50_000
_LINK = re.compile(r"https?://([^/\\?#@\s]+)(?:[/?#].*)?", re.IGNORECASE)
_PREVIEW_LENGTH = 200
_EMPHASIS = ("em", "strong", "s")
_JOINS = re.compile(r"[\w/\\.]", re.ASCII)
_GOES_ON = re.compile(r"[/\\]|\.?\w", re.ASCII)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Only http and https addresses become links."""
        return bool(_LINK.fullmatch(url))


# A reference's definition would vanish from the page, while an agent still reads it.
_PARSER = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_PARSER.disable("reference")
# So would the backslash of `C:\.git`, and most of `&amp;`.
_PARSER.disable(["escape", "entity"])


def rendered(text: str) -> Markup:
    return _rendered(text[:LONGEST])


def preview(text: str) -> str:
    """The first words, on one line. What looks like markup stays, since it may be part of a path."""
    return clip(" ".join(text.split(None, _PREVIEW_LENGTH)[:_PREVIEW_LENGTH]), _PREVIEW_LENGTH)


@lru_cache(512)
def _rendered(text: str) -> Markup:
    tokens = _PARSER.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # Below the page's own.
            token.tag = f"h{min(6, int(token.tag[1]) + 3)}"
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.type == "fence":
            token.info = ""
        if token.children:
            _keep_marks_in_paths(token.children)
            token.children = list(_with_safe_links(token.children))
    return Markup(inert_lines(_PARSER.renderer.render(tokens, _PARSER.options, {})))


def _keep_marks_in_paths(tokens: list[Token]) -> None:
    """Only stars and tildes around whole words are emphasis. Those of `*/*.o` and `__init__.py` are text."""
    opened: list[int] = []
    for end, token in enumerate(tokens):
        if token.tag in _EMPHASIS and token.nesting > 0:
            opened.append(end)
        elif token.tag in _EMPHASIS and opened:
            start = opened.pop()
            before = tokens[start - 1].content if start else ""
            after = tokens[end + 1].content if end + 1 < len(tokens) else ""
            inside = tokens[start + 1].content
            if (
                "_" in token.markup
                or _JOINS.match(before[-1:])
                or _GOES_ON.match(after)
                or inside[:1] in ("/", ".")
            ):
                tokens[start] = tokens[end] = _text(token.markup)


def _with_safe_links(tokens: Iterable[Token]) -> Iterable[Token]:
    host, words = "", ""
    for token in tokens:
        if token.type == "image":
            yield _text(f"![{token.content}]({token.attrs['src']})")
            continue
        if token.type == "link_open":
            address = str(token.attrs["href"])
            match = _LINK.fullmatch(address)
            host, words = match[1] if match else "", ""
            token.attrs = {"href": address, "target": "_blank", "rel": "noopener noreferrer"}
            if not match:  # An empty or refused address can still come as a link.
                token.attrs = {}
        words += token.content
        yield token
        if token.type == "link_close" and host and not ((said := _LINK.fullmatch(words)) and said[1] == host):
            yield _text(f" ({host})")


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)
