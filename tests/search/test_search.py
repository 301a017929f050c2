"""Finding mail: what matches, in which order, and an index that mends itself."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given, settings, strategies

from ainbox._search.api import search
from ainbox._search.index import SMALL_SOURCE

from support import at_terminal, drop, eventually, finish, read_only


def archive(one, **bodies):
    return [drop(one.box / "archive", id=name, to=one.name, body=body) for name, body in bodies.items()]


def found(one, *arguments, **options):
    return [hit["id"] for hit in one.json("search", *arguments, **options)]


def index_of(one):
    (path,) = (one.box / "cache").glob("search-*.sqlite")
    return path


def crowd(one, count=SMALL_SOURCE + 1):
    return archive(one, **{f"m{number}": f"filler {number}" for number in range(count)})


def settle(one):
    """Search until the index trusts every timestamp, and so has only them to go by."""

    def is_settled():
        search(one.api(), "filler", refresh=True)
        with closing(sqlite3.connect(index_of(one))) as index:
            return not index.execute(
                "SELECT 1 FROM documents WHERE version ISNULL "
                "UNION SELECT 1 FROM sources WHERE stamp ISNULL AND key != 'draft'"
            ).fetchall()

    eventually(is_settled)


def test_every_folder_is_searched_and_nothing_is_marked_read(alice, bob):
    read = bob.send("alice", body="a needle, read")
    alice.run("read")
    unread = bob.send("alice", body="a needle, still in the exchange")
    sent = alice.send("bob", "Needle", body="")
    (queued,) = alice.api().send("bob", "s", "needle")
    drop(alice.box / "draft" / "notes", "A needle with no header".encode("utf-16"), name="today.txt")
    drop(alice.box / "draft", "---\nto: bob\nsubject: Plan\n---\nneedle", name="plan.md")
    drop(alice.box / "draft", b"needle \xff", name="picture.png")
    drop(alice.box / "inbox", id="carols", to="carol", body="needle")
    drop(alice.box / "inbox", id="lapsed", to="alice", body="needle", extra="expires_at: 2020-01-01\n")
    assert {hit["id"]: hit["folder"] for hit in alice.json("search", "needle")} == {
        read: "archive",
        unread: "inbox",
        sent: "sent",
        queued.id: "outbox",
        os.path.join("notes", "today.txt"): "draft",
        "plan.md": "draft",
    }
    assert [message["id"] for message in alice.json("list")] == [unread]
    assert found(alice, "needle", "--as", "carol", "--folder", "inbox") == ["carols"]


def test_the_best_match_comes_first_with_the_words_in_their_setting(bob):
    padding = "other words " * 40
    archive(
        bob, passing=f"{padding}the Café\nis open {padding}", often="cafe cafe and other words", none="tea"
    )
    drop(bob.box / "archive", id="subject", subject="Cafe", body="and other words")
    hits = bob.json("search", "cafe")
    assert [hit["id"] for hit in hits] == ["subject", "often", "passing"]
    assert hits[2]["snippet"][0] + hits[2]["snippet"][-1] == "……"
    assert "the Café is open" in hits[2]["snippet"]
    assert found(bob, "cafe", "--limit", 1) == ["subject"]
    assert (
        bob.run("search", "tea").out == "none  2026-05-02T09:14:00Z  archive  alice -> bob: Hello\n    tea\n"
    )
    assert bob.run("search", "coffee") == (0, "No matches for 'coffee'\n", "")


BODIES = {
    "cpp": "Port it to C++17.",
    "c": "Plain C will do, NOT more.",
    "sharp": "Or C#?",
    "dash": "See foo-bar at a.py:12, with --force",
    "apart": "bar, then foo. a.py:13",
    "japanese": "明日の会議は東京で",
    "other": "議会",
    "accents": "Re\u0301sume\u0301 der Straße, ПРИВЕТ",
    "emoji": "Shipped🚀",
}


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("C++", "cpp"),
        ("c#", "sharp"),
        ("foo-bar", "dash"),
        ("foo bar", "apart dash"),
        ('"then foo"', "apart"),
        ("“foo then”", ""),
        ("a.py:12", "dash"),
        ("--force", "dash"),
        ("-then", "apart"),
        ('"', ""),
        ('"plain', "c"),
        ("NOT", "c"),
        ("plain OR port", ""),
        ("body:plain", ""),
        ("ship*", "emoji"),
        ("ship", ""),
        ("(plain) ->", "c"),
        ("会議", "japanese"),
        ("resume strasse привет", "accents"),
        ("résumé", "accents"),
        ("ＰＬＡＩＮ", "c"),
        ("🚀", "emoji"),
        ("'; DROP TABLE documents; --", ""),
    ],
)
def test_whatever_is_typed_is_a_query(bob, query, wanted):
    archive(bob, **BODIES)
    assert sorted(found(bob, query)) == wanted.split()


def test_any_text_finds_the_message_that_holds_it(bob):
    mailbox = bob.api()

    @settings(max_examples=100)
    @given(strategies.text(strategies.characters(codec="utf-8") | strategies.sampled_from('"*^:()+#- a')))
    def check(text):
        drop(bob.box / "draft", f"anchor {text}", name="note")
        assert [hit.document.id for hit in search(mailbox, f"anchor {text}", refresh=True)] == ["note"]

    check()


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        (("--from", "alice"), "may june"),
        (("--to", "carol"), "mine"),
        (("--since", "2020-06-01"), "june mine"),
        (("--since", "1h"), "mine"),
        (("--until", "2020-05-02"), "may"),
        (("--until", "2020-05-02T09:00Z"), ""),
        (("--folder", "inbox", "--folder", "sent"), "june mine"),
        (("--correlation-id", "t"), "june"),
    ],
)
def test_filters_work_with_words_and_without(bob, filters, wanted):
    drop(bob.box / "archive", id="may", subject="may", sent_at="2020-05-02T09:14:00Z")
    drop(
        bob.box / "inbox",
        id="june",
        subject="june",
        sent_at="2020-06-02T09:14:00Z",
        extra="correlation_id: t\n",
    )
    bob.api().send("carol", "mine", "Hi.", now=True)
    assert [hit["subject"] for hit in bob.json("search", *filters)] == wanted.split()[::-1]
    assert {hit["subject"] for hit in bob.json("search", "hi", *filters)} == set(wanted.split())


@pytest.mark.parametrize("bad", [("--since", "soon"), ("--limit", "-1"), ("--from", "")])
def test_a_bad_filter_is_refused(bob, bad):
    bob.fails(3, "search", "x", *bad)


def test_control_characters_are_spelled_out(bob):
    archive(bob, evil="needle \x1b[2J")
    assert "needle \\x1b[2J" in bob.run("search", "needle").out


def test_the_index_follows_edits_moves_and_deletions(bob):
    edited, deleted = archive(bob, edited="apple", deleted="apple")
    drop(bob.box / "inbox", id="moved", body="apple")
    settle(bob)
    edited.write_text(edited.read_text().replace("apple", "melon"))
    deleted.unlink()
    bob.run("read")
    assert found(bob, "melon") == ["edited"]
    assert [(hit["id"], hit["folder"]) for hit in bob.json("search", "apple")] == [("moved", "archive")]


def test_in_a_large_folder_no_stale_hit_is_shown_and_an_edit_is_found_in_time(bob):
    paths = crowd(bob)
    settle(bob)
    for path, word in zip(paths, ("apple", "melon", "lemon"), strict=False):
        path.write_text(path.read_text().replace("filler", word))
    assert found(bob, "filler 0") == []
    assert found(bob, "apple") == ["m0"]
    settle(bob)
    paths[4].write_text(paths[4].read_text().replace("filler", "olive"))
    assert found(bob, "olive") == ["m4"]
    paths[5].write_text(paths[5].read_text().replace("filler", "melon"))
    assert sorted(found(bob, "melon", "--refresh")) == ["m1", "m5"]
    settle(bob)
    paths[3].write_text(paths[3].read_text().replace("filler", "lemon"))
    with closing(sqlite3.connect(index_of(bob))) as index, index:
        index.execute("UPDATE sources SET checked_at = ?", [time.time() - 601])
    assert sorted(found(bob, "lemon")) == ["m2", "m3"]
    archive(bob, new="peach")
    assert found(bob, "peach") == ["new"]


def test_in_a_large_folder_a_file_that_an_editor_replaced_is_found_at_once(bob):
    path, *_ = crowd(bob)
    settle(bob)
    drop(path.parent, path.read_text().replace("filler", "filler 7"), name=".swap").replace(path)
    assert sorted(found(bob, "7")) == ["m0", "m7"]


def _overwrite(path, start, data):
    with open(path, "r+b") as stream:
        stream.seek(start)
        stream.write(data)


def _execute(path, statement):
    with closing(sqlite3.connect(path)) as index, index:
        index.execute(statement)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_text("not a database"),
        lambda path: os.truncate(path, 5000),
        lambda path: _overwrite(path, 8192, b"\xff" * 30_000),
        lambda path: _execute(path, "DROP TABLE words"),
        lambda path: _execute(path, "PRAGMA user_version = 99"),
        lambda path: _execute(path, "UPDATE sources SET checked_at = 'x'"),
        lambda path: _execute(path, "UPDATE documents SET name = '../sent/' || name"),
        lambda path: path.unlink() or path.mkdir(),
    ],
)
def test_a_damaged_index_mends_itself(bob, damage):
    crowd(bob, 20)
    settle(bob)
    damage(index_of(bob))
    result = bob.run("search", "filler 7", "--format", "json")
    assert ([hit["id"] for hit in result.json()], result.err) == (["m7"], "")


def test_the_words_of_deleted_mail_leave_the_index_once_most_is_gone(bob):
    archive(bob, secret="xylophone")
    settle(bob)
    assert b"xylophone" in index_of(bob).read_bytes()
    bob.run("prune", "--yes", "--older-than", "2030-01-01")
    assert found(bob, "xylophone") == found(bob, "xylophone") == []
    assert b"xylophone" not in index_of(bob).read_bytes()


def test_first_searches_at_once_all_answer(bob):
    crowd(bob, 200)
    for process in [bob.start("search", "filler 7", "--format=json") for _ in range(4)]:
        assert [hit["id"] for hit in finish(process).json()] == ["m7"]


def test_a_folder_without_a_mailbox_stays_so(bob):
    assert found(bob, "x") == []
    assert not bob.box.exists()


@pytest.mark.linux
def test_a_workspace_that_cannot_be_written_is_still_searched(bob):
    archive(bob, kept="needle")
    with read_only(bob.folder) as options:
        assert found(bob, "needle", **options) == ["kept"]


@pytest.mark.posix
def test_the_first_indexing_shows_progress_and_later_searches_none(bob):
    crowd(bob, 600)
    assert "Indexing archive" in at_terminal(bob, "search", "x")
    settle(bob)
    assert at_terminal(bob, "search", "x") == ""
