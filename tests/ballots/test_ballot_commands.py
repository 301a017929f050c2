"""The commands of the three kinds of ballot."""

import contextlib
import json
import os

import pytest

from ainbox import InvalidValueError, UsageError
from ainbox._ballots import api

from support import finish, read_only
from support.ballots import (
    create,
    decided,
    folder_of,
    move_deadline,
    outcomes,
    read,
    record_path,
    shared,
    show,
)

POLL = ("create-poll", "--question", "Which?")
MOTION = ("create-motion", "--title", "Ship", "--participant", "alice,bob")
KINDS = [("poll", "tabs"), ("election", "bob"), ("motion", "yes")]


@pytest.mark.parametrize(
    ("kind", "terms", "flag", "choice"),
    [
        ("poll", ("--question", "Topic", "--option", "a,b"), "--option", "b"),
        ("election", ("--role", "Topic", "--candidate", "alice,carol"), "--candidate", "alice"),
        ("motion", ("--title", "Topic"), "--vote", "yes"),
    ],
)
def test_a_ballot_from_invitation_to_outcome(alice, bob, agent, kind, terms, flag, choice):
    label, carol = kind.capitalize(), agent("carol")
    created = alice.run(f"create-{kind}", *terms, "--participant", "bob,carol", "--description", "Why").out
    first, *_, last = created.splitlines()
    ballot = first.removeprefix(f"{label} created: ")
    assert last == "Participants notified: 2"

    invitation = bob.api().read(correlation_id=f"{kind}:{ballot}")
    assert (invitation.sender, invitation.subject) == ("alice", f"{label} open: Topic")
    assert f"mailbox vote-{kind} --id {ballot} {flag} " in invitation.body
    assert bob.run(f"vote-{kind}", "--id", ballot, flag, choice).out.startswith(f"Vote recorded: {choice}\n")

    shown = alice.json(f"show-{kind}", "--id", invitation.correlation_id)
    assert shown[kind].items() >= {"id": ballot, "created_by": "alice", "description": "Why"}.items()
    tally = shown["votes"]
    assert (tally[f"{kind}_id"], tally["status"], tally["total_votes"]) == (ballot, "open", 1)
    assert (tally["voters"], tally["remaining_voters"]) == (["bob"], ["carol"])
    assert (tally["votes"].pop(choice), list(tally["votes"].values())) == (1, [0])

    alice.run(f"close-{kind}", "--id", ballot)
    status = "cancelled" if kind == "motion" else "closed"
    assert [entry["status"] for entry in bob.json(f"list-{kind}s")] == [status]
    assert [outcomes(one) for one in (alice, bob, carol)] == 3 * [[f"{label} {status}: Topic"]]
    assert carol.subjects() == [f"{label} open: Topic", f"{label} {status}: Topic"]


def test_a_motion_has_defaults(alice):
    made = alice.json(*MOTION, "--scope", "")
    defaults = {"scope": "cluster", "quorum": 2, "required_yes": 2, "blocking": True, "notifications_sent": 2}
    assert made.items() >= defaults.items()
    assert (
        alice.json(*MOTION, "--quorum", 1, "--advisory").items()
        >= {"required_yes": 1, "blocking": False}.items()
    )


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (["a, b,"], ["a", "b"]),
        (['["a, b", "c"]'], ["a, b", "c"]),
        (["yes, now", "[later]"], ["yes, now", "[later]"]),
        (["[WIP] a,b"], ["[WIP] a", "b"]),
    ],
)
def test_a_list_is_repeated_or_json_or_comma_separated(alice, given, options):
    assert alice.json(*POLL, *(f"--option={value}" for value in given))["options"] == options


def test_a_group_stands_for_its_members(alice):
    alice.run("group", "add", "reviewers", "bob", "carol")
    made = alice.json(*MOTION, "--participant", "@reviewers")
    assert (made["participants"], made["quorum"]) == (["alice", "bob", "carol"], 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (POLL, "no options"),
        ((*POLL, "--option", "a,a"), "duplicate"),
        ((*POLL, "--option", "é", "--option", "e\u0301"), "duplicate"),
        ((*POLL, "--option", '["a", 1]'), "JSON array"),
        ((*POLL, "--option", '["a", "b"'), "JSON array"),
        ((*POLL, "--option", '["\\ud800"]'), "UTF-8"),
        ((*POLL, "--option", "a", "--participant", ""), "empty"),
        (("create-poll", "--question", "a\nb", "--option", "a"), "line"),
        (("create-election", "--role", " ", "--candidate", "a"), "empty"),
        (("create-motion", "--title", "Ship"), "no participants"),
        ((*MOTION, "--participant", "bob"), "duplicate"),
        ((*MOTION, "--quorum", 0), "1 to 2"),
        ((*MOTION, "--required-yes", 3), "1 to 2"),
        ((*MOTION, "--deadline", "soon"), "time or duration"),
        ((*MOTION, "--deadline", "2020-01-01"), "has passed"),
        ((*MOTION, "--ref", ""), "empty"),
        ((*MOTION, "--ref", "HEAD"), "no commit HEAD"),
    ],
)
def test_a_bad_ballot_is_refused_and_nothing_is_stored(alice, arguments, cause):
    assert cause in alice.fails(3, *arguments)
    assert (api.list_ballots(alice.api()), alice.api().list()) == ([], [])


