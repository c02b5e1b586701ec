"""The list of all sessions with their status, kept current as this process and others change the store."""

import asyncio
from typing import Literal, Unpack

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from rolltop.agent.open_sessions import OpenSessions
from rolltop.agent.session import Session
from rolltop.core.entries import Entry, User
from rolltop.core.events import Appended, ApprovalAsked, ApprovalSettled, Event, Idle, TurnStarted
from rolltop.store.sessions import SessionChanges, SessionRecord
from rolltop.ui.widgets.tasks import spawn
from rolltop.workspace.worktrees.records import Worktree, recorded, worktree_of, worktrees_of

SessionStatus = Literal["", "running", "needs approval", "unread", "failed"]
RELOAD_MS = 1000
REQUEST_SECONDS = 0.025  # from a prompt to its request, which sorting thousands of sessions would hold up


class SessionCatalog(QObject):
    changed = Signal()
    repaired = Signal(object)  # with the store's latest `RepairReport`, at each reload

    def __init__(self, open_sessions: OpenSessions) -> None:
        super().__init__()
        self._open_sessions, self._sessions = open_sessions, open_sessions.services.store.sessions
        self.records: dict[str, SessionRecord] = {}  # by id, the newest first
        self.prompted: dict[str, float] = {}  # by id, when a session last got a message in this process
        self._home = open_sessions.services.home
        self._worktrees: dict[str, Worktree | None] = {}  # by workspace
        self._discarders: set[str] = set()
        self._loading = asyncio.Lock()
        self._timer = QTimer(self, singleShot=True, interval=RELOAD_MS)
        self._timer.timeout.connect(lambda: spawn(self.reload()))
        # Every commit, by any process, goes to the write-ahead log. So nothing needs to poll.
        self._files = open_sessions.services.store.database.files
        self._watcher = QFileSystemWatcher([str(self._files.wal)], self)
        self._watcher.fileChanged.connect(self._reload_soon)
        open_sessions.listeners.append(self._on_event)

    def state(self, record: SessionRecord) -> SessionStatus:
        session = self._open_sessions.by_id.get(record.id)
        if session and session.approvals:
            return "needs approval"
        if (session and session.running) or record.outcome == "running":
            return "running"
        if record.outcome in ("failed", "crashed"):
            return "failed"
        return "unread" if record.unread else ""

    def workspaces(self) -> list[str]:
        return list(filter(None, dict.fromkeys(self.project(record.workspace) for record in self.records.values())))

    def worktree(self, workspace: str) -> Worktree | None:
        if workspace not in self._worktrees:  # a new session's, which no reload has seen
            self._worktrees[workspace] = worktree_of(self._home, workspace)
        return self._worktrees[workspace]

    def forget_worktree(self, workspace: str) -> None:
        """Has a workspace's worktree read again when it is next asked for."""
        self._worktrees.pop(workspace, None)

    def project(self, workspace: str) -> str:
        """The project's own folder for a workspace in a worktree, and any other workspace as it is."""
        worktree = self.worktree(workspace)
        return str(worktree.in_project(workspace)) if worktree and worktree.holds(workspace) else workspace

    def worktree_commands(self, record: SessionRecord) -> list[str]:
        """Names the commands that apply to a session's worktree."""
        return ["merge", "discard"] * bool(self.worktree(record.workspace)) + ["undiscard"] * (
            record.id in self._discarders
        )

    async def reload(self) -> None:
        async with self._loading:
            records = await asyncio.to_thread(lambda: {record.id: record for record in self._sessions.all()})
            self._worktrees, self._discarders = await asyncio.to_thread(self._read_worktrees, records)
            stale = [record.id for record in records.values() if self._is_stale(record)]
            self._take(records)
            if (report := await asyncio.to_thread(self._files.last_repair)).id:
                self.repaired.emit(report)
            if not self._watcher.files():  # a repair has replaced it
                self._watcher.addPath(str(self._files.wal))
        for id in stale:
            if id in self.records:
                await self._open_sessions.open(id).refresh()

    async def reload_one(self, id: str) -> None:
        async with self._loading:
            record = await asyncio.to_thread(self._sessions.get, id)
            others = [other for other in self.records.values() if other.id != id]
            records = sorted([*others, record] if record else others, key=lambda one: -one.updated)
            self._take({record.id: record for record in records})

    async def change(self, session: Session, **changes: Unpack[SessionChanges]) -> None:
        """Updates a session's record, and shows the change at once instead of at the next reload."""

        def write() -> None:
            self._sessions.add(session.record)
            self._sessions.update(session.id, **changes)

        await asyncio.to_thread(write)
        await self.reload_one(session.id)

    async def delete(self, id: str) -> None:
        """Deletes a session. It leaves the list at once, and comes back if deleting fails."""
        self._take({key: record for key, record in self.records.items() if key != id})
        try:
            await self._open_sessions.delete(id)
        finally:
            await self.reload_one(id)

    def mark_read(self, session: Session) -> None:
        if session.record.unread:
            spawn(self.change(session, unread=False))

    def close(self) -> None:
        self._watcher.fileChanged.disconnect(self._reload_soon)
        self._timer.stop()
        self._open_sessions.listeners.remove(self._on_event)

    def _read_worktrees(self, records: dict[str, SessionRecord]) -> tuple[dict[str, Worktree | None], set[str]]:
        workspaces = dict.fromkeys(record.workspace for record in records.values())
        discarders = {id for worktree in recorded(self._home) for id in worktree.discarded_by}
        return workspaces | worktrees_of(self._home, workspaces), discarders

    def _take(self, records: dict[str, SessionRecord]) -> None:
        for id in self._open_sessions.deleting:
            records.pop(id, None)
        if records != self.records:
            self.records = records
            self.changed.emit()

    def _is_stale(self, record: SessionRecord) -> bool:
        """Returns whether another process wrote to a session, or left a turn open in it and may have crashed."""
        session, known = self._open_sessions.by_id.get(record.id), self.records.get(record.id)
        if session and session.running:
            return False
        return record.outcome == "running" or bool(session and (known is None or known.head != record.head))

    def _reload_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    async def _reload_after_request(self, id: str) -> None:
        await asyncio.sleep(REQUEST_SECONDS)
        await self.reload_one(id)

    def _on_event(self, session: Session, event: Event) -> None:
        match event:
            case TurnStarted() | ApprovalAsked() | ApprovalSettled():
                self.changed.emit()
            case Appended(Entry(ts=ts, body=User())):
                self.prompted[session.id] = ts
                spawn(self._reload_after_request(session.id))
            case Idle():
                self.changed.emit()
                spawn(self.reload_one(session.id))
