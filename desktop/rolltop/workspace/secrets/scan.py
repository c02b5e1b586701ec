"""Finds a project's secret files and protected paths. The scan runs before each command, so it must stay cheap."""

import os
import threading
from collections import deque
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rolltop.workspace.denied import PROTECTED_NAMES
from rolltop.workspace.files.folder_cache import FolderCache
from rolltop.workspace.files.hidden_home import HiddenHome
from rolltop.workspace.files.listing import SKIPPED_FOLDERS, entries_of
from rolltop.workspace.inotify import InotifyWatcher
from rolltop.workspace.secrets.file_kinds import (
    HOME_CREDENTIALS,
    SECRET_FOLDERS,
    FileKind,
    kind_by_folder,
    kind_of,
    those_that_may_hold_secrets,
)
from rolltop.workspace.secrets.masks import Masks

_NOT_ENTERED = SKIPPED_FOLDERS | {*PROTECTED_NAMES, "target", "site-packages"}
_TELLING_FOLDERS = SECRET_FOLDERS | {".envs", "secrets", ".secrets"}
_FOLDERS = 1500
_SETTINGS_FILES = 300  # the shallowest; any other is learned when a tool opens it
_WATCH_FROM = 100  # up to this many folders, a stat of each is quicker than setting up a watcher
_TICK_NS = 50_000_000


class _ScannedFolder(NamedTuple):
    folders: list[str]
    protected: list[Path]
    secrets: list[tuple[str, FileKind]]
    settings: list[str]


class SecretScan:
    """Scans the shallowest folders of a project, and lists again only those that changed. It is thread-safe."""

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._lock = threading.Lock()
        self._known: dict[str, _ScannedFolder] = {}
        self._cache = FolderCache[_ScannedFolder](_TICK_NS)
        self._watcher: InotifyWatcher | None = None
        self._unchanged: set[str] = set()  # folders with no event since they were listed
        self._closed = False

    def run(self, *roots: Path) -> list[Path]:
        """Adds the secrets found to the masks, and returns the protected paths. Call it from a worker thread."""
        with self._lock:
            self._read_events()
            unchanged, self._known = self._unchanged, self._walk(roots)
            folders = [folder for folder in self._known.values() if folder.secrets or folder.protected]
            protected = [path for folder in folders for path in folder.protected]
            home = os.path.expanduser("~")  # noqa: PTH111 (a Path would cost more)
            beyond = [file for file in _beyond(roots[0], home) if os.access(file[0], os.F_OK)]  # most are not
            for path, kind in (*(s for folder in folders for s in folder.secrets), *beyond):
                self._masks.learn_file(path, kind)
            for repository in (path for path in protected if path.name == ".git"):
                self._masks.learn_file(repository / "config", FileKind.SETTINGS)
            changed = (folder for path, folder in self._known.items() if path not in unchanged)
            for path in islice((path for folder in changed for path in folder.settings), _SETTINGS_FILES):
                self._masks.learn_file(path)
        return protected

    def close(self) -> None:
        """Stops watching the folders. Call it from a worker thread."""
        with self._lock:
            if self._watcher:
                self._watcher.close()
            self._watcher, self._unchanged, self._closed = None, set(), True

    def _read_events(self) -> None:
        if self._watcher is None:
            self._watcher = InotifyWatcher() if len(self._known) > _WATCH_FROM and not self._closed else None
            return
        changed, blind = self._watcher.take()
        # A folder that was moved or replaced takes along all below it, and those hear nothing of that.
        if changed is None or not changed.isdisjoint(self._known):
            self._unchanged.clear()
        else:
            self._unchanged -= blind | {path.rpartition("/")[0] or "/" for path in changed}

    def _walk(self, roots: tuple[Path, ...]) -> dict[str, _ScannedFolder]:
        known: dict[str, _ScannedFolder] = {}
        pending, depth = deque(map(str, roots)), min(len(root.parts) for root in roots)
        while pending and len(known) < _FOLDERS:
            path = pending.popleft()
            if path in known:
                continue
            known[path] = self._known[path] if path in self._unchanged else self._visit(path, depth)
            pending += known[path].folders
        self._cache.keep_only(known)
        self._unchanged = set(known) if self._watcher else set()
        return known

    def _visit(self, path: str, depth: int) -> _ScannedFolder:
        if self._watcher:
            self._watcher.watch(path)
        self._masks.folder_names.add(os.path.basename(path))  # noqa: PTH119 (a Path would cost more)
        return self._cache.get(path, partial(_scan_folder, path, depth))


def _scan_folder(path: str, depth: int) -> _ScannedFolder:
    """`depth` is the project's own: the names of the folders above it do not make its files secret."""
    entries, folders = {entry.name: entry for entry in entries_of(path)}, Path(path).parts[depth:]
    below = [e.path for e in entries.values() if e.is_dir(follow_symlinks=False) and e.name not in _NOT_ENTERED]
    kinds = {entries[name].path: kind_of(name) for name in those_that_may_hold_secrets(entries)}
    if not _TELLING_FOLDERS.isdisjoint(folders):
        kinds |= {e.path: kind for name, e in entries.items() if (kind := kind_by_folder(folders, name))}
    if below:
        hidden = HiddenHome(Path(path))
        below = [folder for folder in below if not hidden.holds(folder)]
    return _ScannedFolder(
        below,
        [Path(path, name) for name in PROTECTED_NAMES if name in entries],
        [(file, kind) for file, kind in kinds.items() if kind > FileKind.SETTINGS],
        [file for file, kind in kinds.items() if kind <= FileKind.SETTINGS],
    )


@cache
def _beyond(root: Path, home: str) -> list[tuple[str, FileKind]]:
    """The files outside a project that its programs load: the user's logins, and a .env in a folder above."""
    real = Path(os.path.realpath(home))
    logins = [(str(real / name), max(kind_of(name), FileKind.SETTINGS)) for name in HOME_CREDENTIALS.split()]
    return logins + [(str(above / ".env"), FileKind.DOTENV) for above in root.parents]
