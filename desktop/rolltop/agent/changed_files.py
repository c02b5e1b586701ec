"""Tells the model, once, of files that changed behind its back after it read them."""

import asyncio
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from rolltop.agent.checkpoints import Checkpoints
from rolltop.agent.journal import Journal
from rolltop.core.entries import Notice
from rolltop.core.errors import RolltopError
from rolltop.core.events import Event, HeadMoved
from rolltop.workspace.versions import file_version
from rolltop.workspace.workspace import Workspace

_NAMED = 10
_TICK_NS = 20_000_000  # a file written this recently can be written again without a new time stamp
_FEW = 100  # so many files are looked at faster than a thread is woken
_GONE, _TOO_FRESH = (0,), ()

Stamp = tuple[int, ...]


def listed(names: Collection[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(sorted(names)[:_NAMED]) + f" and {more:,} more" * (more > 0)


class ChangedFiles:
    """It looks at the files themselves before each request, so no event can be late or lost."""

    def __init__(self, journal: Journal, workspace: Workspace, checkpoints: Checkpoints) -> None:
        self._journal, self._workspace, self._checkpoints = journal, workspace, checkpoints
        self._settled: dict[str, Stamp] = {}  # these need no second look while they keep their stamp
        journal.listeners.append(self._hear)

    async def tell(self, ahead: bool) -> None:
        read = dict(self._journal.versions)
        moved = self._moved(read) if len(read) <= _FEW else await asyncio.to_thread(self._moved, read)
        changed = await asyncio.to_thread(self._untold, moved, read) if moved else {}
        if changed and (theirs := await self._without_own(changed)):
            await self._journal.append(self._notice(theirs, ahead))
        self._settled |= {path: stamp for path, stamp in moved.items() if stamp != _TOO_FRESH}

    def _moved(self, paths: Collection[str]) -> dict[str, Stamp]:
        return {path: stamp for path in paths if (stamp := _stamp(path)) != self._settled.get(path)}

    def _untold(self, paths: Collection[str], read: dict[str, str]) -> dict[str, str]:
        changed = {path: now for path in paths if (now := file_version(Path(path)) or "") != read[path]}
        told: dict[str, str] = {}
        for entry in self._journal.log.branch().entries_of(Notice) if changed else ():
            told = entry.body.unread | told if isinstance(entry.body, Notice) else told
        return {path: now for path, now in changed.items() if told.get(path) != _news(read[path], now)}

    async def _without_own(self, changed: dict[str, str]) -> dict[str, str]:
        """The model knows what its own commands did."""
        with suppress(RolltopError):
            keeper, branch = await self._checkpoints.keeper(), self._journal.log.branch()
            own = await asyncio.to_thread(keeper.as_left, changed, set(branch.ids))
            return {path: now for path, now in changed.items() if path not in own}
        return changed

    def _notice(self, changed: dict[str, str], ahead: bool) -> Notice:
        names = listed([self._workspace.label(Path(path)) + " (deleted)" * (not now) for path, now in changed.items()])
        return Notice(
            text=f"[Changed by the user since you last read them: {names}. Read again before you rely on them.]",
            topic="changed_files",
            title=f"You changed {names}",
            ahead=ahead,
            unread={path: _news(self._journal.versions[path], now) for path, now in changed.items()},
        )

    def _hear(self, event: Event) -> None:
        if isinstance(event, HeadMoved):
            self._settled.clear()


def unread_versions(paths: Collection[Path], read: dict[str, str]) -> dict[str, str]:
    """`Notice.unread` for a notice that names these files. Blocks."""
    return {str(path): _news(read[str(path)], file_version(path) or "") for path in paths if str(path) in read}


def _news(read: str, now: str) -> str:
    return f"{read[:16]}>{now[:16]}"


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path would cost more than the call)
    except OSError:
        return _GONE
    if time.time_ns() - status.st_ctime_ns < _TICK_NS:
        return _TOO_FRESH
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
