"""Inputs to start from, and changes that keep their shape, which random bytes would mostly break."""

import json
from pathlib import Path

_CORPUS = Path(__file__).parent / "corpus"
_TEXTS = (
    *(
        "",
        " ",
        "null",
        "~",
        "-",
        "- ",
        "#",
        ": ",
        ",",
        "@",
        "@all",
        "'",
        '"',
        "\\",
        "\0",
        "\r",
        "\n",
        "\t",
        "\x85",
    ),
    *(
        "\u2028",
        "\ufeff",
        "\uffff",
        "\xa0",
        "e\u0301",
        "\U0001f600",
        "\ud800",
        "\udc80",
        "..",
        "/",
        "**",
        "{a,b}",
    ),
    *("---", "|", ">-", "&a ", "*a", "!!binary ", "[", "]", "{", "}", "? ", "%s", "\\ud800", "\\U00110000"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:60Z", "1e999", "99999999999999d", "0s", "x" * 300),
)
_VALUES = (None, True, False, 0, -1, 1.5, 2**63 - 1, 10**400, 1e308, [], {}, [[]], [""], {"": ""}, *_TEXTS)


def corpus(target):
    """A JSON string a line, whose characters are bytes, so that no editor or checkout changes them."""
    lines = (_CORPUS / f"{target}.jsonl").read_text("ascii").splitlines()
    return [json.loads(line).encode("latin-1") for line in lines]


def as_corpus_line(data):
    return json.dumps(data.decode("latin-1"))


def mutated(data, chance):
    lines = data.split(b"\n")
    place = chance.randrange(len(lines))
    try:
        lines[place] = json.dumps(_with_other_value(json.loads(lines[place]), chance)).encode()
    except (ValueError, RecursionError):
        changed = _with_other_text(lines[place].decode(errors="replace"), chance)
        lines[place] = changed.encode(errors="replace")
    return b"\n".join(lines)


def _with_other_value(value, chance):
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        # The deeper a value, the more there is to try in it.
        keys = list(value) if isinstance(value, dict) else range(len(value))
        (key,) = chance.choices(keys, [8 if isinstance(value[key], dict | list) else 1 for key in keys])
        value[key] = _with_other_value(value[key], chance)
        return value
    is_edited = isinstance(value, str) and chance.random() < 0.5
    return _with_other_text(value, chance) if is_edited else chance.choice(_VALUES)


def _with_other_text(text, chance):
    start = chance.randint(0, len(text))
    return text[:start] + chance.choice(_TEXTS) + text[chance.choice((start, start + 1, len(text))) :]
