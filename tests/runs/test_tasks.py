"""Tasks: giving, accepting, following and handing them over, and the end of a run."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from support import eventually, finish
from support.runs import data_of, dump, error_of, replying, sql

ASSIGN = ("assign", "--to", "ann", "--send-key", "k", "--ref", "docs/spec.md", "--allow", "src/")


def handoff(task, to="ben", key="h"):
    return ("handoff", "--task", task["id"], "--to", to, "--send-key", key)


def test_assign_registers_sends_and_returns_the_whole_packet(lead, member, db):
    data = lead(*ASSIGN, stdin="Write the parser.")
    task, packet = data["message"], data["packet"]
    assert packet == {
        **{key: packet[key] for key in ("mailbox_cli", "skill_path", "prompt")},
        "mailbox_db": str(db),
        "run_id": "job",
        "agent_id": "ann",
        "lead_id": "lead",
        **dict.fromkeys(("task_message_id", "original_task_message_id"), task["id"]),
        "thread_id": task["thread_id"],
        "task_refs": ["docs/spec.md"],
        "allowed_artifacts": ["src/"],
        "checkpoint": None,
    }
    assert all(
        os.path.isabs(packet[key]) and os.path.isfile(packet[key]) for key in ("mailbox_cli", "skill_path")
    )
    ann = member("ann")
    assert ann("packet", "--id", task["id"]) == lead("packet", "--id", task["id"]) == {"packet": packet}
    assert data_of(ann.agent.run(*ann.flags, "inbox", command=[packet["mailbox_cli"]])) == {
        "messages": [task]
    }
    ann("register", "--role", "teammate", "--lead", "lead", "--client", "codex")


def test_the_command_in_the_prompt_runs_as_it_stands(lead, alice):
    prompt = lead("assign", "--to", "it's $(me) {0}", "--send-key", "k", stdin="Do it.")["packet"]["prompt"]
    (line,) = [line for line in prompt.splitlines() if line.startswith("    ")]
    assert data_of(alice.run(command=shlex.split(line)))["message"]["body"] == "Do it."


def test_assign_is_the_leads_and_repeats_only_the_same_input(lead, ben, db):
    first = lead(*ASSIGN, stdin="A")
    assert lead(*ASSIGN, stdin="A") == first
    before = dump(db)
    lead.fails(4, *ASSIGN, stdin="B")
    lead.fails(4, *ASSIGN, "--allow", "more/", stdin="A")
    lead.fails(4, *ASSIGN, "--to", "new", stdin="A")
    lead.fails(2, *ASSIGN, stdin=" \n")
    assert "'lead'" in ben.fails(4, *ASSIGN, stdin="A")
    ben.fails(3, "packet", "--id", first["message"]["id"])
    assert dump(db) == before


def test_accept_is_one_repeatable_step(lead, ann):
    task = lead.assign("ann")
    first = ann("accept", "--id", task["id"])
    assert (first["message"]["state"], first["message"]["attempts"]) == ("acked", 1)
    assert (first["receipt"]["type"], first["receipt"]["reply_to"]) == ("message", task["id"])
    again = ann.agent.run(*ann.flags, "accept", "--id", task["id"])
    assert data_of(again) == first
    assert "first accepted" in again.err
    assert lead.inbox() == [first["receipt"]]
    assert lead("accept", "--id", first["receipt"]["id"])["receipt"] is None
    assert lead.inbox() == ann.inbox() == []


def test_accept_respects_a_lease(lead, ann):
    id = lead.assign("ann")["id"]
    token = ann("claim")["message"]["lease_token"]
    ann.fails(4, "accept", "--id", id)
    ann.fails(4, "accept", "--id", id, "--lease-token", "wrong")
    assert lead.inbox() == []
    assert ann("accept", "--id", id, "--lease-token", token)["message"]["state"] == "acked"


def test_of_two_who_take_one_task_one_wins_and_the_other_learns_who(lead, ann, ben):
    id = lead.assign("ann")["id"]
    winner, loser = map(finish, [one.start("accept", "--id", id) for one in (ann, ben)])
    assert data_of(winner)["message"]["state"] == "acked"
    assert "given to 'ann'" in error_of(loser, 3)


def test_of_two_sessions_under_one_name_one_wins_and_the_other_learns_who(lead, ann):
    accept = ("accept", "--id", lead.assign("ann")["id"])
    sessions = [{"CODEX_THREAD_ID": id} for id in ("session-a", "session-b")]
    results = list(map(finish, [ann.start(*accept, env=env) for env in sessions]))
    won = [result.status for result in results].index(0)
    refusal = error_of(results[1 - won], 4)
    assert sessions[won]["CODEX_THREAD_ID"] in refusal
    assert str(ann.agent.folder) in refusal
    assert ann(*accept, env=sessions[won]) == ann(*accept) == data_of(results[won])
    assert len(lead.inbox()) == 1


def test_the_state_follows_from_the_messages_alone(lead, ann):
    task = lead.send("ann", "# Parse it\n\nDetails.", type="task")
    assert lead.states() == [("ann", "assigned")]
    token = ann("claim")["message"]["lease_token"]
    ann("ack", "--id", task["id"], "--lease-token", token)
    assert lead.states() == [("ann", "accepted")]
    first, second = ann.reply(task, "question"), ann.reply(task, "question")
    lead.reply(first, "answer")
    lead.reply(second, "message", "Thinking.")
    (listed,) = lead("tasks")["tasks"]
    assert (listed["state"], listed["question_id"], listed["summary"]) == (
        "blocked",
        second["id"],
        "Parse it",
    )
    answer = lead.send("ann", "Yes.", "--thread", task["thread_id"], type="answer")
    assert lead.states() == [("ann", "accepted")]
    result = ann.reply(answer, "result")
    (listed,) = lead("tasks")["tasks"]
    assert (listed["state"], listed["result_id"], listed["quiet_seconds"]) == ("done", result["id"], None)
    assert lead("tasks", "--open") == {"tasks": []}


def test_tasks_in_one_thread_are_told_apart(lead, ann):
    first = lead.assign("ann")
    lead.send("ann", "And this.", "--thread", first["thread_id"], type="task")
    result = ann.reply(first, "result")
    rework = lead.reply(result, "task", "Once more.")
    assert [state for _, state in lead.states()] == ["done", "assigned", "assigned"]
    ann.reply(rework, "result")
    assert [state for _, state in lead.states()] == ["done", "assigned", "done"]


def test_a_lead_sees_who_went_quiet_and_a_waiting_teammate_has_not(lead, ann, ben, db):
    for one in (ann, ben):
        one.does("accept", "--id", lead.assign(one.name)["id"])
    sql(db, "UPDATE messages SET created_at = created_at - 86400000, acked_at = acked_at - 86400000")
    sql(db, "UPDATE ainbox_activity SET active_at = active_at - 86400000")
    ben.fails(5, "wait", "--timeout", 1)
    assert [task["quiet_seconds"] >= 86400 for task in lead("tasks")["tasks"]] == [True, False]


def test_a_handoff_moves_the_task_and_rewrites_nothing(lead, ann, member):
    task = lead(*ASSIGN, stdin="Write the parser.")["message"]
    ann("accept", "--id", task["id"])
    for notes in ("Lexer done.", "Grammar done."):
        saved = ann("checkpoint", "save", "--task", task["id"], stdin=notes)["checkpoint"]
    before = lead("history")["messages"]
    data = lead(*handoff(task), "--allow", "tests/", "--body", "Mind the tabs.")
    new, stop, packet = data["message"], data["stop_message"], data["packet"]
    assert lead("history")["messages"] == [*before, new, stop]
    assert (packet["agent_id"], packet["task_message_id"]) == ("ben", new["id"])
    assert packet["original_task_message_id"] == task["id"]
    assert packet["checkpoint"] == {"path": saved["path"], "version": 2}
    assert (packet["task_refs"], packet["allowed_artifacts"]) == (["docs/spec.md"], ["src/", "tests/"])
    assert all(part in new["body"] for part in (task["id"], saved["path"], "Mind the tabs.", task["body"]))
    assert ann.inbox() == [stop]
    assert lead.states() == [("ann", "reassigned"), ("ben", "assigned")]

    ben = member("ben")
    ben.fails(3, "claim", "--id", task["id"])
    assert ben("history", "--thread", task["thread_id"])["messages"][0]["body"] == task["body"]
    ben("accept", "--id", new["id"])
    assert ben("checkpoint", "save", "--task", new["id"], stdin="More.")["checkpoint"]["version"] == 3
    assert ben("packet", "--id", new["id"]) == {"packet": packet}
    ben.reply(new, "result")
    assert lead.states() == [("ann", "reassigned"), ("ben", "done")]


def test_the_old_owner_is_refused_by_every_route(lead, ann, db):
    task = lead.assign("ann")
    answer = lead.reply(ann.reply(task, "question"), "answer")
    moved = lead.hand_off(task, "ben")
    result = ("send", "--to", "lead", "--type", "result", "--send-key", "r")
    before = dump(db)
    for arguments in (
        *(replying(parent, "result") for parent in (task, answer, moved["stop_message"])),
        (*result, "--thread", task["thread_id"]),
        result,
        *(("checkpoint", "save", "--task", one["id"]) for one in (task, moved["message"])),
        ("accept", "--id", task["id"]),
    ):
        assert "'ben' owns it now" in ann.fails(4, *arguments, stdin="Done.")
    assert dump(db) == before
    ann.reply(task, "message", "One more hint.")
    ann.reply(lead.assign("ann", "Something else."), "result")


def test_a_handoff_is_the_leads_and_repeats_only_the_same_input(lead, ann, db):
    task, done = lead.assign("ann"), lead.assign("ann")
    ann.reply(done, "result")
    first = lead(*handoff(task))
    assert lead(*handoff(task)) == first
    before = dump(db)
    ann.fails(4, *handoff(task, "cat", "new"))
    lead.fails(4, *handoff(task, "cat"))
    lead.fails(4, *handoff(task), "--body", "A note.")
    assert "'ben' owns" in lead.fails(4, *handoff(task, "ben", "new"))
    lead.fails(4, *handoff(task, "ann", "new"))
    assert "finished" in lead.fails(4, *handoff(done, "cat", "new"))
    lead.fails(3, *handoff(first["stop_message"], "cat", "new"))
    assert dump(db) == before


def test_a_task_can_be_handed_on_again_by_its_original_id(lead, member):
    task = lead.assign("ann")
    second = lead.hand_off(task, "ben")["message"]
    assert lead.hand_off(task, "cat")["packet"]["original_task_message_id"] == task["id"]
    assert lead.states() == [("ann", "reassigned"), ("ben", "reassigned"), ("cat", "assigned")]
    assert "'cat' owns" in member("ben").fails(4, *replying(second, "result"))


def test_a_handoff_comes_before_five_older_messages(lead, ann, ben):
    task = lead.assign("ann")
    old = [lead.send("ben") for _ in range(5)]
    moved = lead.hand_off(task, "ben")
    assert ben("inbox")["messages"] == [moved["message"], *old]
    assert ann("inbox")["messages"] == [moved["stop_message"]]
    assert ben("wait", "--timeout", 30)["message"] == moved["message"]
    assert ben("claim")["message"]["id"] == moved["message"]["id"]
    assert ben("claim")["message"]["id"] == old[0]["id"]


def test_a_task_that_was_handed_over_before_its_ack_is_offered_to_nobody(lead, ann, ben):
    task = lead.assign("ann")
    lead.hand_off(task, "ben")
    stop = lead.hand_off(task, "cat")["stop_message"]
    assert ben.inbox() == [stop]
    ann("accept", "--id", ann.inbox()[0]["id"])
    assert ann("claim") == {"message": None}
    assert ann("status")["counts"] == {"available": 0, "leased": 0, "acked": 1}
    assert "'cat' owns" in ann.fails(4, "claim", "--id", task["id"])
    assert ann("status", "--id", task["id"]) == {"message": task}


def test_of_a_handoff_and_the_old_owners_result_exactly_one_counts(lead, ann):
    expected = []
    for round in range(12):
        task = lead.assign("ann")
        racers = [(lead, handoff(task, key=f"h{round}")), (ann, replying(task, "result"))]
        started = {one.name: one.start(*line) for one, line in racers[:: 1 if round % 2 else -1]}
        started["ann"].stdin.close()
        started["ann"].stdin = None
        statuses = [finish(started[name]).status for name in ("lead", "ann")]
        assert sorted(statuses) == [0, 4]
        expected += [("ann", "done")] if statuses[0] else [("ann", "reassigned"), ("ben", "assigned")]
    assert lead.states() == expected
    results = [one for one in lead("history")["messages"] if one["type"] == "result"]
    assert len(results) == expected.count(("ann", "done"))


def test_the_same_race_at_closer_quarters(lead, ann):
    gate = Barrier(2)

    def attempt(one, line):
        gate.wait()
        return one.envelope(*line).get("error", {}).get("code", "won")

    with ThreadPoolExecutor(2) as pool:
        for round in range(40):
            task = lead.assign("ann")
            lines = [handoff(task, key=f"h{round}"), replying(task, "result")]
            assert sorted(pool.map(attempt, [lead, ann], lines)) == ["conflict", "won"]


def test_history_shows_a_teammate_only_its_own_conversations(lead, ann, ben):
    sent = [lead.send("ann"), lead.send("ben"), ben.send("ann")]
    reply = ann.reply(sent[0], "message")
    assert lead("history") == {"messages": [*sent, reply], "omitted": 0}
    assert lead("history", "--limit", 1) == {"messages": [reply], "omitted": 3}
    assert ann("history", "--thread", reply["thread_id"])["messages"] == [sent[0], reply]
    assert ben("history")["messages"] == sent[1:]
    lead.fails(3, "history", "--thread", "missing")


def test_a_closed_run_takes_nothing_new_and_loses_nothing(lead, ann, member):
    task = lead(*ASSIGN, stdin="A")["message"]
    ann.fails(4, "run-close")
    closed = lead("run-close")
    assert [one["id"] for one in closed["open_tasks"]] == [task["id"]]
    assert lead("run-close")["closed_at"] == closed["closed_at"]
    for one, arguments in (
        (ann, replying(task, "result")),
        (ann, ("accept", "--id", task["id"])),
        (ann, ("checkpoint", "save", "--task", task["id"])),
        (lead, handoff(task)),
        (lead, ("run-create", "--label", "The job")),
        (member("new"), ("register", "--role", "teammate", "--lead", "lead")),
    ):
        assert "closed" in one.fails(4, *arguments, stdin="A")
    assert lead(*ASSIGN, stdin="A")["message"] == task
    assert ann("claim")["message"]["id"] == task["id"]


def test_closing_a_run_ends_a_wait(lead, ann, db):
    sql(db, "DELETE FROM ainbox_activity")
    waiting = ann.start("wait", "--timeout", 30)
    eventually(lambda: sql(db, "SELECT 1 FROM ainbox_activity"))
    lead.does("run-close")
    assert "closed" in error_of(finish(waiting), 4)


@pytest.mark.parametrize("client", [(), ("--client", "codex")])
def test_nothing_leaks_into_a_new_run_with_a_finished_runs_names(lead, member, client):
    old_ann = member("ann")
    old_ann.does("register", "--role", "teammate", "--lead", "lead", "--client", "claude")
    old = lead(*ASSIGN, stdin="Old.")["message"]
    old_ann.does("checkpoint", "save", "--task", old["id"], body="Old notes.")
    lead.does("run-close")
    lead, ann = member("lead", "next"), member("ann", "next")
    lead.does("run-create", "--label", "The job")
    ann("register", "--role", "teammate", "--lead", "lead", *client)
    assert ann.inbox() == lead.inbox() == lead.states() == ann.agent.notices() == lead.agent.notices() == []
    assert ann("checkpoint", "list") == {"checkpoints": []}
    ann.fails(3, "checkpoint", "show", "--task", old["id"])
    assert lead(*ASSIGN, stdin="New.")["packet"]["checkpoint"] is None
    ann("register", "--role", "teammate", "--lead", "lead", "--client", "codex")
