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


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Only http and https addresses become links."""
        return bool(_LINK.fullmatch(url))


# A reference's definition would vanish from the page, while an agent still reads it.
_PARSER = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_PARSER.disable("reference")


def rendered(text: str) -> Markup:
    return _rendered(text[:LONGEST])


def preview(text: str) -> str:
    """The first words, without their markup."""
    return _preview(text[: 5 * _PREVIEW_LENGTH])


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
            token.children = list(_with_safe_links(token.children))
    return Markup(inert_lines(_PARSER.renderer.render(tokens, _PARSER.options, {})))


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


@lru_cache(512)
def _preview(text: str) -> str:
    blocks = (
        "".join(child.content or " " * child.type.endswith("break") for child in token.children or [token])
        for token in _PARSER.parse(text)
    )
    return clip(" ".join(" ".join(blocks).split()), _PREVIEW_LENGTH)
