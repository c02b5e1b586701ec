"""Where a project keeps what commands must not change or reveal. It is taken before each command, so it is cheap."""

import os
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from rolltop.workspace.listing import SKIPPED, entries_of
from rolltop.workspace.secrets import SECRET_FOLDERS, Masks, may_hold_secrets
from rolltop.workspace.watch import Watcher

# Whoever can write these can have code run outside the sandbox: by git, or by Rolltop itself.
PROTECTED = (".git", ".rolltop", ".mcp.json")
_NOT_ENTERED = SKIPPED | {*PROTECTED, "target", "site-packages"}
_FOLDERS = 1500
_FEW = 100  # so many folders are looked at faster than a watcher is set up
# A folder that changed this recently can change again without a new time stamp.
_FRESH_NS = 50_000_000


class _Folder(NamedTuple):
    stamp: tuple[int, int] | None
    folders: list[str]
    protected: list[Path]
    secrets: list[Path]


class Survey:
    """Covers the shallowest folders, and lists again only those that changed. Any thread may use it."""

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._turn = threading.Lock()
        self._known: dict[str, _Folder] = {}
        self._watcher: Watcher | None = None
        self._watched: set[str] = set()  # of which the watcher has heard nothing since they were listed
        self._closed = False

    def take(self, *roots: Path) -> list[Path]:
        """Teaches the masks the secrets, and returns the protected paths. Blocks."""
        with self._turn:
            self._listen()
            self._known = self._walk(roots)
            folders = [folder for folder in self._known.values() if folder.secrets or folder.protected]
        protected = [path for folder in folders for path in folder.protected]
        for secret in (secret for folder in folders for secret in folder.secrets):
            self._masks.learn_file(secret)
        for repository in (path for path in protected if path.name == ".git"):
            self._masks.learn_git_settings(repository / "config")
        return protected

    def close(self) -> None:
        """Blocks."""
        with self._turn:
            if self._watcher:
                self._watcher.close()
            self._watcher, self._watched, self._closed = None, set(), True

    def _listen(self) -> None:
        if self._watcher is None:
            self._watcher = Watcher() if len(self._known) > _FEW and not self._closed else None
            return
        changed, blind = self._watcher.take()
        # A folder that was moved or replaced takes along all below it, and those hear nothing of that.
        if changed is None or not changed.isdisjoint(self._known):
            self._watched.clear()
        else:
            self._watched -= blind | {path.rpartition("/")[0] or "/" for path in changed}

    def _walk(self, roots: tuple[Path, ...]) -> dict[str, _Folder]:
        known: dict[str, _Folder] = {}
        pending, depth = deque(map(str, roots)), min(len(root.parts) for root in roots)
        while pending and len(known) < _FOLDERS:
            path = pending.popleft()
            if path in known:
                continue
            if folder := self._known[path] if path in self._watched else self._look(path, depth):
                known[path] = folder
                pending += folder.folders
        self._watched = set(known) if self._watcher else set()
        return known

    def _look(self, path: str, depth: int) -> _Folder | None:
        """`depth` is that of the project, whose own place says nothing of what is secret in it."""
        if self._watcher:
            self._watcher.watch(path)
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path would cost more than the call)
        except OSError:
            return None
        stamp = status.st_ino, status.st_ctime_ns if os.name == "posix" else status.st_mtime_ns
        if (old := self._known.get(path)) and old.stamp == stamp:
            return old
        entries, all_secret = entries_of(path), not SECRET_FOLDERS.isdisjoint(Path(path).parts[depth:])
        return _Folder(
            stamp if time.time_ns() - stamp[1] > _FRESH_NS else None,
            [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name not in _NOT_ENTERED],
            [Path(entry.path) for entry in entries if entry.name in PROTECTED],
            [Path(entry.path) for entry in entries if all_secret or may_hold_secrets(entry.name)],
        )
