"""Exports a whole session with every branch as JSONL: a header, then a line for each blob and each entry."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
from msgspec.structs import asdict, replace

from rolltop.agent.transfer.exports.masking import with_masked_diffs
from rolltop.core.entries import Entry, Notice, Setup, ToolResult
from rolltop.core.models import Model, ModelChoice
from rolltop.core.record import Record
from rolltop.core.text import json_line
from rolltop.store.sessions import SessionRecord
from rolltop.store.store import Store

FORMAT = 1
LATEST = 32_000_000_000  # about the year 3000; some systems cannot show a later time
IMPORTED_PROVIDER = "imported"  # no provider has this name, so the next turn writes a setup of its own


class ExportHeader(Record, frozen=True):
    rolltop: int
    id: str
    workspace: str = ""
    created: Annotated[float, msgspec.Meta(ge=0, le=LATEST)] | None = None
    head: Annotated[int, msgspec.Meta(ge=0)] | None = None
    title: str = ""
    archived: bool = False
    owner: str = ""


class ExportedBlob(Record, frozen=True):
    blob: str
    data: bytes


def portable(entry: Entry) -> Entry:
    """Strips from an entry what ties it to one machine, for both export and import.

    A server's address would be sent a key and code. A file's version would let it be overwritten unread.
    """
    if isinstance(entry.body, ToolResult | Notice):
        spent_on = entry.body.spent_on and _without_server(entry.body.spent_on)
        return replace(entry, body=replace(entry.body, versions={}, spent_on=spent_on))
    if not isinstance(entry.body, Setup):
        return entry
    return replace(entry, body=replace(entry.body, model=_without_server(entry.body.model), choice=ModelChoice()))


def _without_server(model: Model) -> Model:
    return replace(model, provider=IMPORTED_PROVIDER, base_url="")


def export(store: Store, record: SessionRecord) -> Iterator[str]:
    """Yields the lines of a session, and then those of its sub-agents' sessions."""
    for session in (record, *store.sessions.owned_by(record.id)):
        yield from _session(store, session)


def _session(store: Store, record: SessionRecord) -> Iterator[str]:
    log, blobs = store.log(record.id), store.blobs(record.id)
    end = log.next_id()  # read before the blobs, so that a running turn adds no entry whose image is missing
    yield json_line(msgspec.convert(asdict(record) | {"rolltop": FORMAT}, ExportHeader))
    for digest in blobs.digests():
        yield json_line(ExportedBlob(digest, blobs.get(digest)))
    for entry in with_masked_diffs(filter(None, map(log.entry, range(1, end))), record.workspace):
        yield json_line(portable(entry))
