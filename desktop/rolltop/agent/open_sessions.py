"""Creates, opens, closes and deletes the sessions of one process. They run side by side, in view or not."""

import asyncio
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.agent.journal import notify_all
from rolltop.agent.moving import move_session, needs_folder
from rolltop.agent.services import Services
from rolltop.agent.session import Session
from rolltop.agent.store_housekeeping import StoreHousekeeping
from rolltop.core.errors import RolltopError, UsageError
from rolltop.core.events import Event
from rolltop.core.tasks import uninterruptible
from rolltop.store.sessions import SessionRecord, new_record
from rolltop.workspace.root import resolve_workspace
from rolltop.workspace.sandbox.private_home import delete_folder

if TYPE_CHECKING:
    from rolltop.agent.worktrees.lifecycle import SessionWorktrees


class OpenSessions:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.by_id: dict[str, Session] = {}
        self._folders: dict[str, str] = {}  # where each open session was when it was opened
        self.listeners: list[Callable[[Session, Event], None]] = []  # each hears every open session
        self.deleting: set[str] = set()
        self._housekeeping = StoreHousekeeping(services.store)

    @cached_property
    def worktrees(self) -> "SessionWorktrees":
        from rolltop.agent.worktrees.lifecycle import SessionWorktrees

        return SessionWorktrees(self.services, self.by_id, self._close)

    def create(self, folder: Path | None) -> Session:
        """A new session; with no folder, a plain chat. Nothing is stored until there is something to keep."""
        return self._open(new_record(str(resolve_workspace(folder)) if folder else ""))

    async def create_in_worktree(self, folder: Path, base: str = "", about: str = "") -> tuple[Session, str]:
        """A session in a git worktree of its own, and its branch, which starts at `base` and is named after `about`."""
        worktree, inside = await self.worktrees.add(resolve_workspace(folder), base, about)
        return self.create(inside), worktree.branch

    async def fork(self, source: SessionRecord, entry: int, in_worktree: bool) -> Session:
        """A new session with the conversation up to `entry`, in the same folder or in a copy of its files now."""
        from rolltop.agent.worktrees.forking import copy_session

        folder = Path(source.workspace)
        workspace = str((await self.worktrees.add(folder, "", source.name, copy=True))[1] if in_worktree else folder)
        copying = asyncio.to_thread(copy_session, self.services.store, source, entry, source.workspace and workspace)
        return self._open(await uninterruptible(copying))

    def open(self, id: str) -> Session:
        """Opens a stored session. Call its `refresh` next, unless a turn follows."""
        working = (child for session in self.by_id.values() for child in session.subagents.values() if child.id == id)
        return self.by_id.get(id) or next(working, None) or self._open(self.services.store.sessions.find(id))

    async def move(self, id: str, folder: Path) -> None:
        """Moves a session to another folder. An open session keeps its folder, so it is closed."""
        record, root = self.services.store.sessions.find(id), resolve_workspace(folder)
        if (session := self.by_id.get(record.id)) and session.running:
            raise RolltopError("A turn is running. Stop it first.")
        await self.close(record.id)
        if record.workspace != str(root):
            await uninterruptible(asyncio.to_thread(move_session, self.services, record, root))

    async def open_in(self, id: str, folder: Path) -> Session:
        """Opens a session that is said to be in `folder`, and moves it there if it has lost its own."""
        record, root = self.services.store.sessions.find(id), resolve_workspace(folder)
        if record.workspace != str(root):
            if not needs_folder(self.services.store, record):
                remedy = " Name that folder, or move the session with /settle in the window." * bool(record.workspace)
                raise UsageError(
                    f"Session {record.id} belongs to {record.workspace or 'no folder'}, not {folder}.{remedy}"
                )
            await self.move(record.id, root)
        return self.open(record.id)

    def moved(self) -> list[Session]:
        """The idle open sessions that have been moved since they were opened. They must be closed to follow."""
        idle = (session for session in self.by_id.values() if not session.running)
        return [session for session in idle if session.record.workspace != self._folders[session.id]]

    def latest(self, folder: Path) -> Session:
        """The folder's latest session, or a new one if it has none."""
        record = self.services.store.sessions.latest(str(resolve_workspace(folder)))
        return self._open(record) if record else self.create(folder)

    async def close(self, id: str) -> None:
        """Stops the session's turn and its jobs, and frees its memory. A worktree that was never used goes too."""
        session = self.by_id.get(id)
        await self._close(id)
        if session and "worktrees" in vars(self) and not (record := session.record).head:
            await self.worktrees.remove_if_unused(record.workspace)

    async def delete(self, id: str) -> None:
        """Deletes a session. That takes a while in a large store, and meanwhile it cannot be opened."""
        self.deleting.add(id)
        try:
            await uninterruptible(self._erase(id))
        finally:
            self.deleting.discard(id)

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.close, tuple(self.by_id)))
        await self.services.stop_servers()
        await self.services.providers.aclose()
        await self.services.supervisor.aclose()
        await self._housekeeping.aclose()

    async def _close(self, id: str) -> None:
        if session := self.by_id.pop(id, None):
            del self._folders[id]
            await session.aclose()

    async def _erase(self, id: str) -> None:
        from rolltop.workspace.checkpoints.pruning import forget

        for closing in (id, *(owned.id for owned in self.services.store.sessions.owned_by(id))):
            await self.close(closing)
        record = self.services.store.sessions.get(id)
        await asyncio.to_thread(self.services.store.delete, id)
        await asyncio.to_thread(self.services.home.review_notes(id).unlink, missing_ok=True)
        await asyncio.to_thread(delete_folder, self.services.home.kept_tmp(id))
        if record and record.workspace:
            await asyncio.to_thread(forget, self.services.home, Path(record.workspace), id)
            await self.worktrees.forget_session(record)

    def _open(self, record: SessionRecord) -> Session:
        if record.id in self.deleting:
            raise RolltopError("That session is being deleted.")
        if record.id not in self.by_id:
            session = self.by_id[record.id] = Session(record, self.services)
            self._folders[record.id] = record.workspace
            session.subscribe(partial(self._on_event, session))
        return self.by_id[record.id]

    def _on_event(self, session: Session, event: Event) -> None:
        self._housekeeping.on_event(event)
        notify_all(self.listeners, session, event)
