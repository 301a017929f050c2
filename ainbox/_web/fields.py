"""What a form sends, and how that is bound to what the person was looking at."""

from __future__ import annotations

from ainbox._core.errors import ConflictError, InvalidValueError
from ainbox._core.message import ids


def key(*parts: object) -> str:
    """Stands for a thing or a state on the page, in an element's id or in the field `shown`."""
    return ids.digest(*map(str, parts))[:12]


class Fields:
    """A form's fields. A missing one is empty."""

    def __init__(self, sent: object) -> None:
        if not isinstance(sent, dict) or not all(isinstance(value, str) for value in sent.values()):
            raise InvalidValueError("The request is no form of this page", "Reload the page.")
        self._sent: dict[str, str] = sent

    def __getitem__(self, name: str) -> str:
        return self._sent.get(name, "")

    @property
    def body(self) -> str:
        if not self["body"].strip():
            raise InvalidValueError("The text is empty", "Write something first.")
        return self["body"]

    @property
    def send_key(self) -> str | None:
        """The same for a request and its repeats, even across a restart."""
        return f"web-{ids.digest(self['once'], self['shown'])[:32]}" if self["once"] else None

    def check_shown(self, thing: str, *state: object) -> None:
        """Refuses if the page showed another state. A request that names none is taken as it is."""
        if self["shown"] not in ("", key(*state)):
            raise ConflictError(
                f"{thing} has changed since you saw it, so nothing was done", "Look at it again."
            )
