"""The check that every record in the exchange can be read, whichever feature or plugin it belongs to."""

from __future__ import annotations

from collections.abc import Iterator

from ainbox._core.config.settings import is_url
from ainbox._core.context import Context
from ainbox._core.errors import MailboxError
from ainbox._core.exchange import liveness
from ainbox._core.exchange.interface import Record
from ainbox._plugins.checks import Finding

_MOST_SHOWN = 20


def findings(context: Context, told: list[Finding]) -> Iterator[Finding]:
    """Leaves out the records that `told` names, since their own feature knows the better remedy."""
    damaged: list[str] = []
    try:
        for collection in context.exchange.collections():
            try:
                records = context.exchange.records(collection)
            except MailboxError as error:
                yield Finding(check="records", status="fault", message=error.message, remedy=error.hint)
            else:
                damaged += [record.place for record in records if _is_damaged(collection, record)]
    except MailboxError as error:
        yield Finding(check="records", status="fault", message=error.message, remedy=error.hint)
    untold = [place for place in damaged if not any(place in finding.message for finding in told)]
    for place in untold[:_MOST_SHOWN]:
        yield Finding(
            check="records",
            status="warning",
            message=f"{place} is damaged or unreadable",
            remedy="Remove it on the server."
            if is_url(place)
            else "Check its permissions; then mend the file, or move it away.",
        )
    if (more := len(untold) - _MOST_SHOWN) > 0:
        message = f"{more} more are damaged or unreadable"
        yield Finding(check="records", status="warning", message=message, remedy="Mend those above first.")


def _is_damaged(collection: str, record: Record) -> bool:
    if record.value is None:
        return True
    places = record.value.get("places", []) if collection == "agents" else []
    return bool(places != [] and places != liveness.to_value(liveness.parse(record.value)).get("places"))
