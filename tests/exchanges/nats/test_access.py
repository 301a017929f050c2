"""Credentials, TLS, and keeping teams apart."""

import base64
import json
import re
import subprocess

import nkeys
import pytest
from nacl.signing import SigningKey

from ainbox import UnreachableError

from support import eventually, program
from support.hooks import HostSession
from support.nats_servers import Relay, Server, documented

SECRET = "xylo/ph@ne#7"
IN_URL = "xylo%2Fph%40ne%237"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    config = re.sub(r"\$\w+_PASSWORD", json.dumps(SECRET), documented("accounts"))
    with Server(tmp_path_factory.mktemp("guarded"), config) as server:
        yield server


@pytest.fixture
def said(sandbox, home):
    """Collects results; at the end neither they nor any file that AInbox wrote may hold the secret."""
    texts = []
    yield texts
    written = [path for path in home.parent.rglob("*") if path.is_file() and path.name != "config.yaml"]
    for text in [*map(str, texts), *(path.read_bytes().decode(errors="replace") for path in written)]:
        assert "xylo" not in text


def user_config(home, **settings):
    (home / ".mailbox").mkdir(exist_ok=True)
    (home / ".mailbox" / "config.yaml").write_text(
        "".join(f"{key}: {value}\n" for key, value in settings.items())
    )


def clone_with_config(one, content):
    one.box.mkdir()
    (one.box / "config.yaml").write_text(content)


@pytest.mark.parametrize("source", ["url", "config", "variables", "file"])
def test_a_login_works_from_each_source_and_shows_nowhere(
    alice, home, guarded, source, said, tmp_path, monkeypatch
):
    url = guarded.url("red", login=f"red:{IN_URL}" if source in ("url", "config") else "")
    if source == "config":
        user_config(home, shared_mailbox_path=url)
    else:
        monkeypatch.setenv("MAILBOX_SHARED", url)
    if source == "variables":
        monkeypatch.setenv("MAILBOX_NATS_USER", "red")
        monkeypatch.setenv("MAILBOX_NATS_PASSWORD", SECRET)
    if source == "file":
        (tmp_path / "login").write_text(f"user: red\npassword: {SECRET}\n")
        said.append(alice.run("config", "-g", "--set", "nats_credentials", tmp_path / "login"))
    said += [
        alice.run("init"),
        alice.send("alice", source),
        alice.json("config"),
        alice.run("doctor", status=None),
    ]
    assert alice.json("read")["subject"] == source
    eventually(lambda: said.append(HostSession(alice).hook("tool")) or list(home.rglob("*.idle")))


def test_a_wrong_or_missing_login_is_named_and_not_shown(alice, guarded, said):
    def sync(login):
        said.append(alice.fails(6, "sync", env={"MAILBOX_SHARED": guarded.url("red", login=login)}))
        return said[-1]

    assert "refused the credentials" in sync(f"red:{SECRET}-not")
    assert "wants credentials" in sync("")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("nats://127.0.0.1:1", "names no team"),
        ("nats://127.0.0.1:1/a.b", "team"),
        ("nats://red:xylophone/team", "host and port"),
        ("nats://red:xylophone@/team", "host and port"),
        ("nats://127.0.0.1:70000/team", "host and port"),
        ("nats://a:xylophone@127.0.0.1:1,nats://a:xylophone@127.0.0.1:2/team", "several logins"),
        ("nuts://red:xylophone@127.0.0.1:1/team", "nats://HOST"),
    ],
)
def test_a_mistyped_url_is_explained_and_not_shown(alice, said, url, cause):
    said.append(alice.fails(3, "sync", env={"MAILBOX_SHARED": url}))
    assert cause in said[-1]


