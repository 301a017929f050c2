"""Servers on loopback that receive alerts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "s3cret-token"


class Phone(ThreadingHTTPServer):
    def __init__(self):
        self.heard, self.refused, self.is_down = [], 0, False
        super().__init__(("127.0.0.1", 0), Receiver)
        self.url = f"json://dana:{SECRET}@127.0.0.1:{self.server_port}/{SECRET}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
        if self.server.is_down:
            self.server.refused += 1
        else:
            self.server.heard.append(text)
        self.send_response(500 if self.server.is_down else 200)
        self.end_headers()

    def log_message(self, *_):
        pass
