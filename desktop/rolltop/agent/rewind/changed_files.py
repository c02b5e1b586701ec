"""Tells the model, once, of files that changed behind its back after it read them."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from rolltop.agent.journal import Journal
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.core.entries import Notice, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, Event, HeadMoved, TurnStarted
from rolltop.core.text import first_few
from rolltop.workspace.files.versions import Stamp, file_version, full_version, stamp_of
from rolltop.workspace.sandbox.scratch import in_any_scratch
from rolltop.workspace.workspace import Workspace

_TICK_NS = 20_000_000  # a file written this recently can be written again without a new time stamp
_FEW = 100  # so many files are looked at faster than a thread is woken
_GONE, _TOO_FRESH = (0,), ()


class ChangedFiles:
    """Polls the files that the model has read, so that no change can be reported late or lost.

    A turn's first step checks all of them. Each later step checks those used last, and the next few of the rest.
    """

    def __init__(self, journal: Journal, workspace: Workspace, checkpoints: CallCheckpoints) -> None:
        self._journal, self._workspace, self._checkpoints = journal, workspace, checkpoints
        self._settled: dict[str, Stamp] = {}  # these need no second look while they keep their stamp
        self._latest: deque[str] = deque(maxlen=_FEW // 2)
        self._round: list[str] = []
        self._all_are_due = True
        journal.listeners.append(self._on_event)

    async def tell(self, ahead: bool) -> None:
        read = {path: full_version(self._journal.versions[path]) for path in self._due()}
        moved = self._restamped(read) if len(read) <= _FEW else await asyncio.to_thread(self._restamped, read)
        changed = await asyncio.to_thread(self._unreported, moved, read) if moved else {}
        if changed and (theirs := await self._without_own(changed)):
            await self._journal.append(self._notice(theirs, ahead))
        self._settled |= {path: stamp for path, stamp in moved.items() if stamp != _TOO_FRESH}

    def _due(self) -> Collection[str]:
        known, all_are_due, self._all_are_due = self._journal.versions, self._all_are_due, False
        if all_are_due or len(known) <= _FEW:
            return known
        self._round = self._round or list(known)
        some = [self._round.pop() for _ in range(min(_FEW // 2, len(self._round)))]
        return [path for path in (*self._latest, *some) if path in known]

    def _restamped(self, paths: Collection[str]) -> dict[str, Stamp]:
        return {path: stamp for path in paths if (stamp := _stamp(path)) != self._settled.get(path)}

    def _unreported(self, paths: Collection[str], read: dict[str, str]) -> dict[str, str]:
        paths = [path for path in paths if not in_any_scratch(path)]  # the user does not work there
        changed = {path: now for path in paths if (now := file_version(Path(path)) or "") != read[path]}
        changed = {path: now for path, now in changed.items() if now or not self._is_of_former_folder(Path(path))}
        told: dict[str, str] = {}
        for entry in self._journal.log.branch().entries_of(Notice) if changed else ():
            told = entry.body.unread | told if isinstance(entry.body, Notice) else told
        return {path: now for path, now in changed.items() if told.get(path) != _transition(read[path], now)}

    def _is_of_former_folder(self, path: Path) -> bool:
        """A session that has moved read its files in a folder that is gone, and nobody has deleted them."""
        return not path.is_relative_to(self._workspace.root) and not path.parent.exists()

    async def _without_own(self, changed: dict[str, str]) -> dict[str, str]:
        """Drops the files that the model's own commands changed."""
        with suppress(RolltopError):
            checkpointer, branch = await self._checkpoints.checkpointer(), self._journal.log.branch()
            own = await asyncio.to_thread(checkpointer.as_left, changed, set(branch.ids))
            return {path: now for path, now in changed.items() if path not in own}
        return changed

    def _notice(self, changed: dict[str, str], ahead: bool) -> Notice:
        names = first_few(
            [self._workspace.label(Path(path)) + " (deleted)" * (not now) for path, now in changed.items()]
        )
        return Notice(
            text=f"[Changed by the user since you last read them: {names}. Read again before you rely on them.]",
            topic="changed_files",
            title=f"You changed {names}",
            ahead=ahead,
            unread={path: _transition(self._journal.versions[path], now) for path, now in changed.items()},
        )

    def _on_event(self, event: Event) -> None:
        if isinstance(event, HeadMoved):
            self._settled.clear()
        elif isinstance(event, TurnStarted):
            self._all_are_due = True
        elif isinstance(event, Appended) and isinstance(event.entry.body, ToolResult):
            self._latest.extend(event.entry.body.versions)


def unread_versions(paths: Collection[Path], read: dict[str, str]) -> dict[str, str]:
    """Builds `Notice.unread` for a notice that names these files. Reads them, so call it from a worker thread."""
    return {str(path): _transition(read[str(path)], file_version(path) or "") for path in paths if str(path) in read}


def _transition(read: str, now: str) -> str:
    return f"{read[:16]}>{now[:16]}"


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path would cost more than the call)
    except OSError:
        return _GONE
    if time.time_ns() - status.st_ctime_ns < _TICK_NS:
        return _TOO_FRESH
    return stamp_of(status)
