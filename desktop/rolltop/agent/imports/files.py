"""Reads files of recorded sessions into the store."""

import codecs
import gzip
import hashlib
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from rolltop.agent.imports import chat
from rolltop.agent.imports.recording import Recording
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.store.sessions import SessionRecord
from rolltop.store.store import Store


class Imported(Record, frozen=True):
    session: str
    new: bool


class BadLine(Record, frozen=True):
    number: int
    fault: str


def import_file(store: Store, path: Path) -> Iterator[Imported | BadLine]:
    for number, line in enumerate(lines_of(path), 1):
        try:
            if line.strip():
                yield _keep(store, chat.read_line(line))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            yield BadLine(number, str(error))


def lines_of(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            for line in gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file:
                yield line.removeprefix(codecs.BOM_UTF8)
    except (OSError, EOFError, zlib.error) as error:
        raise RolltopError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _keep(store: Store, recording: Recording) -> Imported:
    id, now = hashlib.sha256(recording.key.encode()).hexdigest()[:10], time.time()
    with store.database.transaction():
        if store.sessions.get(id):
            return Imported(id, new=False)
        store.sessions.add(SessionRecord(id, recording.workspace, now, now))
        log = store.log(id)
        for ts, body in recording.entries:
            log.append(body, ts)
    return Imported(id, new=True)
