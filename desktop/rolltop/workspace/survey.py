"""Where a project keeps what commands must not change or reveal. It is taken before each command, so it is cheap."""

import os
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from rolltop.workspace.listing import SKIPPED, entries_of
from rolltop.workspace.secrets import Masks, may_hold_secrets

# Whoever can write these can have code run outside the sandbox: by git, or by Rolltop itself.
PROTECTED = (".git", ".rolltop", ".mcp.json")
_NOT_ENTERED = SKIPPED | {*PROTECTED, "target", "site-packages"}
_FOLDERS = 1500
# A folder that changed this recently can change again without a new time stamp.
_FRESH_NS = 50_000_000


class _Folder(NamedTuple):
    stamp: int
    folders: list[str]
    protected: list[Path]
    secrets: list[Path]


class Survey:
    """Covers the shallowest folders, and lists again only those that changed."""

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._known: dict[str, _Folder] = {}

    def take(self, *roots: Path) -> list[Path]:
        """Teaches the masks the secrets, and returns the protected paths. Blocks."""
        known: dict[str, _Folder] = {}
        pending = deque(map(str, roots))
        while pending and len(known) < _FOLDERS:
            path = pending.popleft()
            if path not in known and (folder := self._look(path)):
                known[path] = folder
                pending += folder.folders
        self._known = known
        for folder in known.values():
            for secret in folder.secrets:
                self._masks.learn_file(secret)
        return [path for folder in known.values() for path in folder.protected]

    def _look(self, path: str) -> _Folder | None:
        try:
            stamp = os.stat(path).st_mtime_ns  # noqa: PTH116 (a Path would cost more than the call)
        except OSError:
            return None
        if (old := self._known.get(path)) and old.stamp == stamp:
            return old
        entries = entries_of(path)
        return _Folder(
            stamp if time.time_ns() - stamp > _FRESH_NS else -1,
            [e.path for e in entries if e.is_dir(follow_symlinks=False) and e.name not in _NOT_ENTERED],
            [Path(entry.path) for entry in entries if entry.name in PROTECTED],
            [Path(entry.path) for entry in entries if may_hold_secrets(entry.name)],
        )
