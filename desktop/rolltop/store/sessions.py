"""The `sessions` table: each session's one mutable row, with its head, title and draft."""

import os
import sqlite3
import time
from typing import Any, Literal, TypedDict, Unpack

import msgspec

from rolltop.core.approvals import Mode
from rolltop.core.entries import Outcome
from rolltop.core.errors import RolltopError
from rolltop.core.record import Record
from rolltop.core.text import well_formed
from rolltop.store.database import Database

# "running" stays behind after a crash, until someone opens the session and finds its lock free.
SessionState = Outcome | Literal["", "running"]
TITLE_REQUEST = "title-"  # before a session's id, that of the owned session which records the cost of its title


class SessionRecord(Record, frozen=True):
    """A session's row. A plain chat has no `workspace`. `prompt` is the first one, on one line. `pending` is JSON.

    A sub-agent's session has its parent's id as `owner`, and is in no list.
    """

    id: str
    workspace: str
    created: float
    updated: float
    head: int = 0
    prompt: str = ""
    title: str = ""
    outcome: SessionState = ""
    mode: Mode | None = None
    archived: bool = False
    unread: bool = False
    draft: str = ""
    pending: str = ""
    owner: str = ""
    spending_limit: float | None = None  # 0 is none, and None follows the settings

    @property
    def name(self) -> str:
        return self.title or self.prompt


class SessionChanges(TypedDict, total=False):
    workspace: str
    title: str
    outcome: SessionState
    mode: Mode | None
    archived: bool
    unread: bool
    draft: str
    pending: str
    spending_limit: float | None


FIELDS = SessionRecord.__struct_fields__


def new_record(workspace: str) -> SessionRecord:
    """Makes the record of a new session, which is not stored until there is something to keep."""
    now = time.time()
    return SessionRecord(os.urandom(5).hex(), workspace, now, now)


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, record: SessionRecord) -> None:
        """Stores the record, unless its session is there already. One that was deleted is refused."""

        def insert(connection: sqlite3.Connection) -> None:
            sql = f"INSERT OR IGNORE INTO sessions ({', '.join(FIELDS)}) VALUES ({', '.join('?' * len(FIELDS))})"
            added = connection.execute(sql, msgspec.structs.astuple(record)).rowcount
            if added and self._database.files.is_deleted(record.id):  # another process still had it open
                raise RolltopError(f"Session {record.id} has been deleted. Start a new one.")

        self._database.atomically(insert)

    def update(self, id: str, **changes: Unpack[SessionChanges]) -> None:
        values = [well_formed(value) if isinstance(value, str) else value for value in changes.values()]
        columns = ", ".join(f"{name} = ?" for name in changes)
        self._database.change(f"UPDATE sessions SET {columns} WHERE id = ?", [*values, id])

    def add_owned(self, record: SessionRecord) -> bool:
        """Stores the record if it is new and its owner is still there, and returns whether it did."""
        with self._database.transaction():
            if fits := self.get(record.owner) is not None and self.get(record.id) is None:
                self.add(record)
        return fits

    def suggest_title(self, id: str, title: str) -> None:
        """Sets the title, unless the session has one."""
        self._database.change("UPDATE sessions SET title = ? WHERE id = ? AND title = ''", [title, id])

    def get(self, id: str) -> SessionRecord | None:
        return next(iter(self._select("WHERE id = ?", id)), None)

    def find(self, id: str) -> SessionRecord:
        """Finds a session by its id, or by a start of the id that fits no other."""
        id = well_formed(id)
        if record := self.get(id):
            return record
        matches = self._select("WHERE substr(id, 1, ?) = ? LIMIT 2", len(id), id) if len(id) >= 4 else []
        if len(matches) != 1:
            problem = "More than one session starts with" if matches else "There is no session"
            raise RolltopError(f"{problem} {id!r}. `rolltop sessions` lists them.")
        return matches[0]

    def all(self) -> list[SessionRecord]:
        """Lists the sessions, newest first, including those that have only a draft so far."""
        return self._select("WHERE owner = '' ORDER BY updated DESC")

    def owned_by(self, id: str) -> list[SessionRecord]:
        return self._select("WHERE owner = ? AND owner != '' ORDER BY created", id)

    def latest(self, workspace: str) -> SessionRecord | None:
        clause = "WHERE workspace = ? AND prompt != '' AND owner = '' ORDER BY updated DESC LIMIT 1"
        return next(iter(self._select(clause, workspace)), None)

    def _select(self, clause: str, *values: object) -> list[SessionRecord]:
        rows = self._database.rows(f"SELECT {', '.join(FIELDS)} FROM sessions {clause}", values)
        return [_record(*row) for row in rows]


def _record(*row: Any) -> SessionRecord:
    record = SessionRecord(*row)
    return msgspec.structs.replace(record, archived=bool(record.archived), unread=bool(record.unread))
