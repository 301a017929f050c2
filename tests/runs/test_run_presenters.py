"""Runs through `search`, `watch` and the MCP server."""

from support.mcp_client import Client, Lines


def test_search_finds_the_run_messages_that_an_agent_may_see(lead, ann, ben):
    def found(one):
        return [hit["id"] for hit in one.agent.json("search", "lexer", "--folder", "run")]

    task = lead.assign("ann", "Write the lexer.")
    assert (found(lead), found(ann), found(ben)) == ([task["id"]], [task["id"]], [])
    note = ann.send("ben", "The lexer is yours to review.")
    assert found(ben) == [note["id"]]


def test_watch_announces_a_task_in_a_database_that_is_new_to_the_agent(lead, agent):
    ann = agent("ann")
    ann.send("ann", "Are you up?")
    watch = Lines(ann.start("watch"))
    assert "Are you up?" in watch.line()
    task = lead.assign("ann")
    while task["id"] not in watch.line():
        pass


def test_an_mcp_client_works_in_a_run(lead, ann):
    task, client = lead.assign("ann"), Client(ann.agent)

    def call(*words, failing=False, **more):
        return client.result(client.begin_call("run", args=[*ann.flags, *words], **more), failing=failing)

    assert call("accept", "--id", task["id"])["data"]["message"]["body"] == task["body"]
    waiting = client.begin_call("run", args=[*ann.flags, "wait", "--timeout", "30"])
    assert (
        call("checkpoint", "save", "--task", task["id"], body="Half.")["data"]["checkpoint"]["version"] == 1
    )
    stop = lead.hand_off(task, "ben")["stop_message"]
    assert client.result(waiting)["data"]["message"] == stop
    assert call("accept", "--id", task["id"], failing=True)["error"]["code"] == "conflict"
