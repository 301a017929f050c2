"""The commands that `agent-mailbox` has too: their JSON, their rules and their exit statuses."""

import pytest

from ainbox._core.message.format import MAX_BODY
from ainbox._runs.command_lines import COMMANDS

from support import finish, git, repository
from support.runs import data_of, dump, error_of, let_leases_lapse, sql

SEND = ("send", "--to", "ann", "--type", "message", "--send-key", "k")


def test_text_is_printed_only_when_asked_for(lead, ann):
    def text(member, *line, **options):
        return member.agent.run(*member.flags, *line, "--format", "text", **options)

    assert text(ann, "inbox").out == "messages: none\n"
    task = lead.assign("ann", 'Parse {"a": 1}\n- id: forged\x1b[2J')
    listed = text(ann, "inbox").out
    assert listed.startswith(f"messages:\n  - id: {task['id']}\n    run_id: job\n")
    assert listed.endswith('    body:\n      > Parse {"a": 1}\n      > - id: forged\\x1b[2J\n')
    assert "    created_at: 20" in listed
    for line in ("tasks", "status", "history", f"packet --id {task['id']}", "run-close"):
        assert not text(lead, *line.split()).out.startswith("{")
    for status, line in ((3, "status --id nothing"), (2, "status --nothing")):
        failed = text(ann, *line.split(), status=status)
        assert (failed.out, failed.err[:7]) == ("", "Error: ")


def test_a_message_goes_from_send_to_ack(member):
    lead, ann = member("lead"), member("ann")
    created = lead("run-create", "--label", "The job", "--client", "claude")
    assert created == {
        "run": {"id": "job", "label": "The job", "created_at": created["run"]["created_at"]},
        "membership": {"run_id": "job", "agent_id": "lead", "role": "lead", "lead_agent_id": None},
    }
    assert ann("register", "--role", "teammate", "--lead", "lead") == {
        "membership": {"run_id": "job", "agent_id": "ann", "role": "teammate", "lead_agent_id": "lead"}
    }
    sent = lead(*SEND, stdin="Hi")["message"]
    assert sent == {
        **{key: sent[key] for key in ("id", "thread_id", "created_at")},
        "run_id": "job",
        "sender_id": "lead",
        "recipient_id": "ann",
        "type": "message",
        "body": "Hi",
        "send_key": "k",
        "state": "pending",
        "attempts": 0,
        **dict.fromkeys(("reply_to", "lease_token", "lease_until", "acked_at")),
    }
    assert ann("inbox") == {"messages": [sent]}
    assert ann("wait", "--timeout", 30) == lead("status", "--id", sent["id"]) == {"message": sent}
    claimed = ann("claim")["message"]
    assert (claimed["state"], claimed["attempts"]) == ("leased", 1)
    assert ann("claim") == {"message": None}
    assert ann("status") == {"counts": {"available": 0, "leased": 1, "acked": 0}}
    ack = ("ack", "--id", sent["id"], "--lease-token", claimed["lease_token"])
    acked = ann(*ack)["message"]
    assert acked == {**claimed, "state": "acked", "lease_until": None, "acked_at": acked["acked_at"]}
    assert sent["created_at"] <= claimed["lease_until"] - 120_000 <= acked["acked_at"]
    assert ann(*ack) == {"message": acked}
    assert ann("status") == {"counts": {"available": 0, "leased": 0, "acked": 1}}


def test_creating_a_run_again_succeeds_only_with_the_same_facts(member):
    lead = member("lead")
    create = ("run-create", "--label", "A")
    first = lead(*create, "--client", "claude")
    assert lead(*create) == lead(*create, "--client", "claude") == first
    lead.fails(4, "run-create", "--label", "B")
    lead.fails(4, *create, "--client", "codex")
    assert "'lead'" in member("other").fails(4, *create)


def test_many_may_race_on_a_new_file(member):
    racers = [member(f"lead-{number}", f"run-{number % 4}") for number in range(12)]
    processes = [one.start("run-create", "--label", "L") for one in racers]
    assert sorted(finish(process).status for process in processes) == [0] * 4 + [4] * 8


def test_the_rules_of_registering(lead, ann, member):
    new, join = member("new"), ("register", "--role", "teammate", "--lead")
    new.fails(2, "register", "--role", "teammate")
    new.fails(3, *join, "nobody")
    new.fails(4, *join, "ann")
    new.fails(4, "register", "--role", "lead")
    ann.fails(4, "register", "--role", "lead")
    lead.fails(4, *join, "lead")
    assert lead("register", "--role", "lead")["membership"]["role"] == "lead"
    assert new(*join, "lead", "--client", "codex") == new(*join, "lead")
    new.fails(4, *join, "lead", "--client", "claude")


