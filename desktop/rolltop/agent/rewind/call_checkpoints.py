"""Takes a session's checkpoints around each tool call that may change files, and for as long as its jobs run."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec.structs import replace

from rolltop.agent.journal import Journal
from rolltop.agent.rewind.write_log_start import WriteLogStarter
from rolltop.agent.warm_up import WARM_UP_DELAY
from rolltop.core.approvals import Mode
from rolltop.core.entries import ToolResult, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity, Appended, Event, Idle, Trouble, TurnStarted
from rolltop.core.settings import Settings
from rolltop.core.tasks import uninterruptible
from rolltop.core.text import first_few
from rolltop.core.tools import ChangeTarget, Recording
from rolltop.workspace.git.changes import GitChange
from rolltop.workspace.processes.jobs import Job
from rolltop.workspace.secrets.placeholder import put_back_note
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.workspace.checkpoints.checkpointer import Checkpointer
    from rolltop.workspace.checkpoints.recorder import Moment

T = TypeVar("T")

_ANNOUNCE_AFTER = 0.5
_BEAT = 0.1
_STOP_PATIENCE = 0.01
_IDLE_SECONDS = 300  # then the write log's process gives its memory back


class CallCheckpoints:
    """A file tool names its paths, and the write log hears a command's. Scans before and after find all others."""

    def __init__(
        self, journal: Journal, mode: Callable[[], Mode], workspace: Workspace, settings: Callable[[], Settings]
    ) -> None:
        self._journal, self._mode, self.workspace, self._settings = journal, mode, workspace, settings
        self._checkpointer: Checkpointer | None = None
        self._starter = WriteLogStarter(workspace)
        self._opening, self._one_call = asyncio.Lock(), asyncio.Lock()
        self._turn = journal.head
        self._unchecked = journal.head  # changes from this entry on may have written a mask's placeholder
        self._commanding = self._scanning = False  # the call may be running a command, and one that scans follow
        self._changed = False  # a command or a job may have changed something since the last result
        self._recovered = False
        self._user_commands = 0  # that are running
        self._running: set[Job] = set()
        self._scanned_jobs: set[Job] = set()
        self._notes: list[str] = []
        self._put_back: list[str] = []
        self._recording: asyncio.Task[None] | None = None
        self._heart: asyncio.TimerHandle | None = None
        self._preparing: asyncio.Task[None] | None = None
        self._resting: asyncio.Task[None] | None = None
        self._pruning: asyncio.Task[None] | None = None
        journal.listeners.append(self._on_event)
        workspace.jobs.subscribe(self._on_jobs)
        workspace.before_agent, workspace.git.on_change = self._before_agent, self.record_git

    def moment(self, at: int | None = None) -> Moment:
        """Now, or else the entry `at`, which then counts as a turn of its own."""
        from rolltop.workspace.checkpoints.recorder import Moment

        return Moment(self._journal.session, at or self._journal.head, at or self._turn)

    def begin_turn(self) -> None:
        """Starts a turn at the next entry. Pruning spares the latest one."""
        self._turn, self._recovered = self._journal.head + 1, False
        self._unchecked = self._unchecked if self._running else self._turn

    async def checkpointer(self) -> Checkpointer:
        """Opens the checkpoints, and waits for what is being recorded."""
        if self._checkpointer is None:
            async with self._opening:
                await uninterruptible(asyncio.to_thread(self._open))
        await self._recorded()
        assert self._checkpointer
        return self._checkpointer

    async def up_to_date(self, thorough: bool = False) -> Checkpointer:
        """Like `checkpointer`, but also records what jobs have changed so far."""
        checkpointer = await self.checkpointer()
        if self._running and not self._commanding:
            self._record(thorough)
            await self._recorded()
        return checkpointer

    @asynccontextmanager
    async def around(self) -> AsyncIterator[None]:
        """Surrounds a call that may change files, and records its changes at the end. Sub-agents take turns."""
        async with self._one_call:
            earlier = set(self.workspace.jobs)
            try:
                yield
            finally:
                self._running |= (new := {job for job in self.workspace.jobs if job not in earlier})
                if self._commanding:
                    self._scanned_jobs |= new if self._scanning else set()
                    self._commanding = self._scanning = False
                    self._record()
                    await self._recorded(_STOP_PATIENCE if _stopping() else None)

    @asynccontextmanager
    async def around_user_command(self) -> AsyncIterator[None]:
        """What scans find of this time may be the user's work, so no command of the model's is credited with it."""
        self._user_commands += 1
        try:
            await self._recorded()
            if self._checkpointer and (span := self._checkpointer.lease.span):
                self._checkpointer.lease.publish(replace(span, doubtful=True))
            yield
        finally:
            self._user_commands -= 1

    async def before_change(self, target: ChangeTarget) -> Recording:
        """Readies the checkpoints for a change to these files, or for a command that may write there."""
        if not self._recovered:  # or this turn's changes would hide what a crashed one had left
            await asyncio.to_thread((await self.checkpointer()).recover)
            self._recovered = True
        checkpointer = await self.up_to_date()
        if not isinstance(target, str):
            paths = [path for path in target if not self.workspace.sandbox.in_scratch(path)]
            return partial(checkpointer.recording, self.moment(), paths)
        self._commanding = True
        logged = target != "server" and await self._starter.ready(checkpointer, target != "anywhere")
        self.workspace.unsaved = []
        if not logged or target == "anywhere":
            if not checkpointer.lease.span and not checkpointer.current():
                await self._announced(checkpointer.scan)
            if target not in ("anywhere", "server"):
                self.workspace.unsaved = await asyncio.to_thread(checkpointer.unsaved)
            elif not logged:
                await asyncio.to_thread(checkpointer.open_files.open)
            checkpointer.open_span(self.moment(), doubtful=logged or self._user_commands > 0)
            self._scanning = True
            self._heart = self._heart or asyncio.get_running_loop().call_later(_BEAT, self._beat, checkpointer)
        if log := self.workspace.write_log:
            log.begin(self.moment(), self.workspace.denied.rules())
        return nullcontext

    async def with_changes(self, result: ToolResult, session: str) -> ToolResult:
        """Adds to a result what its command changed, and what the model must know of its checkpoint."""
        changed, notes, put_back = self._changed, self._notes, self._put_back
        self._changed, self._notes, self._put_back = False, [], []
        if self.workspace.unsaved and ("Read-only file system" in result.text or "resource busy" in result.text):
            names = first_few([self.workspace.label(path) for path in self.workspace.unsaved])
            notes.append(f"[Read-only in the sandbox, because checkpoints have no room for them: {names}.]")
        if put_back:
            result, notes = replace(result, status="error", summary="taken back"), [*notes, put_back_note(put_back)]
        if notes:
            result = replace(result, text="\n".join([result.text.removesuffix("\n"), *notes]))
        if changed and self._checkpointer and session == self._journal.session:  # a sub-agent's calls share one entry
            from rolltop.agent.rewind.agent_changes import diffs_at

            with suppress(RolltopError):  # it has had its effect, so its result must be kept all the same
                diffs = await asyncio.to_thread(diffs_at, self._checkpointer, self._journal.head, self.workspace)
                return replace(result, diffs=diffs or result.diffs)
        return result

    async def record_git(self, change: GitChange, at: int | None = None) -> None:
        try:
            checkpointer = await self.checkpointer()
            await asyncio.to_thread(checkpointer.add_git_change, at or self._journal.head, msgspec.json.encode(change))
        except RolltopError as error:
            self._journal.emit(Trouble(str(error)))

    async def prune(self) -> None:
        from rolltop.workspace.checkpoints.pruning import prune

        await self._recorded()
        with suppress(RolltopError):  # the next checkpoint meets the same failure, and reports it
            await asyncio.to_thread(prune, self.workspace.home, self._settings().checkpoints.storage)

    async def aclose(self) -> None:
        """Stops the jobs first, so that their last changes are recorded."""
        for task in filter(None, [self._preparing, self._resting]):
            task.cancel()
        await asyncio.gather(*filter(None, [self._preparing, self._resting, self._pruning]), return_exceptions=True)
        if self._running:
            await self.workspace.jobs.stop_all()
            self._record()
        await self._recorded()
        await self._starter.stop()
        if checkpointer := self._checkpointer:
            self._checkpointer = None
            await asyncio.to_thread(checkpointer.close)

    def _open(self) -> None:
        from rolltop.workspace.checkpoints.checkpointer import Checkpointer

        root, home, room = self.workspace.root, self.workspace.home, self._settings().checkpoints.room
        self._checkpointer = self._checkpointer or Checkpointer(root, home, self._journal.session, room)

    async def _before_agent(self, paths: Sequence[Path]) -> dict[Path, bytes | None]:
        checkpointer = await self.up_to_date()
        await asyncio.to_thread(checkpointer.recover)
        return await asyncio.to_thread(checkpointer.before_agent, paths)

    async def _announced(self, save: Callable[[], T]) -> T:
        saving = Activity("Saving a checkpoint")
        timer = asyncio.get_running_loop().call_later(_ANNOUNCE_AFTER, self._journal.emit, saving)
        try:
            return await asyncio.to_thread(save)
        finally:
            timer.cancel()

    def _record(self, thorough: bool = False) -> None:
        """Recording many changes takes long. It is a task of its own, so that Stop need not wait for it."""
        if self._checkpointer:
            self._recording = asyncio.create_task(self._checkpoint(self._checkpointer, self._recording, thorough))

    async def _recorded(self, patience: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while self._recording and not self._recording.done():
                    await asyncio.wait([self._recording])

    async def _checkpoint(self, checkpointer: Checkpointer, last: asyncio.Task[None] | None, thorough: bool) -> None:
        """The log goes first, so that the scan finds only what the log did not see."""
        if last and not last.done():
            await asyncio.wait([last])
        self._running = {job for job in self._running if job.running}
        self._scanned_jobs &= self._running
        try:
            changed = await self._checkpoint_log(checkpointer, thorough)
            if checkpointer.lease.span and not checkpointer.close_quietly():
                changed = True
                await asyncio.to_thread(checkpointer.close_span, not self._scanned_jobs)
            if changed:
                from rolltop.agent.rewind.agent_changes import put_back_placeholders

                self._changed = True
                put_back = partial(put_back_placeholders, checkpointer, self._unchecked, self.moment(), self.workspace)
                self._put_back += await asyncio.to_thread(put_back)
            self._unchecked = self._journal.head
            if self._scanned_jobs:
                checkpointer.open_span(self.moment(), doubtful=True)
            elif not self._commanding:
                checkpointer.open_files.close()
        except RolltopError as error:  # the call has had its effect, so its result must still be kept
            self._journal.emit(Trouble(str(error)))

    async def _checkpoint_log(self, checkpointer: Checkpointer, thorough: bool) -> bool:
        if not (log := self.workspace.write_log):
            return False
        report = await log.checkpoint(self.moment(), self._running, thorough)
        if report.refused:
            names = first_few([f"{path} ({why})" for path, why in report.refused.items()])
            self._notes.append(f"[Rolltop refused to change {names}. Tell the user.]")
        if report.error:
            self._notes.append(f"[The checkpoint failed: {report.error}.]")
        if log.alive:
            return report.changed > 0
        await self._starter.stop()
        await asyncio.to_thread(checkpointer.recover_log)
        return True

    def _beat(self, checkpointer: Checkpointer) -> None:
        self._heart = None
        if checkpointer.lease.span or self._scanned_jobs:
            checkpointer.lease.beat()
            self._heart = asyncio.get_running_loop().call_later(_BEAT, self._beat, checkpointer)

    def _on_jobs(self) -> None:
        if not self._commanding and not all(job.running for job in self._running):
            self._record()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self.begin_turn()
            if self._resting:
                self._resting.cancel()
            if self._preparing is None or self._preparing.done():
                self._preparing = asyncio.create_task(self._prepare())
        elif isinstance(event, Appended) and isinstance(event.entry.body, User) and self._running:
            self._record(thorough=True)  # what jobs change from here on goes back with this prompt
        elif isinstance(event, Idle) and self._checkpointer:
            if self._pruning is None or self._pruning.done():
                self._pruning = asyncio.create_task(self.prune())
            if self._resting is None or self._resting.done():
                self._resting = asyncio.create_task(self._rest())

    async def _prepare(self) -> None:
        """Starts the write log, or scans, while the model thinks."""
        await asyncio.sleep(WARM_UP_DELAY)
        if self._mode() != "read-only":
            with suppress(RolltopError):  # a call that needs the checkpoint meets the same failure, and reports it
                checkpointer = await self.checkpointer()
                sandboxed = self._mode() == "auto" and not await self.workspace.sandbox.unavailable_reason()
                if not (await self._starter.ready(checkpointer, sandboxed) and sandboxed):
                    await asyncio.to_thread(checkpointer.scan_ahead)

    async def _rest(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        if not self._running and not self._one_call.locked():
            await self._starter.stop()


def _stopping() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
