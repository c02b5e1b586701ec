"""What checkpoints hold, and what they leave out."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rolltop.core.settings import CheckpointSettings
from rolltop.workspace.listing import entries_of, repository_top

LARGEST_FILE = 32 << 20
MOST_FILES = 250_000
REPOSITORIES = frozenset({".git", ".hg", ".svn", ".jj"})
_LARGEST_REPOSITORY, _MOST_IN_REPOSITORY = 64 << 20, 5000

REBUILT = "a dependency or build folder"
HUGE = f"larger than {LARGEST_FILE >> 20} MB"
HISTORY = "version history"
PRIVATE = "a folder of settings or keys"
BEYOND = "beyond what checkpoints have room for"
UNREADABLE = "not readable"
SPECIAL = "not an ordinary file"

_PACKAGES = {"node_modules", "bower_components", ".venv", ".tox", ".nox", ".pnpm-store", ".dart_tool", ".gradle"}
_CACHES = {"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".parcel-cache", ".turbo", ".next", ".nuxt"}
_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta")
# Some projects keep sources under these names, so they count as built only where they are ignored.
_OFTEN_BUILT = frozenset({"build", "dist", "target", "coverage", "htmlcov", ".cache", ".svelte-kit", "Pods"})


def folder_left_out(folder: Path) -> str | None:
    """Why checkpoints do not look into this folder of a workspace. Blocks."""
    if folder.name in REPOSITORIES:
        return None if _fits(folder, _MOST_IN_REPOSITORY, _LARGEST_REPOSITORY) else HISTORY
    if not REPOSITORIES.isdisjoint(folder.parts):
        return None
    if folder.name in _PACKAGES or folder.name in _CACHES or (folder.name in _OFTEN_BUILT and _ignored(folder)):
        return REBUILT
    if any(os.path.lexists(f"{folder}/{mark}") for mark in _MARKS):
        return REBUILT
    if (folder.name.startswith(".") or folder.name in ("Library", "AppData")) and folder.parent == Path.home():
        return PRIVATE
    return None


def unprotected(root: Path, path: Path, room: int = CheckpointSettings().room) -> str | None:
    """Why something at or under `path` is in no checkpoint and cannot simply be rebuilt, or None. Blocks."""
    if not path.is_relative_to(root):
        return f"{path} is outside the workspace" if os.path.lexists(path) else None
    inside = path.relative_to(root)
    for above in reversed([inside, *inside.parents][:-1]):
        if why := _reason(root / above):
            return None if why == REBUILT else f"{above.as_posix()} is {why}"
    if not os.path.lexists(path):
        return None
    if not _workspace_fits(root, room, int(time.monotonic() // 60)):
        return f"this workspace goes {BEYOND}"
    for entry, why in _survey(path) if not path.is_symlink() else ():
        # A small repository that goes whole, with the folder that it is in, is held.
        if why and why != REBUILT and (why != HISTORY or folder_left_out(Path(entry.path))):
            return f"{Path(entry.path).relative_to(root).as_posix()} is {why}"
    return None


def _reason(path: Path) -> str | None:
    """A repository is put back only if it was deleted whole, so no part of one counts as held."""
    try:
        status = path.lstat()
    except OSError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return HISTORY if path.name in REPOSITORIES else folder_left_out(path)
    return HUGE if status.st_size > LARGEST_FILE else None


def _survey(top: Path) -> Iterator[tuple[os.DirEntry[str], str | None]]:
    pending = [str(top)]
    while pending:
        for entry in entries_of(pending.pop()):
            if not entry.is_dir(follow_symlinks=False):
                yield entry, HUGE if _size(entry) > LARGEST_FILE else None
                continue
            yield entry, (why := _reason(Path(entry.path)))
            pending += [] if why else [entry.path]


@lru_cache(16)
def _workspace_fits(root: Path, room: int, minute: int) -> bool:
    return _fits(root, MOST_FILES, room)


def _fits(folder: Path, files: int, room: int) -> bool:
    for entry, why in _survey(folder):
        files -= 1
        room -= 0 if why == HUGE and folder.name not in REPOSITORIES else _size(entry)
        if files < 0 or room < 0:
            return False
    return True


def _size(entry: os.DirEntry[str]) -> int:
    with suppress(OSError):
        return entry.stat(follow_symlinks=False).st_size
    return 0


def _ignored(folder: Path) -> bool:
    from pathspec import GitIgnoreSpec

    for above in {folder.parent, repository_top(folder.parent) or folder.parent}:
        with suppress(OSError, ValueError):
            rules = above / ".gitignore"
            lines = rules.read_text("utf-8-sig", "replace").splitlines() if rules.is_file() else []
            if GitIgnoreSpec.from_lines(lines).match_file(f"{folder.relative_to(above).as_posix()}/"):
                return True
    return False
