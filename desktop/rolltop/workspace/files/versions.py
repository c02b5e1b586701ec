"""File versions: strings that say which content of a file, and how many of its lines, the model has seen.

A stamp is cheaper: it tells from a file's metadata alone whether the file may have changed.
"""

import hashlib
import os
import stat
from pathlib import Path

# Larger files are neither edited nor hashed.
LARGE = 64 << 20

Stamp = tuple[int, ...]


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_stamp(path: str | Path) -> Stamp:
    """The stamp of the file that a path leads to, which is empty if there is none."""
    try:
        return stamp_of(os.stat(path))  # noqa: PTH116 (a Path would cost more than the call)
    except (OSError, ValueError):
        return ()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_version(path: Path) -> str | None:
    """The file's current version, or None if it is no readable file. Call it from a worker thread."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size > LARGE:
            return f"{status.st_size}@{status.st_mtime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def partial_version(version: str, lines: int) -> str:
    """The version of a file of which the model has seen only so many of the first lines."""
    return f"{version}/{lines}"


def full_version(version: str) -> str:
    return version.partition("/")[0]


def lines_seen(known: str, version: str) -> int | None:
    """How many of the first lines of `version` the model has seen. None for all of them."""
    if known == version:
        return None
    return int(known.partition("/")[2]) if full_version(known) == version else 0