def test_bad_votes_are_refused(alice, agent):
    poll, election, motion = (create(alice, kind) for kind, _ in KINDS)
    assert "not a participant" in agent("eve").fails(3, "vote-poll", "--id", poll, "--option", "tabs")
    assert "'tabs', 'spaces'" in alice.fails(3, "vote-poll", "--id", poll, "--option", "both")
    assert "themselves" in alice.fails(3, "vote-election", "--id", election, "--candidate", "alice")
    assert "'yes', 'no'" in alice.fails(3, "vote-motion", "--id", motion, "--vote", "maybe")
    assert "show-motion" in alice.fails(3, "vote-poll", "--id", motion, "--option", "tabs")
    assert [entry["votes"]["total_votes"] for entry in api.list_ballots(alice.api())] == [0, 0, 0]


@pytest.mark.parametrize("unknown", ["00000000-0000", "../motions"])
def test_an_unknown_id(alice, unknown):
    alice.fails(1, "show-motion", "--id", unknown)
    for command in (("vote-motion", "--vote", "yes"), ("close-poll",), ("wait-election",)):
        assert "not found" in alice.fails(3, *command, "--id", unknown)


def test_the_api_refuses_terms_of_another_kind(alice):
    with pytest.raises(UsageError):
        create(alice, "poll", quorum=1)
    with pytest.raises(InvalidValueError):
        api.close(alice.api(), "poll", create(alice, "poll"), status="accepted")
    with pytest.raises(InvalidValueError):
        api.list_ballots(alice.api(), "raffle")


def test_a_second_vote_replaces_the_first_and_results_name_the_winner_or_the_tie(alice, bob):
    poll = create(alice, "poll", participants=[])
    assert "No votes" in alice.run("show-poll", "--id", poll).out
    api.vote(alice.api(), "poll", poll, "tabs")
    tally = api.vote(bob.api(), "poll", poll, "spaces")["votes"]
    assert (tally["winner"], tally["tied"]) == (None, ["tabs", "spaces"])
    assert "Tie so far: tabs, spaces" in alice.run("show-poll", "--id", poll).out
    tally = api.vote(bob.api(), "poll", poll, "tabs")["votes"]
    assert (tally["votes"], tally["winner"], tally["tied"]) == ({"tabs": 2, "spaces": 0}, "tabs", [])
    assert "Winner: tabs" in alice.run("close-poll", "--id", poll).out
    assert "Winner: tabs" in bob.api().read().body


def test_lists_are_newest_first_and_filtered(alice, bob):
    made = [create(alice, "poll", ["alice"]), create(bob, "poll", ["bob"]), create(alice, "poll", [])]
    api.close(alice.api(), "poll", made[0])

    def listed(*filters):
        return [made.index(entry["id"]) for entry in alice.json("list-polls", *filters)]

    assert listed() == listed("--status", "all") == [2, 1, 0]
    assert (listed("--status", "open"), listed("--status", "closed")) == ([2, 1], [0])
    assert (listed("--participant", "bob"), listed("--created-by", "bob")) == ([2, 1], [1])
    assert (alice.json("list-motions"), alice.run("list-motions").out) == ([], "No motions found\n")


def test_a_rejected_motion_cannot_be_closed_as_accepted(alice):
    motion = decided(alice, "no")
    before = record_path("motion", motion).read_bytes()
    assert "final" in alice.fails(3, "close-motion", "--id", motion, "--status", "accepted")
    alice.fails(3, "close-motion", "--id", motion)
    alice.fails(3, "vote-motion", "--id", motion, "--vote", "yes")
    assert not alice.json("close-motion", "--id", motion, "--status", "rejected")["votes"]["outcome"][
        "forced"
    ]
    alice.run("gate", "--scope", "deploy", status=4)
    assert record_path("motion", motion).read_bytes() == before


def test_a_forced_close_says_who_when_and_why_and_can_be_repeated(alice, bob):
    motion = create(alice, "motion")
    close = ("close-motion", "--id", motion, "--status", "accepted", "--reason")
    first = bob.json(*close, "Outage")
    assert alice.json(*close, "Other") == first
    outcome = first["votes"]["outcome"]
    assert outcome.items() >= {"forced": True, "closed_by": "bob", "reason": "Outage"}.items()
    for command in (
        ("show-motion", "--id", motion),
        ("wait-motion", "--id", motion),
        ("gate", "--scope=deploy"),
    ):
        assert f"forced by bob at {outcome['at']}: Outage" in alice.run(*command).out
    assert outcomes(alice) == ["Motion accepted: Ship"]


