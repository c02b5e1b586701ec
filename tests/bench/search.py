"""Search over a million entries, against a bare FTS5 query: python -m tests.bench.search [ENTRIES]"""

import random
import string
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median

from rolltop.core.entries import ToolResult, User
from rolltop.core.home import Home
from rolltop.store.sessions import new_record
from rolltop.store.store import Store

A_SESSION = 1000


def fill(store, entries):
    """Words are as unevenly common as in real text. Returns them, commonest first."""
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 10))) for _ in range(50_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(entries // A_SESSION):
        record = new_record("/project")
        store.sessions.add(record)
        with store.database.transaction():
            for n in range(A_SESSION):
                text = " ".join(chance.choices(words, cum_weights=weights, k=30))
                store.log(record.id).append(ToolResult(text=text, call="1", name="shell") if n % 2 else User(text=text))
    store.search.catch_up()
    return words


def milliseconds(work, *arguments):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        work(*arguments)
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def main(entries=1_000_000):
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Home(Path(scratch), Path(scratch)))
        words = fill(store, entries)
        queries = {
            "the commonest word": words[0],
            "a rare word": words[-1],
            "two common words": f"{words[1]} {words[2]}",
            "a phrase of common words": f"{words[3]}_{words[4]}_{words[5]}",
            "the start of a common word": max(words[:5], key=len)[:3],
            "no match": "0nothing0",
        }
        ranked = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rank LIMIT 50"
        for name, query in queries.items():
            ours, bare = (
                milliseconds(store.search.find, query),
                milliseconds(store.database.rows, ranked, [query + "*"]),
            )
            print(f"{name:28}{ours:8.1f} ms   ranking every match {bare:8.1f} ms   ({ours / bare:.2f}x)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
