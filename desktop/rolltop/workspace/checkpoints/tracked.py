"""Says whether git tracks anything in a folder. It looks in the index itself, since a paused command may be waiting."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_NAME_LENGTH, _EXTENDED = 0xFFF, 0x4000  # of the two bytes of flags ahead of each name
_HEADER, _STATUS, _ID_SIZES = 12, 40, (20, 32)  # in bytes


def holds_tracked_files(folder: Path) -> bool:
    with suppress(OSError, StopIteration):
        top = next(above for above in folder.parents if (above / ".git").exists())
        git = top / ".git"
        if git.is_file():  # a worktree or a submodule
            git = top / os.fsdecode(git.read_bytes().removeprefix(b"gitdir:").strip())
        name = os.fsencode(folder.relative_to(top).as_posix())
        return any(_has_folder(index, name) for index in (git / "index", *git.glob("sharedindex.*")) if index.is_file())
    return False


def _has_folder(path: Path, folder: bytes) -> bool:
    with path.open("rb") as file:
        if file.read(8) == b"DIRC\0\0\0\4":
            status = os.fstat(file.fileno())
            return b"\0%b/" % folder in _folders_of_version_4(path, (status.st_ino, status.st_size, status.st_mtime_ns))
        index = file.read()
    names = re.finditer(re.escape(folder) + rb"/[^\0]*", index)
    return any(int.from_bytes(index[name.start() - 2 : name.start()]) & _NAME_LENGTH == len(name[0]) for name in names)


@lru_cache(maxsize=2)
def _folders_of_version_4(path: Path, version: tuple[int, ...]) -> bytes:
    """Lists the folders, each after a NUL. The index does not say how long its ids are, so both sizes are tried."""
    index = path.read_bytes()
    for id_size in _ID_SIZES:
        with suppress(ValueError, IndexError):
            return b"".join(b"\0%b/" % folder for folder in _folders(index, id_size))
    return b""


def _folders(index: bytes, id_size: int) -> set[bytes]:
    """Each name is given as how many bytes to drop from the one before, and what to add then."""
    folders, name, at = set(), b"", _HEADER
    for _ in range(int.from_bytes(index[8:_HEADER])):
        at += _STATUS + id_size + 2
        flags = int.from_bytes(index[at - 2 : at])
        at += 2 * bool(flags & _EXTENDED)
        dropped = index[at] & 0x7F
        while index[at] & 0x80:
            at += 1
            dropped = (dropped + 1) << 7 | index[at] & 0x7F
        end = index.index(b"\0", at + 1)
        name, at = name[: len(name) - dropped] + index[at + 1 : end], end + 1
        if min(len(name), _NAME_LENGTH) != flags & _NAME_LENGTH:
            raise ValueError(name)
        folders.add(name.rpartition(b"/")[0])
    return folders
