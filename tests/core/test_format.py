"""The message format: what we write is YAML that 0.2 can read, and what anyone wrote, we read."""

import codecs
from datetime import datetime, timezone

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ainbox import Message
from ainbox._core.errors import Malformed
from ainbox._core.message import header
from ainbox._core.message.format import parse, render
from ainbox._core.system import clock, text

from support import letter

MOMENT = datetime(2026, 5, 2, 9, 14, tzinfo=timezone.utc)
TRICKY = [
    *"-?:,[]{}#&*!|>'\"%@`\\ \t~=",
    "null",
    "no",
    "007",
    "a",
    "é",
    "🙂",
    "\xa0",
    "\u200d",
    "\ufeff",
    "\x1b",
    "---",
]
one_line = st.one_of(
    st.lists(st.sampled_from(TRICKY), max_size=6).map("".join),
    st.text(st.characters(codec="utf-8", exclude_characters=text.LINE_BREAKS)),
)
bodies = st.one_of(
    st.lists(st.sampled_from(["---", "\n", "\r\n", "\r", " ", "id: x", "\ufeff", "\0"])).map("".join),
    st.text(),
)


def message(**changes):
    return Message(
        **{"id": "007", "to": "bob", "sender": "alice", "subject": "s", "sent_at": MOMENT, **changes}
    )


def header_lines(rendered):
    return rendered[4 : rendered.index("\n---\n")].split("\n")


@given(subject=one_line, thread=one_line.filter(bool), note=one_line, body=bodies)
def test_every_value_comes_back_here_and_in_pyyaml(subject, thread, note, body):
    body += "\n"
    sent = message(subject=subject, correlation_id=thread, fields={"X-Note": note}, body=body)
    rendered = render(sent)
    assert parse(text.decode(rendered.encode())) == sent
    loaded = yaml.load("\n".join(header_lines(rendered)), yaml.BaseLoader)
    assert (loaded["subject"], loaded["correlation_id"], loaded["X-Note"]) == (subject, thread, note)
    assert len(header_lines(rendered)) == len(loaded)


@given(one_line.filter(lambda value: value.isprintable() and value == value.strip() and value))
def test_quotes_appear_only_where_plain_style_would_change_the_value(subject):
    try:
        survives_plain = yaml.load(f"subject: {subject}\n", yaml.BaseLoader) == {"subject": subject}
    except (yaml.YAMLError, ValueError):
        survives_plain = False
    assert (f"subject: {subject}" in header_lines(render(message(subject=subject)))) == survives_plain


@given(
    st.lists(st.sampled_from([*TRICKY, "\n", "\n  ", "\r", "x: ", "to: ", "\n- ", "\\U", "\\ud800"])).map(
        "".join
    )
)
def test_any_header_is_either_refused_or_survives_a_move(noise):
    try:
        first = parse(letter(extra=f"k:{noise}\n"))
    except Malformed:
        return
    assert parse(render(first).encode().decode()) == first


@pytest.mark.parametrize(
    "subject",
    [
        "fix #12",
        "Re: plan",
        "[WIP] x",
        "007",
        "no",
        "null",
        '"A" and "B"',
        "'tis",
        "{a",
        "*x",
        "|",
        '"C:\\new"',
        "",
    ],
)
def test_an_unquoted_value_runs_to_the_end_of_the_line(subject):
    assert parse(letter(subject=subject)).subject == subject


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ('"a: b"', "a: b"),
        ("'it''s'", "it's"),
        ('"caf\\u00e9 \\"x\\" \\ud83d\\ude42"', 'café "x" 🙂'),
        (">\n  folded over\n  two lines", "folded over two lines"),
        ("wrapped by\n  an editor", "wrapped by an editor"),
        ("broken by\n0.2", "broken by 0.2"),
    ],
)
def test_yaml_spellings_of_a_value_are_decoded(typed, value):
    assert parse(letter(subject=typed)).subject == value


def test_null_is_absent_only_unquoted_in_an_optional_field():
    assert parse(letter(extra="correlation_id: null\n")).correlation_id is None
    assert parse(render(message(correlation_id="null"))).correlation_id == "null"


CLEAN = letter(subject="Grüße: 設計", extra="correlation_id: 007\n", body="One\n\nTwo\n")
SAVED = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "blank lines first": b"\n \n" + CLEAN.encode(),
    "key case": CLEAN.replace("subject:", "Subject:").replace("correlation_id", "Correlation-ID").encode(),
    "comments": CLEAN.replace("to:", "# to: nobody\n\nto:").encode(),
    "spaces": CLEAN.replace("---\n", "--- \n").replace("to: bob", "to :\tbob  ").encode(),
    "stray indent": CLEAN.replace("from:", "  from:").encode(),
    "no blank line": CLEAN.replace("---\n\n", "---\n").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "offset": CLEAN.replace("09:14:00Z", "11:14:00.25+02:00").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(how):
    assert parse(text.decode(SAVED[how])) == parse(CLEAN)


def test_blocks_in_unknown_fields_survive_and_never_pass_for_our_fields():
    extra = "notes: |\n  to: eve\n\n  ---\nmeta:\n  to: eve\n  list: [1, 2]\ntags:\n- a\n- b\n"
    moved = render(parse(letter(extra=extra)))
    loaded = yaml.load("\n".join(header_lines(moved)), yaml.BaseLoader)
    assert parse(moved).to == "bob"
    assert loaded["notes"] == "to: eve\n\n---\n"
    assert (loaded["meta"], loaded["tags"]) == ({"to": "eve", "list": ["1", "2"]}, ["a", "b"])


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-05-02T09:14Z",
        "2026-05-02 09:14:00",
        "2026-05-02t09:14:00,999z",
        "20260502T091400Z",
        "2026-05-02T04:44:00-0430",
        "2026-05-02T10:14+01",
        "2026-W18-6T09:14:00Z",
        "2026-122T09:14:00 UTC",
        "2026-05-02T09:13:60Z",
        "2026-05-01T24:00:00-09:14",
    ],
)
def test_any_iso_8601_spelling_is_understood(spelling):
    assert clock.parse_time(spelling) == MOMENT


BOMB = "bomb:\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "does not start with"),
        ("---\nid: a\n", "no closing"),
        (letter().replace("to: bob\n", ""), "has no to"),
        (letter(id="../../x"), "the id"),
        (letter(extra="to: eve\n"), "twice"),
        (letter(sent_at="2026-02-30T00:00:00Z"), "ISO 8601"),
        (letter(extra="expires_at: 0001-01-01T00:00:00+05:00\n"), "ISO 8601"),
        (letter(subject="|\n  two\n  lines"), "single line"),
        (letter(extra="deep:\n  " + "[" * 5000 + "]" * 5000 + "\n"), "nested"),
        (letter(extra=BOMB), "expands"),
        (letter(subject="x" * (header.MAX_HEADER + 200)), "64 KiB"),
        (letter(subject="\x01" * 20_000), "64 KiB"),
    ],
    ids=lambda value: value[-20:],
)
def test_damage_is_refused_with_its_cause(content, cause):
    with pytest.raises(Malformed, match=cause):
        parse(content)
