"""Writes a session's log: takes the writer's lock, commits each entry, and only then tells the views."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import msgspec

from rolltop.agent.interrupted_turns import closing_entries
from rolltop.agent.live_output import LiveOutput
from rolltop.agent.user_shell_notices import interrupted_commands
from rolltop.context.projection import Projection
from rolltop.core.egress import Sender
from rolltop.core.entries import Body, Entry, Notice, Outcome, ToolResult, TurnEnd
from rolltop.core.events import Appended, Event, HeadMoved, ReasoningDelta, Retrying, TextDelta, ToolOutput
from rolltop.core.tasks import uninterruptible
from rolltop.store.database import StoreError
from rolltop.store.locks import SessionBusyError, WriterLock
from rolltop.store.log import REASONING, TEXT
from rolltop.store.sessions import SessionRecord
from rolltop.store.store import Store

T = TypeVar("T")
Listener = Callable[[Event], None]
SAVE_SECONDS = 0.25
SLICE_SECONDS = 0.02  # Stop waits for one slice of a long session, not for all of it
LOCK_TIMEOUT = 0.5  # long enough for another process to pin or to recover, not to run a turn


def notify_all(listeners: Sequence[Callable[..., None]], *arguments: object) -> None:
    """Calls each listener. One that fails is logged, and stops neither the turn nor the other listeners."""
    for listener in tuple(listeners):
        try:
            listener(*arguments)
        except Exception as error:
            asyncio.get_running_loop().call_exception_handler({"message": "A view failed", "exception": error})


class Journal:
    def __init__(self, store: Store, record: SessionRecord) -> None:
        self.session = record.id
        self.sender = Sender(record.owner or record.id, record.workspace)
        self.log = store.log(record.id)
        self.live = LiveOutput()
        self.head = record.head  # as the views know it
        self.projection = Projection(self.log.entry)
        self.versions: dict[str, str] = {}
        self.listeners: list[Listener] = []
        self._store, self._record = store, record
        self._projected = 0  # the last entry in the projection
        self._order = asyncio.Lock()
        self._lock: WriterLock | None = None
        self._holders = 0
        self._saving: asyncio.Task[None] | None = None

    def emit(self, event: Event) -> None:
        self.live.apply(event)
        if self._saving is None and isinstance(event, TextDelta | ReasoningDelta | ToolOutput):
            self._saving = asyncio.create_task(self._save_soon())
        notify_all(self.listeners, event)

    @asynccontextmanager
    async def locked(self, timeout: float = LOCK_TIMEOUT) -> AsyncIterator[None]:
        """Makes this process the session's writer, and first closes a turn that an earlier one left open."""
        self._holders += 1
        try:
            await uninterruptible(self._take(timeout))
            yield
        finally:
            self._holders -= 1
            if not self._holders and self._lock:
                self._lock.release()
                self._lock = None

    async def refresh(self) -> None:
        """Takes in what other processes did: new entries, or a crash."""
        record = await asyncio.to_thread(self._store.sessions.get, self.session)
        if record is None or self._holders:
            return
        if record.outcome == "running" or self.log.has_in_flight():
            with suppress(SessionBusyError):
                async with self.locked(timeout=0):
                    return
        self._moved_to(self.log.head())

    async def load(self) -> None:
        """Brings `projection` and `versions` up to the head. Appending then keeps them there."""
        done = self._projected == self.head
        while not done:
            done = await self.in_order(self._project)

    async def append(self, body: Body | Callable[[int], Body], also: Callable[[], None] | None = None) -> Entry:
        """Commits an entry. A callable `body` is given the entry's id, in a thread. `also` joins the transaction."""

        def commit() -> Entry:
            made = body(self.log.next_id()) if callable(body) else body
            with self._store.database.transaction():
                if also:
                    also()
                if self.log.head() != self.head:  # a repair of the store may have lost even the session's row
                    self._store.sessions.add(msgspec.structs.replace(self._record, head=0))
                return self.log.append(made)

        return await self.in_order(lambda: self._store.database.retrying(commit), self._appended)

    async def move_head(self, id: int) -> None:
        await self.in_order(lambda: self.log.move_head(id), lambda _: self._moved_to(id))

    async def unfinished(self, outcome: Outcome) -> list[Body]:
        """The entries that close a turn which was cut short: its open calls, and the reply that was streaming."""
        return await asyncio.to_thread(closing_entries, self.log.branch(), self.live.streams(), outcome)

    async def discard_reply(self, retry: Retrying) -> None:
        self.emit(retry)
        await self.in_order(lambda: self.log.drop_in_flight(TEXT, REASONING))

    async def in_order(self, work: Callable[[], T], then: Callable[[T], None] | None = None) -> T:
        """Runs `work` in a thread, after all earlier writes, and `then` on the loop before any later one."""

        async def in_turn() -> T:
            async with self._order:
                result = await asyncio.to_thread(work)
                if then:
                    then(result)
                return result

        return await uninterruptible(in_turn())

    async def _take(self, timeout: float) -> None:
        async with self._order:
            if self._lock is None:
                self._lock = await asyncio.to_thread(self._acquire, timeout)
                self._moved_to(self.log.head())

    def _acquire(self, timeout: float) -> WriterLock:
        lock = self._store.lock(self.session)
        lock.acquire(timeout)
        try:
            self._store.database.atomically(lambda _: self._close_open_turn())
        except BaseException:
            lock.release()
            raise
        return lock

    def _close_open_turn(self) -> None:
        self._store.sessions.add(self._record)
        if self._store.sessions.find(self.session).outcome == "running":
            for body in closing_entries(self.log.branch(), self.log.in_flight(), "crashed"):
                self.log.append(body)
            self.log.append(TurnEnd(text="Rolltop ended before this turn did.", outcome="crashed"))
        for notice in interrupted_commands(self.log):
            self.log.append(notice)

    def _moved_to(self, head: int) -> None:
        if head != self.head:
            self.head = head
            self.emit(HeadMoved())

    def _appended(self, entry: Entry) -> None:
        if entry.parent != self.head:
            self._projected = -1
            self._moved_to(entry.id)
            raise StoreError("The end of this session was lost with the damaged store. See where it stands, and go on.")
        self.head = entry.id
        if entry.parent == self._projected:
            self._apply(entry)
        self.emit(Appended(entry))

    def _project(self) -> bool:
        """Applies entries to the projection for one time slice. Returns whether it reached the head."""
        branch, deadline = self.log.branch(self.head), time.monotonic() + SLICE_SECONDS
        place = branch.index(self._projected)
        if place is None:
            self.projection, self._projected = Projection(self.log.entry), 0
            self.versions.clear()
        for entry in branch.since(0 if place is None else place + 1):
            self._apply(entry)
            if time.monotonic() > deadline:
                return False
        return True

    def _apply(self, entry: Entry) -> None:
        self.projection, self._projected = self.projection.apply(entry), entry.id
        if isinstance(entry.body, ToolResult | Notice):
            self.versions.update(entry.body.versions)

    async def _save_soon(self) -> None:
        await asyncio.sleep(SAVE_SECONDS)
        async with self._order:
            self._saving = None
            if pieces := self.live.take_unsaved():
                with suppress(StoreError):  # the entry itself meets the same failure, and reports it
                    await asyncio.to_thread(self.log.save_in_flight, pieces)
