"""A running `mailbox web`, and requests to it as a browser would make them."""

import html
import http.client
import json
import re
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from ainbox import TimedOutError

from support.patching import patched

# The product with no safety net, so that only an event can bring news.
_WITHOUT_POLLING = {
    "ainbox._web.server._POLL_SECONDS": 3600,
    "ainbox._web.server._LONGEST_HOLD_SECONDS": 3600,
}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Dashboard:
    def __init__(self, person, *arguments, polling=True, by_default=False, **options):
        if not polling:
            options["command"] = patched(_WITHOUT_POLLING)
        naming = [] if person.naming or by_default else ["--as", person.name]
        self.process = person.start("web", "--format=json", *naming, *arguments, **options)
        self.url = json.loads(self.process.stdout.readline())["url"]
        _, self.host, self.root, _, _ = urlsplit(self.url)

    def begin(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection

    def request(self, path, body=None, **headers):
        return answer_on(self.begin(path, body, **headers))

    def html(self, **view):
        answer = self.request(f"{self.root}?{urlencode(view)}")
        assert answer.status == 200, answer.text
        return answer.text

    def text(self, part, **view):
        """Of a section or the reader."""
        inner = re.search(rf'<(section|dialog) id="{part}".*?</\1>', self.html(**view), re.DOTALL)[0]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", inner)).split())

    def do(self, action, **fields):
        answer = self.request(f"{self.root}do/{action}", json.dumps(fields), Origin=f"http://{self.host}")
        return json.loads(answer.text)


def answer_on(connection):
    try:
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read().decode())
    finally:
        connection.close()


def sent(sender, to, subject="Hello", body="Hi.", **options):
    return sender.send(to, subject, body, now=True, **options)[0]


def asked(asker, to, subject="Which port?", body="", **options):
    try:
        asker.ask(to, subject, body, timeout=0, **options)
    except TimedOutError as error:
        return error.message_id
    raise AssertionError("it has an answer already")
