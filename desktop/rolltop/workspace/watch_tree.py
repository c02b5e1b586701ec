"""Follows a whole project, for what can bear to be a moment late. Dependency and build folders are not watched."""

import os
import sys
from collections import deque
from pathlib import Path
from queue import SimpleQueue

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from rolltop.workspace.checkpoints.scope import REPOSITORIES, folder_left_out
from rolltop.workspace.listing import SKIPPED, entries_of
from rolltop.workspace.watch import Watcher

_MOST_FOLDERS = 20_000
_MOST_EVENTS = 10_000
_UNWATCHED = SKIPPED | REPOSITORIES


class FolderByFolder:
    """Where the system watches single folders, as Linux does, those that do not matter need no watch at all."""

    def __init__(self, root: Path) -> None:
        self._root, self._watcher = str(root), Watcher()
        self._whole = self._cover([self._root])

    def take(self) -> set[str] | None:
        """The absolute paths that changed since the last call, or None if that is not known. Blocks."""
        changed, blind = self._watcher.take()
        if changed is None or blind or not self._whole or self._root in changed:
            self._whole = self._cover([self._root])
            return None
        self._whole = self._cover([path for path in changed if _matters(Path(path))])
        return changed

    def close(self) -> None:
        self._watcher.close()

    def _cover(self, tops: list[str]) -> bool:
        pending = deque(tops)
        for _ in range(_MOST_FOLDERS):
            if not pending:
                break
            self._watcher.watch(folder := pending.popleft())
            pending += (entry.path for entry in entries_of(folder) if entry.is_dir() and _matters(Path(entry.path)))
        return not pending


class AllAtOnce(FileSystemEventHandler):
    """On macOS and Windows one watch covers a tree."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._events: SimpleQueue[str] = SimpleQueue()
        self._observer = Observer()
        self._observer.schedule(self, str(root), recursive=True)
        self._observer.start()

    def on_any_event(self, event: FileSystemEvent) -> None:
        if event.event_type in ("created", "deleted", "modified", "moved") and self._events.qsize() <= _MOST_EVENTS:
            for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
                if _UNWATCHED.isdisjoint(Path(path).parts[len(self._root.parts) :]):
                    self._events.put(path)

    def take(self) -> set[str] | None:
        paths = [self._events.get() for _ in range(self._events.qsize())]
        return set(paths) if len(paths) <= _MOST_EVENTS and self._observer.is_alive() else None

    def close(self) -> None:
        self._observer.stop()


TreeWatch = FolderByFolder | AllAtOnce


def watch_tree(root: Path) -> TreeWatch:
    """Blocks."""
    return FolderByFolder(root) if sys.platform == "linux" else AllAtOnce(root)


def _matters(folder: Path) -> bool:
    return folder.name not in _UNWATCHED and folder.is_dir() and not folder.is_symlink() and not folder_left_out(folder)