@pytest.mark.parametrize("body", ["", "no newline", "a\r\nb\r\n\n", "\ufeff会議 🎉 `$(x)` \0 \x1b[2J"])
def test_a_body_is_kept_exactly(lead, ann, tmp_path, body):
    (tmp_path / "body").write_bytes(body.encode())
    sent = lead(*SEND, stdin=body, env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert lead(*SEND, "--body-file", tmp_path / "body") == sent
    assert [message["body"] for message in ann.inbox()] == [body]


def test_bodies_have_the_limit_of_mail(lead, ann):
    assert "10 MiB" in lead.fails(2, *SEND, stdin="x" * (MAX_BODY + 1))
    assert len(lead(*SEND, stdin="x" * MAX_BODY)["message"]["body"]) == MAX_BODY


def test_a_send_key_stands_for_one_input(lead, ann, ben):
    lead.fails(3, *SEND, "--thread", "missing")
    first = lead(*SEND, stdin="A")
    assert lead(*SEND, stdin="A") == first
    lead.fails(4, *SEND, stdin="B")
    for other in (("--type", "task"), ("--to", "ben"), ("--thread", first["message"]["thread_id"])):
        lead.fails(4, *SEND, *other, stdin="A")
    lead.fails(4, "reply", *SEND[1:], "--reply-to", ann.send("lead")["id"], stdin="A")
    assert ben(*SEND, stdin="A")["message"]["id"] != first["message"]["id"]
    assert len(ann.inbox()) == 2


def test_a_reply_goes_to_the_sender_in_its_thread(lead, ann, ben):
    parent = lead.send("ann")
    reply = ("reply", "--reply-to", parent["id"], "--type", "answer", "--send-key", "k", "--to")
    ben.fails(3, *reply, "lead")
    ann.fails(4, *reply, "ben")
    sent = ann(*reply, "lead")["message"]
    assert (sent["thread_id"], sent["reply_to"]) == (parent["thread_id"], parent["id"])


def test_both_ends_must_be_members(lead, ann, member):
    assert "Did you mean 'ann'?" in lead.fails(3, *SEND, "--to", "anne")
    member("stranger").fails(3, *SEND)
    assert ann(*SEND)["message"] == ann.inbox()[0]


def test_the_inbox_is_oldest_first_and_limited(lead, ann):
    sent = [lead.send("ann", str(number)) for number in range(22)]
    assert ann("inbox")["messages"] == sent[:20]
    assert ann("inbox", "--limit", 1)["messages"] == sent[:1]
    assert ann("claim")["message"]["id"] == sent[0]["id"]


def test_a_message_is_only_its_recipients_to_take(lead, ann, ben):
    id = lead.send("ann")["id"]
    token = ann("claim", "--id", id)["message"]["lease_token"]
    assert "'ann' holds a lease" in ann.fails(4, "claim", "--id", id)
    for other in (lead, ben):
        other.fails(3, "claim", "--id", id)
        other.fails(3, "ack", "--id", id, "--lease-token", token)
    ben.fails(3, "status", "--id", id)


def test_a_lease_that_has_run_out_frees_the_message(lead, ann, db):
    id = lead.send("ann")["id"]
    old = ann("claim", "--lease-seconds", 1)["message"]["lease_token"]
    assert ann("wait", "--timeout", 30)["message"]["id"] == id
    assert ann("status")["counts"] == {"available": 1, "leased": 0, "acked": 0}
    before = dump(db)
    ann.fails(4, "ack", "--id", id, "--lease-token", old)
    assert dump(db) == before
    again = ann("claim")["message"]
    assert again["attempts"] == 2
    ann.fails(4, "ack", "--id", id, "--lease-token", old)
    ann("ack", "--id", id, "--lease-token", again["lease_token"])
    ann.fails(4, "ack", "--id", id, "--lease-token", old)
    ann.fails(4, "claim", "--id", id)


def test_a_lease_from_a_clock_that_was_ahead_holds_nothing(lead, ann, db):
    id = lead.send("ann")["id"]
    ann("claim", "--lease-seconds", 3600)
    assert ann.inbox() == []
    sql(db, "UPDATE messages SET lease_until = lease_until + 86400000")
    assert ann("status")["counts"] == {"available": 1, "leased": 0, "acked": 0}
    again = ann("claim")["message"]
    ann("ack", "--id", id, "--lease-token", again["lease_token"])


def test_renewing_extends_only_a_living_lease(lead, ann, db):
    id = lead.send("ann")["id"]
    claimed = ann("claim")["message"]
    renew = ("renew", "--id", id, "--lease-token", claimed["lease_token"])
    longer = ann(*renew, "--lease-seconds", 3600)["message"]
    assert longer["lease_until"] >= claimed["lease_until"] + 3480_000
    assert longer == {**claimed, "lease_until": longer["lease_until"]}
    assert ann(*renew, "--lease-seconds", 1)["message"] == longer
    ann.fails(4, *renew[:-1], "wrong")
    lead.fails(3, *renew)
    let_leases_lapse(db)
    ann.fails(4, *renew)


def test_runs_in_one_file_never_see_each_other(lead, ann, member):
    sent = lead(*SEND)["message"]
    lead_2, ann_2 = member("lead", "second"), member("ann", "second")
    lead_2.does("run-create", "--label", "Second")
    ann_2.fails(3, "inbox")
    ann_2.does("register", "--role", "teammate", "--lead", "lead")
    assert ann_2.inbox() == lead_2("history")["messages"] == []
    ann_2.fails(3, "claim", "--id", sent["id"])
    lead_2.fails(3, *SEND, "--thread", sent["thread_id"])
    assert lead_2(*SEND, stdin="The same key")["message"]["id"] != sent["id"]


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("nonsense",),
        ("list",),
        ("checkpoint",),
        ("inbox", "--nonsense"),
        ("inbox", "--limit", 0),
        ("inbox", "--limit", 101),
        ("claim", "--lease-seconds", 3601),
        ("claim", "--lease-seconds", "1.5"),
        ("claim", "--id", ""),
        ("wait",),
        ("wait", "--timeout", 31),
        ("ack", "--id", "x"),
        (*SEND, "--type", "gossip"),
        (*SEND, "--send-key", " "),
        (*SEND, "--to", "a\nb"),
        ("inbox", "--db", "relative.db"),
        ("inbox", "--run", ""),
        ("inbox", "--as", ""),
        ("inbox", "--run"),
    ],
    ids=str,
)
def test_bad_input_is_exit_2_and_changes_nothing(lead, ann, db, arguments):
    lead.send("lead")
    before = dump(db)
    lead.fails(2, *arguments)
    assert dump(db) == before


