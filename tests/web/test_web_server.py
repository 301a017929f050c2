"""Starting and stopping, who gets an answer, and what wakes a waiting page."""

import json
import re
import signal
import socket

import pytest

from ainbox._ballots import api as ballots

from support import finish
from support.crypto import breaking
from support.web import Dashboard, answer_on, sent


def test_only_the_page_itself_with_its_token_gets_an_answer(dana, alice):
    message = sent(alice.api(), "dana", "Secret plan")
    web = Dashboard(dana)
    port = web.host.partition(":")[2]
    assert web.host == f"127.0.0.1:{port}"
    reply = json.dumps({"thread": message.id, "last": message.id, "to": "alice", "body": "Go."})
    action, own = f"{web.root}do/reply", f"http://{web.host}"
    refused = [
        *map(web.request, ["/", "/static/page.js", "/%C3%A9/", f"{web.root[:-2]}/", f"{web.root[:-1]}x/"]),
        *(web.request(web.root, Host=host) for host in ("example.invalid", f"localhost.invalid:{port}", "")),
        web.request(web.root, Origin="http://example.invalid"),
        web.request("/do/reply", reply, Origin=own),
        web.request(action, reply),
        *(web.request(action, reply, Origin=other) for other in ("null", "http://127.0.0.1:1", own + "0")),
    ]
    assert [(one.status, "Secret" in one.text) for one in refused] == [(403, False)] * len(refused)
    assert alice.api().list() == []

    page = web.request(web.root, Host="localhost:8000")
    assert "Secret plan" in page.text
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert "Set-Cookie" not in page.headers
    assert web.request(web.root[:-1]).headers["Location"] == web.root
    assert web.request(f"{web.root}static/..%2Fapp.py").status == 404
    assert web.request(action, reply, Origin=own).status == 200
    assert len(alice.api().list()) == 1


def test_a_bad_request_gets_one_line_and_does_nothing(dana, alice):
    message = sent(alice.api(), "dana")
    poll = ballots.create(alice.api(), "poll", "Which?", choices=["a", "b"])["poll"]["id"]
    web, shown = Dashboard(dana), {"thread": message.id, "last": message.id}
    for body in (b"", b"[]", b"\xff", b'{"body": 1}', b"[" * 100_000):
        answer = web.request(f"{web.root}do/reply", body, Origin=f"http://{web.host}")
        assert (answer.status, "no form" in answer.text) == (400, True)
    for action, fields, cause in [
        ("reply", {**shown, "to": "alice", "body": " \n"}, "is empty"),
        ("reply", {**shown, "to": "alice", "body": "\ud800"}, "not valid UTF-8"),
        ("reply", {**shown, "to": "bob", "body": "x"}, "not in this thread"),
        ("reply", {"thread": "../x", "to": "alice", "body": "x"}, "has changed"),
        ("answer", {"body": "x"}, "no longer open"),
        ("answer_in_run", {"body": "x"}, "no longer open"),
        ("vote", {"kind": "poll", "id": poll, "choice": "c"}, "not a choice"),
        ("vote", {"kind": "poll", "id": "\0\ud800"}, "not found"),
        ("vote", {}, "no kind of ballot"),
        ("release", {}, "does not hold"),
        ("release", {"repository": "../\0\ud800"}, "does not hold"),
    ]:
        assert cause in web.do(action, **fields)["error"]
    for view in ({"thread": "../\0"}, {"run": "/etc"}):
        assert "No messages to show" in web.text("reader", **view)
    assert "No matches" in web.text("threads", q='"(*\0')
    assert alice.api().list() == []
    web.process.kill()
    assert finish(web.process).err == ""


def test_a_request_is_refused_if_what_was_shown_has_changed_and_its_repeat_does_nothing(dana, alice):
    def form(action):
        return json.loads(re.search(rf"""data-action="{action}" data-fields='(.*?)'""", web.html())[1])

    alice.run("reserve", "parser.py", "--reason", "A typo")
    motion = ballots.create(alice.api(), "motion", "Ship it", participants=["dana"])["motion"]["id"]
    web = Dashboard(dana)
    earlier = form("release")
    alice.run("release", "parser.py")
    alice.run("reserve", "parser.py", "--reason", "A rewrite")
    assert "has changed since you saw it" in web.do("release", **earlier, once="a")["error"]
    current = form("release")
    assert web.do("release", **current, once="b") == web.do("release", **current, once="b")
    assert len(alice.api().list()) == 1

    vote = {**form("vote"), "choice": "yes"}
    assert "has changed since you saw it" in web.do("vote", **{**vote, "shown": "other"})["error"]
    ballots.close(alice.api(), "motion", motion)
    assert "it is cancelled" in web.do("vote", **vote)["error"]


@pytest.mark.parametrize("where", ["folder", "nats"])
def test_events_wake_a_waiting_page(request, dana, alice, bob, where):
    if where == "nats":
        request.getfixturevalue("over_nats")
    run = ("--run", "job")
    alice.run(*run, "run-create", "--label", "Export")
    web = Dashboard(dana, polling=False)
    for change, news in [
        (lambda: sent(alice.api(), "dana", "For the person"), "For the person"),
        (lambda: sent(alice.api(), "bob", "Between agents"), "Between agents"),
        (lambda: ballots.create(alice.api(), "poll", "Tabs?", choices=["a", "b"]), "Tabs?"),
        (lambda: alice.run("reserve", "parser.py"), "parser.py"),
        (lambda: alice.run(*run, "assign", "--to", "bob", "--send-key", "k", "--body", "Dig."), "Dig."),
    ]:
        page = web.request(web.root)
        waiting = web.begin(web.root, If_None_Match=page.headers["ETag"])
        change()
        while news not in (page := answer_on(waiting)).text:
            assert page.status == 200
            waiting = web.begin(web.root, If_None_Match=page.headers["ETag"])
    assert "For the person" in web.text("needs")
    assert [message.subject for message in dana.api().list()] == ["For the person"]


def test_an_exchange_that_fails_is_named_on_the_page_until_it_is_back(dana, alice, exchange):
    sent(alice.api(), "dana", "Patience")
    web, away = Dashboard(dana), exchange.with_name("away")
    exchange.rename(away)
    exchange.touch()
    page = web.request(web.root)
    assert (page.status, f"exchange at {exchange}" in page.text) == (503, True)
    exchange.unlink()
    away.rename(exchange)
    assert "Patience" in web.text("needs")


@pytest.mark.posix
def test_ctrl_c_ends_it_quietly_while_a_page_is_open_and_the_next_token_differs(dana):
    web = Dashboard(dana, polling=False)
    waiting = web.begin(web.root, If_None_Match=web.request(web.root).headers["ETag"])
    web.html()
    web.process.send_signal(signal.SIGINT)
    assert answer_on(waiting).status == 304
    assert finish(web.process) == (0, "", "")

    again = Dashboard(dana, "--port", web.host.partition(":")[2])
    assert again.host == web.host
    assert again.request(web.root).status == 403


def test_what_keeps_it_from_starting_is_one_line(dana, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in dana.fails(4, "web", "--port", taken.getsockname()[1])
    assert "no port 70000" in dana.fails(3, "web", "--port", 70000)
    without = breaking(tmp_path, "uvicorn", "raise ImportError('not here', name='uvicorn')")
    assert "needs the extra `web`" in dana.fails(1, "web", env=without)
