"""Compares the versions of one file for a review. Call its functions from a worker thread."""

import hashlib
import os
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path

from msgspec.structs import replace

from rolltop.agent.review.files import Comparison, ListedFile, RevertState, Staging
from rolltop.workspace.checkpoints.large_files import LARGE
from rolltop.workspace.checkpoints.restore import state_now
from rolltop.workspace.checkpoints.states import PathState
from rolltop.workspace.files.diffing import changes, hunks_of
from rolltop.workspace.review.lines import Lines, lines_of, locate
from rolltop.workspace.review.repository_files import StatusEntry

TOO_LARGE, BINARY = "Too large to show", "Binary file"
_EMPTY = Lines([], [], [])


def state_on_disk(root: Path, file: ListedFile) -> PathState | None:
    """A large file is read only if it may be one of the recorded versions. Otherwise its size and time stand for it."""
    known = (file.recorded.before, file.recorded.after) if file.recorded else (None,)
    return state_now(root, file.path, *known)


def read_disk(root: Path, file: ListedFile) -> tuple[PathState | None, bytes | None]:
    """The state comes first: if the file changes in between, no action will find it as it was shown."""
    state = state_on_disk(root, file)
    with suppress(OSError):
        if state and state.kind == "link":
            return state, os.fsencode((root / file.path).readlink())
        if state and state.kind == "file" and state.size <= LARGE:
            return state, (root / file.path).read_bytes()
    return state, None


def unshown(file: ListedFile, now: PathState | None, note: str) -> Comparison:
    """The comparison of a file whose lines are not shown."""
    first = file.recorded.before if file.recorded else file.base
    sides = repr((file.path, file.was, first and (first.parts if isinstance(first, PathState) else first.id), now))
    state: RevertState = ""
    if file.recorded and now != file.recorded.after:
        state = "reverted" if now == file.recorded.before else "changed"
    return Comparison(file, now, hashlib.sha256(sides.encode()).hexdigest()[:20], note, state=state)


def compared(
    file: Comparison, old: bytes | None, new: bytes | None, disk: bytes | None, legacy: str, converted: bool = False
) -> Comparison:
    """Adds the lines to what `unshown` returned. None stands for a version in which the file does not exist."""
    before = _EMPTY if old is None else lines_of(old, legacy)
    converted = converted and b"\r\n" not in (old or b"")  # git leaves alone what it already has with CRLF
    after = _EMPTY if new is None else lines_of(new, legacy, converted)
    if before is None or after is None:
        return replace(file, note=join_notes(BINARY, file.note))
    alike = before.family == after.family
    found = changes(before.keys, after.keys) if alike else changes(before.text, after.text)
    edges = accumulate(map(len, hunks_of(found)), initial=0)
    file = replace(file, before=before, after=after, changes=found, hunks=[range(*pair) for pair in pairwise(edges)])
    file = replace(file, added=sum(len(one.new) for one in found), removed=sum(len(one.old) for one in found))
    if old is None or new is None:
        return replace(file, note=file.note or "Empty file" * (not found))
    if not alike:
        return replace(file, note=join_notes("The encoding changed", file.note))
    return found_on_disk(file, disk, legacy, after if disk == new else None)


def found_on_disk(file: Comparison, disk: bytes | None, legacy: str, current: Lines | None = None) -> Comparison:
    """Finds a comparison's changes in the bytes that are on disk now."""
    if file.before and file.after and disk is not None and file.now and file.now.kind == "file":
        current = current or lines_of(disk, legacy, file.after.converted)
        if current and current.family == file.before.family == file.after.family:
            located = locate(file.before.keys, file.after.keys, file.changes, current.keys)
            return replace(file, current=current, located=located)
    return replace(file, current=None, located=[])


def staging_of(
    file: Comparison, entries: dict[str, StatusEntry], head: bytes | None, index: bytes | None, converted: bool
) -> Staging:
    """Without all three versions as text, only the whole file can be staged."""
    if not (file.current and head is not None and index is not None):
        return Staging(entries)
    first, staged, disk = lines_of(head, "latin-1"), lines_of(index, "latin-1"), file.current
    if not (first and staged and first.family == staged.family == disk.family):
        return Staging(entries)
    if converted and b"\r\n" not in index:
        disk = replace(disk, keys=[line.replace("\r\n", "\n") for line in disk.raw])
    shown = file.before and file.after and (file.before.keys, file.after.keys) == (first.keys, disk.keys)
    found = file.changes if shown else changes(first.keys, disk.keys)
    return Staging(entries, first, staged, disk, found, locate(first.keys, disk.keys, found, staged.keys))


def join_notes(*notes: str) -> str:
    return ". ".join(filter(None, notes))