def test_a_project_can_hold_no_credentials(alice, bob, guarded, said):
    url = guarded.url("red", login=f"red:{IN_URL}")
    said.append(alice.fails(3, "config", "--set", "shared_mailbox_path", url))
    said.append(alice.fails(3, "config", "-g", "--set", "nats_credentials", SECRET))
    assert "-g" in alice.fails(3, "config", "--set", "nats_servers", guarded.url())
    clone_with_config(bob, f"shared_mailbox_path: {url}\n")
    said += [bob.fails(3, "sync"), bob.run("doctor", status=1)]
    assert "has a login in it" in said[-2]
    bob.run("config", "--set", "shared_mailbox_path", "")


def test_a_server_that_only_a_project_names_gets_no_credentials(alice, home, guarded, monkeypatch):
    monkeypatch.setenv("MAILBOX_NATS_USER", "red")
    monkeypatch.setenv("MAILBOX_NATS_PASSWORD", SECRET)
    with Relay(guarded) as theirs:
        url = f"nats://{theirs.address}"
        clone_with_config(alice, f"shared_mailbox_path: {url}/red\nnats_servers: {url}\n")
        user_config(home, shared_mailbox_path=f"tls://{theirs.address}/red")
        remedy = alice.fails(6, "sync").split("`")[1].removeprefix("mailbox ")
        HostSession(alice).hook("start")
        assert b"CONNECT" in theirs.sent
        assert b"xylo" not in theirs.sent
        alice.run(*remedy.split())
        alice.run("sync")


def test_a_team_of_a_project_is_made_on_the_users_server(alice, bob, home, guarded, tmp_path):
    (tmp_path / "login").write_text(f"user: red\npassword: '{SECRET}'\n")
    user_config(home, shared_mailbox_path=guarded.url("red"), nats_credentials=tmp_path / "login")
    assert alice.json("init", "--team", "Site")["shared_mailbox_path"] == guarded.url("site")
    alice.send("bob", "Inside")
    assert bob.subjects() == []
    bob.run("init", "--team", "site")
    assert bob.subjects() == ["Inside"]


def test_two_teams_on_one_server_share_nothing(alice, bob, nats_server, nats_team):
    ours, theirs = nats_server.url(nats_team), nats_server.url(f"{nats_team}_2")
    alice.api(shared=ours).send("bob", "Ours", now=True)
    assert bob.api(shared=theirs).list() == []
    assert [one.name for one in bob.api(shared=theirs).who()] == ["bob"]
    assert [message.subject for message in bob.api(shared=ours).list()] == ["Ours"]


def test_accounts_keep_out_a_team_that_gives_the_others_name(alice, bob, guarded):
    red, blue = (guarded.url("plans", login=f"{user}:{IN_URL}") for user in ("red", "blue"))
    alice.api(shared=red).send("bob", "Ours", now=True)
    assert bob.api(shared=blue).list() == []
    assert [message.subject for message in bob.api(shared=red).list()] == ["Ours"]


def test_the_documented_subjects_are_all_that_a_team_needs(alice, bob, tmp_path, monkeypatch):
    for name in ("RED_PASSWORD", "BLUE_PASSWORD"):
        monkeypatch.setenv(name, '"1word"')
    config = documented("accounts").replace("$RED_PASSWORD", f"$RED_PASSWORD\n{documented('permissions')}")
    with Server(tmp_path / "server", config) as server:
        url = server.url("red", login="red:1word")
        alice.api(shared=url).send("bob", "Large", "x" * 2**21, now=True)
        alice.api(shared=url).send("bob", "Stale", expires_at="1s", now=True)
        assert bob.api(shared=url).wait(timeout=60).subject == "Large"
        assert bob.run("wait", "--as", "dlq", env={"MAILBOX_SHARED": url}).err == ""
        other = {"MAILBOX_SHARED": server.url("blue", login="red:1word")}
        assert "permissions violation" in bob.fails(6, "sync", env=other)


def test_a_token(alice, tmp_path):
    with Server(tmp_path / "server", "authorization { token: word }") as server:
        alice.run("sync", env={"MAILBOX_SHARED": server.url(), "MAILBOX_NATS_TOKEN": "word"})


