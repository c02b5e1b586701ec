"""Carries the small entries of a session's /tmp, such as a script that shows a bug, from its closing to its next turn.

What it had in the machine's /tmp stays there, and is shared with it again if nobody has changed it.
Commands control what is there, so only plain files and folders are taken, and no link is followed. Both functions
touch the disk: call them from a worker thread.
"""

import json
import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

from rolltop.workspace.sandbox.layout import TMP
from rolltop.workspace.sandbox.private_home import delete_folder
from rolltop.workspace.sandbox.scratch import ScratchFolder

# Files of an entry, and bytes of all of them: enough for the second checkout that the prompt sends the model here for.
MOST_FILES, MOST_BYTES = 3_000, 10_000_000
_UNUSED_DAYS = 30


def put_away(tmp: ScratchFolder, kept: Path) -> None:
    """Moves the entries to `kept`, the smallest first, once no command runs. What other sessions left long ago goes."""
    sizes = {path: size for path in tmp.entries() if (size := _size(path))}
    room = MOST_BYTES
    for path in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[path]) >= 0:
            with suppress(OSError):
                (kept / "files").mkdir(0o700, parents=True, exist_ok=True)
                if not os.path.lexists(kept / "files" / path.name):
                    shutil.move(path, kept / "files" / path.name)
    if tmp.is_made:
        with suppress(OSError):
            kept.mkdir(parents=True, exist_ok=True)
            lost = {path.name for path in tmp.entries()} | (_lost(kept) or set())
            (kept / "lost.json").write_text(json.dumps(sorted(lost)))
    if shared := {path.name: found for path in tmp.shared() if not tmp.holds(path.name) and (found := _identity(path))}:
        with suppress(OSError):
            kept.mkdir(parents=True, exist_ok=True)
            (kept / "shared.json").write_text(json.dumps(shared))
    for other in kept.parent.glob("*") if tmp.is_made else ():
        with suppress(OSError):
            if other.stat().st_mtime < time.time() - _UNUSED_DAYS * 86400:
                delete_folder(other)


def bring_back(tmp: ScratchFolder, kept: Path) -> None:
    for path in list(kept.glob("files/*")):
        with suppress(OSError):
            if not os.path.lexists(tmp.folder / path.name):
                shutil.move(path, tmp.folder / path.name)
    with suppress(OSError, ValueError):
        for name, identity in json.loads((kept / "shared.json").read_text()).items():
            if _identity(TMP / name) == identity:
                tmp.share_again(name)
    tmp.lost = _lost(kept)
    delete_folder(kept)


def _lost(kept: Path) -> set[str] | None:
    """The entries that were not kept, or None if no closing has recorded them."""
    with suppress(OSError, ValueError):
        return set(json.loads((kept / "lost.json").read_text()))
    return None


def _identity(path: Path) -> list[int]:
    """A new file can get the inode of a deleted one, so the time of the last change counts too."""
    with suppress(OSError):
        status = path.lstat()
        return [status.st_dev, status.st_ino, status.st_ctime_ns]
    return []


def _size(entry: Path) -> int:
    """The bytes of an entry, or 0 for one that cannot be kept whole."""
    paths, size = [entry], 0
    try:
        for path in paths:
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                paths += path.iterdir()
            elif stat.S_ISREG(status.st_mode):
                size += status.st_size
            else:
                return 0
            if len(paths) > MOST_FILES:
                return 0
    except OSError:
        return 0
    return size