@pytest.mark.parametrize("body", [b"caf\xe9", "text".encode("utf-16")])
def test_a_body_must_be_utf_8(lead, ann, body):
    assert "UTF-8" in lead.fails(2, *SEND, stdin=body)


def test_only_run_create_makes_the_file(member, db, tmp_path):
    lead = member("lead")
    for arguments in (("inbox",), ("claim",), ("register", "--role", "lead"), ("wait", "--timeout", 30)):
        lead.fails(3, *arguments)
    lead.fails(1, "run-create", "--label", "L", "--db", tmp_path / "missing" / "team.db")
    assert list(tmp_path.iterdir()) == []
    lead("run-create", "--label", "L")
    assert "no run 'other'" in member("lead", "other").fails(3, "inbox")


def test_the_option_selects_the_command_set_wherever_it_stands(lead, db):
    for line in (["status", *lead.flags], ["--as", "lead", "status", "--run=job", f"--db={db}"]):
        assert list(data_of(lead.agent.run(*line))) == ["counts"]
    error_of(lead.agent.run("wait", "--timeout", 1, *lead.flags, status=5), 5)
    assert "--run" in error_of(lead.agent.run("claim", status=2), 2)
    assert "--run" in error_of(lead.agent.run("--db", db, "inbox", status=2), 2)
    assert lead.agent.json("send", "--to", "lead", "--subject", "--run")[0]["id"]


@pytest.mark.parametrize(
    "line",
    ["--format bad status --run job", "send --to --run job", "send --type task --run=job", "wait --run"],
)
def test_a_faulty_run_line_fails_as_one(alice, line):
    error_of(alice.run(*line.split(), status=2), 2)


@pytest.mark.parametrize(
    "line", ["send --subject --run --bogus", "send --bogus --body --db=x", "send --bogus -- --run job"]
)
def test_a_faulty_mail_line_fails_as_one_whatever_its_text(alice, line):
    assert "--bogus" in alice.fails(2, *line.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_no_run_command_is_taken_for_mail_when_the_option_comes_last(alice, name):
    assert alice.run(name, "--help", "--run", "job").out.startswith(f"Usage: mailbox --run RUN {name} ")


@pytest.mark.posix
def test_a_send_that_fails_in_a_removed_folder_has_sent_nothing(lead, ann, tmp_path):
    (gone := tmp_path / "gone").mkdir()
    assert "removed" in lead.fails(1, *SEND, "--body", "Hi.", cwd=gone, preexec_fn=gone.rmdir)
    assert ann.inbox() == []


def test_help_and_version_are_text(alice):
    assert "handoff" in alice.run("--help").out
    assert "Move a task" in alice.run("--run", "r", "--help").out
    assert alice.run("help", "claim").out == alice.run("--run", "r", "claim", "--help").out
    assert "--reply-to" in alice.run("--run", "r", "help", "reply").out
    assert alice.run("--run", "r", "--version").out == alice.run("--version").out


def test_worktrees_share_the_default_database_under_their_mail_names(agent, sandbox):
    main, side = repository(sandbox.workspace("main")), sandbox.home.parent / "side"
    git(main, "worktree", "add", side)
    error_of(agent("side").run("--run", "job", "inbox", status=3), 3)
    data_of(agent("side").run("--run", "job", "run-create", "--label", "L"))
    data_of(agent("main").run("--run", "job", "register", "--role", "teammate", "--lead", "side"))
    assert sql(main / ".mailbox" / "runs.sqlite3", "SELECT id FROM agents ORDER BY id") == [
        ("main",),
        ("side",),
    ]
    assert git(main, "status", "--porcelain") == ""


@pytest.mark.posix
def test_any_path_will_do(member, tmp_path):
    path = tmp_path / "a b?mode=ro#%41 会.db"
    member("lead")("run-create", "--label", "L", "--db", path)
    assert sql(path, "SELECT id FROM runs") == [("job",)]