@pytest.mark.parametrize(("kind", "choice"), KINDS)
def test_a_deadline_ends_a_ballot(alice, bob, kind, choice):
    ballot = create(alice, kind, deadline="1h")
    assert api.vote(alice.api(), kind, ballot, choice)["votes"]["status"] == "open"
    deadline = move_deadline(kind, ballot, -1)
    with pytest.raises(InvalidValueError, match="not open"):
        api.vote(alice.api(), kind, ballot, choice)
    tally = show(bob, kind, ballot)
    assert (tally["status"], tally["total_votes"]) == ("rejected" if kind == "motion" else "closed", 1)
    assert tally["outcome"].items() >= {"cause": "deadline", "at": deadline, "forced": False}.items()
    assert len(outcomes(bob)) == 1


def test_voters_with_unsafe_names_are_counted_and_overwrite_nothing(alice, agent, home):
    voters = [
        "definition",
        "Definition",
        "../x",
        "a\\b",
        "Ann",
        "ann",
        "nul",
        "%definition",
        ".x",
        "設計" * 60,
    ]
    poll = create(alice, "poll", participants=[])
    for choice in ("spaces", "tabs"):
        for name in voters:
            api.vote(agent(name, folder=alice.folder).api(), "poll", poll, choice)
    assert show(alice, "poll", poll)["votes"] == {"tabs": len(voters), "spaces": 0}
    folder = folder_of("poll", poll)
    assert os.listdir(folder.parent) == [poll]
    assert len({name.casefold() for name in os.listdir(folder)}) == len(voters) + 1
    votes = [read(path) for path in folder.iterdir() if path.name != "definition.json"]
    assert {vote["voter"]: vote["option"] for vote in votes} == dict.fromkeys(voters, "tabs")
    assert read(folder / "definition.json")["question"] == "Tabs or spaces?"
    assert (folder / "Ann.json").exists()


def test_stored_text_cannot_pass_for_output(alice):
    motion = create(alice, "motion", description="a\nResult: fine\x1b[2J")
    api.vote(alice.api(), "motion", motion, "YES", reason="b\nResult: fine\x1b[2J")
    shown = alice.run("show-motion", "--id", motion).out
    assert "\x1b" not in shown
    assert [line[:13] for line in shown.splitlines() if line.startswith("Result")] == ["Result: 1 yes"]


def test_unknown_keys_survive_a_vote(alice, bob):
    motion = create(alice, "motion")
    api.vote(alice.api(), "motion", motion, "yes")
    path = record_path("motion", motion)
    stored = read(path)
    for part in (stored["value"], stored["value"]["definition"], stored["value"]["votes"][0]):
        part["later"] = [1]
    path.write_text(json.dumps(stored))
    api.vote(bob.api(), "motion", motion, "yes")
    value = read(path)["value"]
    assert [part["later"] for part in (value, value["definition"], value["votes"][0])] == 3 * [[1]]


@pytest.mark.posix
def test_a_terminal_shows_bars_and_who_has_yet_to_vote(alice):
    import pty

    poll = create(alice, "poll")
    api.vote(alice.api(), "poll", poll, "tabs")
    ours, theirs = pty.openpty()
    process = alice.start("show-poll", "--id", poll, stdout=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while chunk := terminal.read(65536):
            shown += chunk
    assert finish(process).status == 0
    assert shown.decode().splitlines()[1:] == [
        f"  tabs    {12 * '█'}{12 * '░'} 1 (alice)",
        f"  spaces  {24 * '░'} 0",
        "Leading: tabs",
        "Yet to vote: bob",
    ]
    assert "█" not in alice.run("show-poll", "--id", poll).out


@pytest.mark.linux
def test_a_read_only_exchange_shows_ballots_and_takes_no_vote(alice):
    motion, overdue = create(alice, "motion"), create(alice, "poll", deadline="1h")
    move_deadline("poll", overdue, -1)
    with read_only(shared().parent) as bound:
        refusal = alice.fails(6, "vote-motion", "--id", motion, "--vote", "yes", **bound)
        assert ("MAILBOX_SHARED" in refusal, "MCP tool" in refusal) == (True, True), refusal
        alice.fails(6, *MOTION, **bound)
        shown = alice.run("show-poll", "--id", overdue, **bound)
        assert ("The deadline passed" in shown.out, shown.err) == (True, "")
        alice.run("gate", "--scope", "deploy", status=4, **bound)
    assert [entry["votes"]["total_votes"] for entry in api.list_ballots(alice.api(), "motion")] == [0]


@pytest.mark.linux
def test_invitations_that_could_not_be_queued_are_not_counted_and_go_out_later(alice, bob):
    with read_only(alice.folder) as bound:
        result = alice.run(*MOTION, "--format", "json", **bound)
    assert (result.json()["notifications_sent"], "delayed" in result.err) == (0, True)
    alice.run("list-motions")
    assert bob.subjects() == ["Motion open: Ship"]
