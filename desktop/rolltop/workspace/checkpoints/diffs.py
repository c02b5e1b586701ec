"""Turns recorded changes into the diffs that a person reads."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from rolltop.core.diffs import FileDiff
from rolltop.workspace.checkpoints.snapshot_store import SnapshotStore
from rolltop.workspace.checkpoints.states import PathChange, PathState, is_folder, repository_of
from rolltop.workspace.files.diffing import file_diff

_LARGEST = 4 << 20
_MOST_BYTES, _MOST_PATCHES = 32 << 20, 1000


def label(path: str) -> str:
    """A path as text: a file's name can hold bytes that are none."""
    return os.fsencode(path).decode(errors="replace")


def visible(changes: Iterable[PathChange]) -> list[PathChange]:
    """The changes worth naming: folders go without saying, and a repository counts as one thing."""
    return [
        change
        for change in changes
        if repository_of(change.path) == change.path
        or (not repository_of(change.path) and any(s and not is_folder(s) for s in (change.before, change.after)))
    ]


def diffs_of(
    changes: Iterable[PathChange],
    store: SnapshotStore,
    legacy: str,
    on_disk: Path | None = None,
    largest: int = _LARGEST,
) -> Iterator[FileDiff]:
    """With `on_disk`, the earlier side of each change is read from that workspace and not from the store."""
    room = _MOST_BYTES
    for count, change in enumerate(changes):
        sides = [state for state in (change.before, change.after) if state]
        size = sum(state.size for state in sides if state.parts)
        room -= size if size <= largest else 0
        if note := why_unshown(sides, size > largest, room < 0 or count >= _MOST_PATCHES):
            yield FileDiff(label(change.path), kind_of_change(change), note=note)
            continue
        try:
            before = _disk(on_disk / change.path, change.before) if on_disk else saved_bytes(store, change.before)
            diff = file_diff(label(change.path), before, saved_bytes(store, change.after), legacy)
        except OSError:
            diff = FileDiff(label(change.path), "modified", note="Cannot be shown")
        yield replace(diff, change=kind_of_change(change), note=diff.note or remark_on(change))


def kind_of_change(change: PathChange) -> Literal["created", "modified", "deleted"]:
    return "created" if change.before is None else "deleted" if change.after is None else "modified"


def why_unshown(sides: list[PathState], too_large: bool, too_many: bool) -> str:
    if why := next((state.why for state in sides if state.why), ""):
        return f"Not in checkpoints: {why}"
    if any(state.kind == "unsure" for state in sides):
        return "Changed again by someone else"
    return "Too large to show" if too_large else "Too many changes to show" if too_many else ""


def remark_on(change: PathChange) -> str:
    before, after = change.before, change.after
    kinds = [state.kind for state in (before, after) if state]
    if before and after and before.kind != after.kind:
        return f"A {before.kind} becomes a {after.kind}"
    if before and after and before.mode != after.mode:
        return f"Mode {before.mode:o} becomes {after.mode:o}"
    return "Link" if "link" in kinds else "Folder" if "folder" in kinds else ""


def saved_bytes(store: SnapshotStore, state: PathState | None) -> bytes | None:
    return None if state is None else b"".join(store.content(state))


def _disk(path: Path, state: PathState | None) -> bytes | None:
    if state is None or is_folder(state):
        return None
    return os.fsencode(path.readlink()) if state.kind == "link" else path.read_bytes()
