"""Text as the index takes it, and what a person types as an FTS5 query. Both go through `indexable`."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

TOKENIZER = "unicode61 remove_diacritics 2"

# These scripts have no spaces, so each character is a word and a query is a phrase of them.
_UNSPACED = (
    r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af])"
)
_EMOJI = r"[\u2600-\u27bf\u2b50\U0001f000-\U0001faff]"
_LANGUAGE_SUFFIX = r"(?<=[a-zA-Z])(?:\+\+|#)(?![\w+#])|(?<=[cC])\+\+(?=\d)"
# A quote opens a phrase only at the start of a word, so that 5" or a lone quote is just punctuation.
_TERM = r"""["“„]([^"“”]*)["”“]\*?|\S+"""


class Term(NamedTuple):
    typed: str
    is_prefix: bool


def indexable(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("™", " ")).casefold().replace("\ufe0f", "")
        text = " ".join(re.split(_UNSPACED, text))
        text = re.sub(_EMOJI, lambda picture: f" u{ord(picture[0]):x} ", text)
    if "++" in text or "#" in text:
        text = re.sub(_LANGUAGE_SUFFIX, lambda suffix: " sharp " if suffix[0] == "#" else " plusplus ", text)
    return text.replace("\0", " ")


def terms(query: str) -> list[Term]:
    """Words and quoted phrases. Those of punctuation alone are left out, since the index holds none."""
    found = (Term(match[1] or match[0], match[0].endswith("*")) for match in re.finditer(_TERM, query))
    return [term for term in dict.fromkeys(found) if any(map(str.isalnum, indexable(term.typed)))]


def expression(wanted: list[Term]) -> str:
    """Every term is a quoted string, so nothing in it is an operator."""
    return " ".join(
        '"{}"{}'.format(indexable(term.typed).replace('"', " "), "*" * term.is_prefix) for term in wanted
    )
