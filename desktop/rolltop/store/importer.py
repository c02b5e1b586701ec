"""Writes imported entries into a session: only those that it lacks, in short transactions."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rolltop.core.entries import Body, Entry, TurnEnd, User, role
from rolltop.store.database import Database
from rolltop.store.entry_rows import COLUMNS, INSERT, decode_entry, encode_body
from rolltop.store.log import prompt_line
from rolltop.store.sessions import SessionRecord
from rolltop.store.store import Store

BATCH_ROWS, BATCH_CHARACTERS = 400, 200_000
CONTENTION_SECONDS = 10
CHILDREN = f"""
    SELECT {COLUMNS} FROM entries WHERE session = ?1 AND id = ?2 + 1 AND parent = ?2
    UNION ALL
    SELECT {COLUMNS} FROM entries INDEXED BY entries_jumps WHERE session = ?1 AND parent = ?2 AND parent != id - 1"""


class WriteThrottle:
    """Pauses an import while others write: SQLite's waiting writers poll, so the lock must be free most of the time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._version = self._others_commits()
        self._contended_until = 0.0

    @contextmanager
    def step(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        now, version = time.monotonic(), self._others_commits()
        if version != self._version:
            self._version, self._contended_until = version, now + CONTENTION_SECONDS
        if now < self._contended_until:
            time.sleep(min(3 * (now - started), 0.1))

    def _others_commits(self) -> int:
        return int(self._database.rows("PRAGMA data_version")[0][0])


class SessionImporter:
    """Imports entries into one session, whose lock it holds until `release`. A new session is stored with its first
    entry.

    The head follows the new entries only if nothing has moved it since the last import. Otherwise they are a branch.
    """

    def __init__(self, store: Store, record: SessionRecord, throttle: WriteThrottle) -> None:
        self._store, self._throttle = store, throttle
        self._lock = store.lock(record.id)
        self._lock.acquire()
        self.record, self.log, self.blobs = record, store.log(record.id), store.blobs(record.id)
        self.added = 0
        self._rows: list[tuple[object, ...]] = []
        self._size, self._prompt = 0, ""
        self.held = self.last = self.log.next_id() - 1
        self._head = self.log.head()
        marks = store.database.rows("SELECT imported_head FROM sessions WHERE id = ?", [record.id])
        self._follows = not self.held or marks[0][0] == self._head

    def add(self, parent: int, ts: float | None, body: Body) -> int:
        """Adds an entry unless its parent has an equal child, and returns its id. A `ts` of None matches any time."""
        body, rest = encode_body(body)
        if not (self.added and parent == self.last):
            self._flush()
            for child in map(decode_entry, self._store.database.rows(CHILDREN, [self.record.id, parent])):
                if child.body == body and ts in (None, child.ts):
                    return child.id
        return self._queue(parent, time.time() if ts is None else ts, body, rest)

    def append(self, entry: Entry) -> None:
        """Adds an entry that must keep its id, which has to be the next free one."""
        self._queue(entry.parent, entry.ts, *encode_body(entry.body))

    def finish(self, head: int, title: str) -> None:
        self._flush()
        if self.added and self._follows:
            self._move_head(head)
        if title:
            self._store.sessions.suggest_title(self.record.id, title)

    def release(self) -> None:
        self._lock.release()

    def _queue(self, parent: int, ts: float, body: Body, rest: str) -> int:
        self._follows |= parent == self._head == self.last
        self.last, self.added = self.last + 1, self.added + 1
        self._rows.append((self.record.id, self.last, parent, ts, role(body), rest, body.text))
        self._size += len(rest) + len(body.text)
        if isinstance(body, User):
            self._prompt = self._prompt or prompt_line(body)
        if len(self._rows) >= BATCH_ROWS or self._size >= BATCH_CHARACTERS:
            self._flush()
        return self.last

    def _flush(self) -> None:
        if not self._rows:
            return
        with self._throttle.step():
            with self._store.database.transaction() as connection:
                self._store.database.files.unmark_deleted(self.record.id)
                self._store.sessions.add(self.record)
                connection.executemany(INSERT, self._rows)
                connection.execute(
                    "UPDATE sessions SET prompt = ? WHERE id = ? AND prompt = ''", [self._prompt, self.record.id]
                )
                if self._follows:
                    self._move_head(self.last)
            self._store.search.catch_up()  # now, or the next turn of any session would have to
        self._rows, self._size = [], 0

    def _move_head(self, id: int) -> None:
        entry = self.log.entry(id)
        outcome = entry.body.outcome if entry and isinstance(entry.body, TurnEnd) else ""
        self._store.database.change(
            "UPDATE sessions SET head = ?1, imported_head = ?1, updated = ?2, outcome = ?3 WHERE id = ?4",
            [id, entry.ts if entry else self.record.created, outcome, self.record.id],
        )
