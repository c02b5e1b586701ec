"""A copy of the store as it was at one moment, made while others go on writing."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from rolltop.store.database import Database, StoreError


def back_up(database: Database, target: Path) -> None:
    """The copy is one file that only its owner can read. It gets its name once it is whole and checked."""
    if os.path.lexists(target):
        raise StoreError(f"{target} exists, and was left as it is. Give another name.")
    try:
        handle, name = tempfile.mkstemp(prefix=f".{target.name}.", suffix=".partial", dir=target.parent)
        try:
            with os.fdopen(handle, "rb+") as partial:
                _copy(database.path, name)
                os.fsync(partial.fileno())
            Path(name).rename(target)
        finally:
            Path(name).unlink(missing_ok=True)
    except (OSError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "strerror", None) or error
        raise StoreError(f"Cannot back up to {target} ({cause}). The store is unchanged.") from error


def _copy(source: Path, target: str) -> None:
    with closing(sqlite3.connect(source, timeout=60)) as store, closing(sqlite3.connect(target)) as copy:
        store.backup(copy)  # in one step, which reads a snapshot and holds up no writer
        (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(f"the store is damaged: {verdict}")
