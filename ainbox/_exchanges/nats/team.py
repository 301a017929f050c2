"""What a team has on the server: a work queue for mail, and a key-value bucket. These names are stored."""

from __future__ import annotations

from .client import BlockingClient
from .packets import Request
from .parts import Parts
from .stream import Entry, Stream


class Team:
    """Each stream announces what it has stored on a subject for news, which a waiter subscribes to.

    That is a watch without a consumer, of which a work queue allows only one for each recipient.
    """

    def __init__(self, client: BlockingClient) -> None:
        name = client.location.team
        self.client = client
        self.mail_prefix, self.mail_news = f"ainbox.{name}.mail", f"ainbox.{name}.news.mail"
        self.key_prefix, self.key_news = f"$KV.ainbox_{name}", f"ainbox.{name}.news.records"
        self.mail = Stream(
            client,
            f"ainbox_{name}",
            {"retention": "workqueue", **_subjects_config(self.mail_prefix, self.mail_news)},
        )
        self.bucket = Stream(
            client,
            f"KV_ainbox_{name}",
            {
                "max_msgs_per_subject": 1,
                "allow_rollup_hdrs": True,
                **_subjects_config(self.key_prefix, self.key_news),
            },
        )
        owners = {f"{self.mail_prefix}.": self.mail, f"{self.key_prefix}.": self.bucket}
        # No collection can have these names: in a token, `=` is followed by a hex digit.
        self.parts = Parts(self.bucket, f"{self.key_prefix}.=parts", owners)
        self._probe = f"{self.key_prefix}.=probe"

    def write_probe(self) -> None:
        self.bucket.store([Request(self._probe, b"{}")])

    def read_probe(self) -> Entry | None:
        return self.bucket.last([self._probe])[0]


def _subjects_config(prefix: str, news: str) -> dict[str, object]:
    return {
        "subjects": [f"{prefix}.>"],
        "republish": {"src": f"{prefix}.>", "dest": f"{news}.>", "headers_only": True},
    }
