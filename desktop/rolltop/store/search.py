"""Full-text search over every session. The index catches up between turns, so that a step never pays for it."""

import json
import math
import re
import sqlite3
import time
from functools import cache
from itertools import chain
from unicodedata import normalize

from rolltop.core.record import Record
from rolltop.core.text import one_line, well_formed
from rolltop.store.database import Database

BATCH_ROWS, BATCH_CHARACTERS = 500, 300_000
RANKED = 400  # of the newest matches: ranking all of a million takes most of a second
EXCERPT = 160
WORD = re.compile(r"[^\W_]+")
ANYWHERE = "SELECT rowid AS seq FROM search WHERE search MATCH ?1"
# The bounds spare a walk through the matches that are older or newer than all of these sessions.
IN_SCOPE = """SELECT seq FROM search CROSS JOIN entries ON seq = search.rowid WHERE search MATCH ?1
    AND +session IN (SELECT value FROM json_each(?3)) AND ts >= ?4 AND ts < ?5
    AND search.rowid >= (SELECT min((SELECT seq FROM entries WHERE session = value ORDER BY id)) FROM json_each(?3))
    AND search.rowid <=
        (SELECT max((SELECT seq FROM entries WHERE session = value ORDER BY id DESC)) FROM json_each(?3))
"""


class SearchScope(Record, frozen=True):
    """The sessions to search, and the span of Unix time."""

    sessions: tuple[str, ...]
    since: float = 0
    before: float = math.inf


class SearchHit(Record, frozen=True):
    session: str
    entry: int
    role: str
    ts: float
    excerpt: str


class SearchIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, text: str, limit: int = 50, scope: SearchScope | None = None) -> list[SearchHit]:
        """Entries that hold every word of `text`, best first. The last word may be the start of one."""
        if not (phrases := _phrases(text)):
            return []
        self.catch_up()
        query = " ".join(f'"{phrase}"' for phrase in phrases)
        found = self._newest(query, scope)
        if len(found) < limit and len(phrases[-1]) > 1:  # a prefix costs as much as all of its matches
            found += [seq for seq in self._newest(query + "*", scope) if seq not in found]
        near = match_pattern(text)
        return [hit for seq in found[:limit] for hit in self._hit(seq, near)]

    def within(self, session: str, words: list[str], limit: int) -> list[int]:
        """The entries of one session that hold any of the words, best first."""
        self.catch_up()
        rows = self._database.rows(
            """SELECT id FROM search CROSS JOIN entries ON seq = search.rowid WHERE search MATCH ?1 AND session = ?2
            AND search.rowid >= (SELECT seq FROM entries WHERE session = ?2 AND id = 1)
            ORDER BY bm25(search) LIMIT ?3""",
            [" OR ".join(f'"{word}"' for word in words), session, limit],
        )
        return [id for (id,) in rows]

    def catch_up(self) -> None:
        while self._database.rows("SELECT 1 FROM entries WHERE seq > (SELECT seq FROM search_progress) LIMIT 1"):
            self._database.atomically(self._index_batch)
            time.sleep(0.001)  # lets a waiting writer in

    def forget(self, connection: sqlite3.Connection, session: str) -> None:
        """Unindexes a session. Call it in the deleting transaction, before the entries go; then `purge`."""
        connection.execute(
            """INSERT INTO search (search, rowid, text) SELECT 'delete', seq, text FROM searchable
            WHERE session = ? AND seq <= (SELECT seq FROM search_progress) ORDER BY seq""",
            [session],
        )

    def purge(self) -> None:
        """Rewrites the index a little at a time. Until then it only marks forgotten words as deleted."""
        pages = -200  # a negative count starts a merge of everything
        while True:
            with self._database.transaction() as connection:
                before = connection.total_changes
                connection.execute("INSERT INTO search (search, rank) VALUES ('merge', ?)", [pages])
                if connection.total_changes - before < 2:
                    return
            time.sleep(0.001)

    def _index_batch(self, connection: sqlite3.Connection) -> None:
        (start,) = connection.execute("SELECT seq FROM search_progress").fetchone()
        end, size = start, 0
        rows = connection.execute("SELECT seq, length(text) FROM entries WHERE seq > ? LIMIT ?", [start, BATCH_ROWS])
        for seq, length in rows:
            end, size = seq, size + length
            if size > BATCH_CHARACTERS:
                break
        rows.close()
        connection.execute(
            "INSERT INTO search (rowid, text) SELECT seq, text FROM searchable WHERE seq > ? AND seq <= ?", [start, end]
        )
        connection.execute("UPDATE search_progress SET seq = ?", [end])

    def _newest(self, query: str, scope: SearchScope | None) -> list[int]:
        """What people and models said comes before what tools printed, and within each the newest comes first."""
        values = [query, RANKED, *([json.dumps(scope.sessions), scope.since, scope.before] if scope else [])]
        rows = self._database.rows(
            f"SELECT seq FROM ({IN_SCOPE if scope else ANYWHERE} ORDER BY search.rowid DESC LIMIT ?2)"
            " JOIN entries USING (seq) ORDER BY role = 'tool', ts DESC",
            values,
        )
        return [seq for (seq,) in rows]

    def _hit(self, seq: int, near: re.Pattern[str]) -> list[SearchHit]:
        rows = self._database.rows("SELECT session, id, role, ts, text FROM searchable WHERE seq = ?", [seq])
        return [SearchHit(session, id, role, ts, _excerpt(text, near)) for session, id, role, ts, text in rows]


def match_pattern(text: str) -> re.Pattern[str]:
    """Returns a pattern for where the index would find a word of `text`: at a word's start, whatever its accents."""
    spelt = ("".join(map(_any_accent, phrase)).replace(" ", r"[\W_]+") for phrase in _phrases(text))
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(sorted(spelt, key=len, reverse=True)) or '(?!)'})", re.IGNORECASE)


def _phrases(text: str) -> list[str]:
    return [" ".join(words) for part in well_formed(text).split()[:32] if (words := WORD.findall(part))]


@cache
def _any_accent(letter: str) -> str:
    plain = normalize("NFD", letter)[0].lower()
    latin = map(chr, chain(range(0xC0, 0x250), range(0x1E00, 0x1F00)))
    accented = "".join(one for one in latin if normalize("NFD", one)[0] == plain)
    return f"[{plain}{accented}]" if accented else letter


def _excerpt(text: str, near: re.Pattern[str]) -> str:
    match = near.search(text)
    start = max(0, match.start() - EXCERPT // 4) if match else 0
    return ("…" if start else "") + one_line(text[start : start + EXCERPT * 8], EXCERPT)
