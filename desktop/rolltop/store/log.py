"""One session's append-only log, and the saved pieces of the reply and output that are still streaming."""

import time
from collections import defaultdict
from collections.abc import Iterable

from rolltop.core.entries import Assistant, Body, Entry, ToolResult, TurnEnd, User, role
from rolltop.core.text import first_line
from rolltop.store.branch import Branch
from rolltop.store.database import Database
from rolltop.store.entry_rows import COLUMNS, INSERT, decode_entry, encode_body

PROMPT_WIDTH = 200
TEXT, REASONING = "text", "reasoning"
USER_SHELL = "user"  # starts the names of the streams of the user's own commands, which outlast a turn
NAME_BY_FIRST_PROMPT = """UPDATE sessions SET prompt = ?1 WHERE id = ?2 AND (prompt = '' OR prompt GLOB '!*'
    AND NOT EXISTS (SELECT 1 FROM entries WHERE session = ?2 AND role = 'user' AND id < ?3))"""


def output_of(call: str) -> str:
    """Names the in-flight stream of a call's output; the reply's streams are `TEXT` and `REASONING`."""
    return f"output {call}"


def prompt_line(prompt: User) -> str:
    return first_line(prompt.text, PROMPT_WIDTH) or "(image)"


class SessionLog:
    """One session's entries. Anyone may read them; to write, hold the session's `WriterLock`."""

    def __init__(self, database: Database, session: str) -> None:
        self._database, self._session = database, session

    def head(self) -> int:
        rows = self._database.rows("SELECT head FROM sessions WHERE id = ?", [self._session])
        return int(rows[0][0]) if rows else 0

    def next_id(self) -> int:
        rows = self._database.rows("SELECT max(id) FROM entries WHERE session = ?", [self._session])
        return int(rows[0][0] or 0) + 1

    def branch(self, head: int | None = None) -> Branch:
        return Branch(self._database, self._session, self.head() if head is None else head)

    def tips(self) -> list[int]:
        """The last entry of every branch, oldest first."""
        rows = self._database.rows(
            """SELECT id FROM entries WHERE session = ?1
            EXCEPT SELECT parent FROM entries WHERE session = ?1 ORDER BY 1""",
            [self._session],
        )
        return [id for (id,) in rows]

    def has_forked(self) -> bool:
        query = "SELECT 1 FROM entries INDEXED BY entries_jumps WHERE session = ? AND parent != id - 1 LIMIT 1"
        return bool(self._database.rows(query, [self._session]))

    def outline(self, after: int) -> list[tuple[int, int, str]]:
        """The id, parent and role of each later entry, on any branch."""
        query = "SELECT id, parent, role FROM entries WHERE session = ? AND id > ? ORDER BY id"
        return self._database.rows(query, [self._session, after])

    def entry(self, id: int) -> Entry | None:
        if not 0 < id < 2**63:
            return None
        rows = self._database.entry_rows(
            f"SELECT {COLUMNS} FROM entries WHERE session = ? AND id = ?", [self._session, id]
        )
        return decode_entry(rows[0]) if rows else None

    def append(self, body: Body, ts: float | None = None) -> Entry:
        """Commits the entry after the head, and in the same transaction drops the pieces that it replaces."""
        body, rest = encode_body(body)
        with self._database.transaction() as connection:
            entry = Entry(self.next_id(), self.head(), time.time() if ts is None else ts, body)
            connection.execute(INSERT, [self._session, entry.id, entry.parent, entry.ts, role(body), rest, body.text])
            self._update_session(entry)
        return entry

    def move_head(self, id: int) -> None:
        """Makes `id` the head. Later entries stay, as a branch of their own."""
        self._database.change("UPDATE sessions SET head = ?, outcome = '' WHERE id = ?", [id, self._session])

    def name_by_command(self, command: str) -> None:
        """Lists a session that has no prompt yet by the user's command, until its first prompt comes."""
        name = first_line(f"!{command}", PROMPT_WIDTH)
        self._database.change("UPDATE sessions SET prompt = ? WHERE id = ? AND prompt = ''", [name, self._session])

    def save_in_flight(self, pieces: Iterable[tuple[str, str]]) -> None:
        with self._database.transaction() as connection:
            connection.executemany(
                "INSERT INTO in_flight (session, stream, text) VALUES (?, ?, ?)",
                [(self._session, stream, text) for stream, text in pieces],
            )

    def in_flight(self) -> dict[str, str]:
        streams = defaultdict(list)
        rows = self._database.rows("SELECT stream, text FROM in_flight WHERE session = ? ORDER BY seq", [self._session])
        for stream, text in rows:
            streams[stream].append(text)
        return {stream: "".join(pieces) for stream, pieces in streams.items()}

    def has_in_flight(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM in_flight WHERE session = ? LIMIT 1", [self._session]))

    def drop_in_flight(self, *streams: str) -> None:
        for stream in streams:
            self._database.change("DELETE FROM in_flight WHERE session = ? AND stream = ?", [self._session, stream])

    def _update_session(self, entry: Entry) -> None:
        """Updates the session's row and its in-flight pieces for a newly appended entry."""
        change, session = self._database.change, self._session
        change("UPDATE sessions SET head = ?, updated = ? WHERE id = ?", [entry.id, entry.ts, session])
        match entry.body:
            case User():
                prompt = prompt_line(entry.body)
                change(NAME_BY_FIRST_PROMPT, [prompt, session, entry.id])
            case Assistant():
                self.drop_in_flight(TEXT, REASONING)
            case ToolResult(call=call):
                self.drop_in_flight(output_of(call))
            case TurnEnd(outcome=outcome):
                change("UPDATE sessions SET outcome = ? WHERE id = ?", [outcome, session])
                change("DELETE FROM in_flight WHERE session = ? AND stream NOT GLOB ?", [session, f"{USER_SHELL} *"])
