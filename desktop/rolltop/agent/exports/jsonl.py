"""The whole session, every branch of it: a heading, then a line for each blob and each entry."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
from msgspec.structs import replace

from rolltop.agent.imports.recording import Seconds
from rolltop.core.entries import Entry, Notice, Setup, ToolResult
from rolltop.core.models import ModelChoice
from rolltop.core.record import Record
from rolltop.core.text import json_line
from rolltop.store.sessions import SessionRecord
from rolltop.store.store import Store

FORMAT = 1
ELSEWHERE = "imported"  # no provider has this name, so the next turn writes a setup of its own


class Heading(Record, frozen=True):
    rolltop: int
    id: str
    workspace: str = ""
    created: Seconds | None = None
    head: Annotated[int, msgspec.Meta(ge=0)] | None = None
    title: str = ""
    archived: bool = False
    owner: str = ""


class Blob(Record, frozen=True):
    blob: str
    data: bytes


def portable(entry: Entry) -> Entry:
    """Without what ties it to one machine, both going out and coming in.

    A server's address would be sent a key and code. A file's version would let it be overwritten unread.
    """
    if isinstance(entry.body, ToolResult | Notice):
        return replace(entry, body=replace(entry.body, versions={}))
    if not isinstance(entry.body, Setup):
        return entry
    model = replace(entry.body.model, provider=ELSEWHERE, base_url="")
    return replace(entry, body=replace(entry.body, model=model, choice=ModelChoice()))


def export(store: Store, record: SessionRecord) -> Iterator[str]:
    """Its sub-agents' sessions follow it."""
    for session in (record, *store.sessions.owned_by(record.id)):
        yield from _session(store, session)


def _session(store: Store, record: SessionRecord) -> Iterator[str]:
    log, blobs = store.log(record.id), store.blobs(record.id)
    end = log.next_id()  # read before the blobs, so that a running turn adds no entry whose image is missing
    yield json_line(
        Heading(
            FORMAT,
            record.id,
            record.workspace,
            record.created,
            record.head,
            record.title,
            record.archived,
            record.owner,
        )
    )
    for digest in blobs.digests():
        yield json_line(Blob(digest, blobs.get(digest)))
    for entry in filter(None, map(log.entry, range(1, end))):
        yield json_line(portable(entry))