class Key:
    def __init__(self, kind):
        self.seed = nkeys.encode_seed(bytes(SigningKey.generate()), kind).decode()
        self._pair = nkeys.from_seed(bytearray(self.seed.encode()))
        self.public = self._pair.public_key.decode()

    def jwt_for(self, subject, **claims):
        def encoded(data):
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        body = {"iss": self.public, "sub": subject.public, "iat": 1, "nats": {"version": 2, **claims}}
        signed = ".".join(
            encoded(json.dumps(part).encode()) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, body)
        )
        return f"{signed}.{encoded(self._pair.sign(signed.encode()))}"


def test_an_nkey(alice, tmp_path):
    user = Key(nkeys.PREFIX_BYTE_USER)
    (tmp_path / "seed").write_text(user.seed)
    with Server(tmp_path / "server", f"authorization {{ users: [{{ nkey: {user.public} }}] }}") as server:
        alice.run("sync", env={"MAILBOX_SHARED": server.url(), "MAILBOX_NATS_CREDENTIALS": tmp_path / "seed"})


def test_a_creds_file(alice, tmp_path):
    operator, user = Key(nkeys.PREFIX_BYTE_OPERATOR), Key(nkeys.PREFIX_BYTE_USER)
    system, account = Key(nkeys.PREFIX_BYTE_ACCOUNT), Key(nkeys.PREFIX_BYTE_ACCOUNT)
    free = {"subs": -1, "data": -1, "payload": -1}
    limits = {**free, "conn": -1, "disk_storage": -1, "mem_storage": -1}
    accounts = {
        system.public: operator.jwt_for(system, type="account"),
        account.public: operator.jwt_for(account, type="account", limits=limits),
    }
    config = (
        f"operator: {operator.jwt_for(operator, type='operator')}\nsystem_account: {system.public}\n"
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}"
    )
    (tmp_path / "creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{account.jwt_for(user, type='user', **free)}\n"
        "------END NATS USER JWT------\n\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed}\n------END USER NKEY SEED------\n"
    )
    with Server(tmp_path / "server", config) as server:
        alice.run(
            "sync", env={"MAILBOX_SHARED": server.url(), "MAILBOX_NATS_CREDENTIALS": tmp_path / "creds"}
        )


@pytest.mark.parametrize("content", [b"xylophone", b"user: red", b"\xff xylophone", b"SUxylophone"])
def test_unusable_credentials_are_refused_unseen(alice, over_nats, said, tmp_path, content):
    (tmp_path / "login").write_bytes(content)
    said.append(alice.fails(3, "sync", env={"MAILBOX_NATS_CREDENTIALS": tmp_path / "login"}))


def test_tls_checks_the_server_and_can_prove_the_client(alice, nats_server, tmp_path, monkeypatch, caplog):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 2 -addext"
    command = [program("openssl"), *making.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = {"cert_file": str(certificate), "key_file": str(key), "ca_file": str(certificate)}
    with Server(
        tmp_path / "server", f"tls: {json.dumps({**files, 'verify': True, 'timeout': 30})}"
    ) as server:
        env = {"MAILBOX_SHARED": server.url(scheme="tls")}
        assert "not trusted" in alice.fails(6, "sync", env=env)
        env["MAILBOX_NATS_CA"] = certificate
        alice.fails(6, "sync", env=env)
        assert "nats_cert" in alice.fails(3, "sync", env={**env, "MAILBOX_NATS_CERT": certificate})
        env |= {"MAILBOX_NATS_CERT": certificate, "MAILBOX_NATS_KEY": key}
        alice.send("alice", "Private", env=env)
        for name, value in env.items():
            monkeypatch.setenv(name, str(value))
        assert alice.api().read().subject == "Private"
    with pytest.raises(UnreachableError):
        alice.api().sync()
    assert caplog.text == ""
    with Relay(nats_server) as plain:
        env = {"MAILBOX_SHARED": f"tls://red:xylophone@{plain.address}/team"}
        assert "does not offer TLS" in alice.fails(6, "sync", env=env)
        assert plain.sent == b""
