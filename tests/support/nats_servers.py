"""Real NATS servers on loopback, and ways to put them in trouble."""

import asyncio
import contextlib
import json
import random
import re
import signal
import socket
import subprocess
import threading

import nats

from support import ROOT, eventually, program


def documented(start):
    """The piece of configuration in the docs that starts so."""
    (block,) = re.findall(rf"```text\n({start}.*?)```", (ROOT / "docs" / "nats.md").read_text("utf-8"), re.S)
    return block


def free_port():
    """Below the range from which the system hands out ports, so that no client takes it meanwhile."""
    while True:
        port = random.SystemRandom().randrange(10_000, 30_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class Server:
    """`config` is added to the configuration file."""

    def __init__(self, folder, config="", *, jetstream=True):
        self.folder, self.port, self.process = folder, free_port(), None
        self.address = f"127.0.0.1:{self.port}"
        self.log = folder / "log"
        folder.mkdir(exist_ok=True)
        store = f"jetstream {{ store_dir: {json.dumps(str(folder))} }}" if jetstream else ""
        (folder / "config").write_text(f"listen: {self.address}\n{store}\n{config}\n")

    def url(self, team="team", scheme="nats", login=""):
        return f"{scheme}://{login and login + '@'}{self.address}/{team}"

    def launch(self):
        self.log.write_text("")
        with self.log.open("a") as log:
            command = [program("nats-server"), "--config", self.folder / "config"]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def start(self):
        self.launch()
        return self.ready()

    def ready(self):
        eventually(lambda: "Server is ready" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def client(self, use, **options):
        """The result of `await use(connection)`, with bare nats-py."""

        async def run():
            connection = await nats.connect(f"nats://{self.address}", allow_reconnect=False, **options)
            try:
                return await use(connection)
            finally:
                await connection.close()

        return asyncio.run(run())

    def api(self, call, timeout=30, **body):
        data = json.dumps(body).encode() if body else b""
        return json.loads(self.client(lambda client: client.request(f"$JS.API.{call}", data, timeout)).data)

    def reconfigure(self, stream, **changes):
        config = self.api(f"STREAM.INFO.{stream}")["config"]
        assert "error" not in self.api(f"STREAM.UPDATE.{stream}", **config | changes)

    def publish(self, subject, data, headers=None):
        self.client(lambda client: client.jetstream().publish(subject, data, timeout=30, headers=headers))

    def subjects(self, stream):
        return sorted(self.api(f"STREAM.INFO.{stream}", subjects_filter=">")["state"].get("subjects") or ())

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


@contextlib.contextmanager
def cluster(folder):
    """As the docs give it, on loopback."""
    addresses = {name: f"127.0.0.1:{free_port()}" for name in "abc"}
    config = re.sub(r"(\w):6222", lambda match: addresses[match[1]], documented("server_name"))
    config, moved = re.subn(r"port: 6222", "listen: OWN", config)
    assert moved == 1, "it would listen on every interface"
    servers = [
        Server(
            folder / name, config.replace("server_name: a", f"server_name: {name}").replace("OWN", address)
        )
        for name, address in addresses.items()
    ]
    try:
        for server in servers:
            server.start()
        yield servers
    finally:
        for server in servers:
            server.kill()


class Relay:
    """Stands between clients and a server, and loses the reply to the next request with `doomed` in it."""

    def __init__(self, server):
        self.doomed = None
        self.meanwhile = lambda: None
        self.sent = b""
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _shut(self._listener)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                ends = (
                    self._listener.accept()[0],
                    socket.create_connection(("127.0.0.1", self._server.port)),
                )
                losing = threading.Event()
                for carry in (self._carry_requests, self._carry_replies):
                    threading.Thread(target=carry, args=(*ends, losing), daemon=True).start()

    def _carry_requests(self, client, server, losing):
        with contextlib.suppress(OSError):
            while data := client.recv(65536):
                self.sent += data
                if self.doomed and self.doomed in data:
                    self.doomed = None
                    losing.set()
                server.sendall(data)
        _shut(server)

    def _carry_replies(self, client, server, losing):
        with contextlib.suppress(OSError):
            while data := server.recv(65536):
                if losing.is_set() and b"MSG " in data:
                    self.meanwhile()
                    break
                client.sendall(data)
        _shut(client)


def _shut(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
