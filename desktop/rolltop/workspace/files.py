"""Loading and saving a file so that no failure leaves it damaged. All of it blocks."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rolltop.core.errors import RolltopError
from rolltop.workspace.versions import LARGE


class FileError(RolltopError):
    """The message goes on from the file's name."""


class ChangedError(FileError):
    """Someone else saved the file first."""


def require_regular(path: Path) -> os.stat_result:
    """Opening a FIFO or a device could wait or read for ever."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise FileError("is a folder. Name a file in it.")
    if not stat.S_ISREG(status.st_mode):
        raise FileError("is a pipe, socket or device, not a file.")
    return status


def load(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        if require_regular(path).st_size > LARGE:
            raise FileError(f"is over {LARGE >> 20} MB. Change it with a command.")
        return path.read_bytes()
    except FileNotFoundError:
        return None


def save(path: Path, data: bytes, expected: bytes | None, rescue: Path) -> None:
    """Replaces `expected` with `data` at a resolved path. A file written in place has a copy in `rescue` meanwhile."""
    if Path(os.path.realpath(path)) != path or load(path) != expected:
        raise ChangedError("changed meanwhile. Read it again.")
    if expected is None:
        path.parent.mkdir(parents=True, exist_ok=True)
        _replace(path, data, None, rescue.parent)
        return
    if not os.access(path, os.W_OK):
        raise FileError("is read-only.")
    status = path.stat()
    if status.st_nlink == 1:
        # A locked folder, or an owner who cannot be kept, leaves only writing in place.
        with suppress(PermissionError):
            _replace(path, data, status, rescue.parent)
            return
    _overwrite(path, data, expected, rescue)


def _replace(path: Path, data: bytes, old: os.stat_result | None, aside: Path) -> None:
    beside = path.with_name(f".rolltop-{os.urandom(4).hex()}.tmp")
    draft = beside
    try:
        draft = _draft(beside, data, 0o600 if old else 0o666, aside)
        if old:
            new = draft.stat()
            if sys.platform != "win32" and (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.chown(draft, old.st_uid, old.st_gid)
            shutil.copystat(path, draft)
            os.utime(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _draft(path: Path, data: bytes, mode: int, aside: Path) -> Path:
    """Where the system allows, it gets a name only once it is whole, and `aside`: a crash then leaves no litter."""
    if sys.platform == "linux":
        with suppress(OSError), os.fdopen(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, mode), "wb") as file:
            _fill(file, data)
            for name in (aside / path.name, path):
                with suppress(OSError):
                    os.link(f"/proc/self/fd/{file.fileno()}", name, src_dir_fd=file.fileno(), follow_symlinks=True)
                    return name
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        _fill(file, data)
    return path


def _overwrite(path: Path, data: bytes, old: bytes, rescue: Path) -> None:
    rescue.mkdir(parents=True, exist_ok=True)
    copy = rescue / f"{os.urandom(4).hex()}-{path.name[-100:]}"
    _replace(copy, old, None, rescue)
    try:
        _in_place(path, data)
    except OSError as error:
        try:
            _in_place(path, old)
        except OSError:
            raise FileError(f"could not be written ({error.strerror}). Its old content is in {copy}.") from error
        copy.unlink()
        raise
    copy.unlink()


def _in_place(path: Path, data: bytes) -> None:
    # The old blocks are kept until the end, so that a full disk still has room to put the old content back.
    with path.open("r+b") as file:
        _fill(file, data)
        file.truncate()


def _fill(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())
