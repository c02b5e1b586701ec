"""Takes a session's checkpoints: around each call that may change files, and at no cost to any other."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rolltop.agent.host import Host
from rolltop.agent.journal import Journal, to_the_end
from rolltop.core.entries import ToolCall
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity, Event, Idle, Trouble, TurnStarted
from rolltop.core.settings import Settings
from rolltop.tools import edit, write
from rolltop.tools.arguments import parse_arguments
from rolltop.tools.tool import Tool
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.workspace.checkpoints.keeper import Keeper

_HEAD_START = 0.4  # by then the request is out, and the wait for the model is free time
_WORTH_A_WORD = 0.5
_BEAT = 0.1
_FILE_TOOLS: tuple[Tool[Any], ...] = (write.TOOL, edit.TOOL)  # these change only the `path` that they are given


class Checkpoints:
    def __init__(self, journal: Journal, host: Host, workspace: Workspace, settings: Callable[[], Settings]) -> None:
        self._journal, self._host, self._workspace, self._settings = journal, host, workspace, settings
        self._keeper: Keeper | None = None
        self._opening, self._one_call = asyncio.Lock(), asyncio.Lock()
        self._call: ToolCall | None = None
        self._heart: asyncio.TimerHandle | None = None
        self._preparing: asyncio.Task[None] | None = None
        self._pruning: asyncio.Task[None] | None = None
        host.change_guards.append(self._guard)
        journal.listeners.append(self._hear)

    async def keeper(self) -> Keeper:
        if self._keeper is None:
            async with self._opening:
                await to_the_end(asyncio.to_thread(self._open))
        assert self._keeper
        return self._keeper

    @asynccontextmanager
    async def around(self, call: ToolCall) -> AsyncIterator[None]:
        """What changes from the call's `before_change` to its end is the agent's work. Sub-agents take turns."""
        async with self._one_call:
            self._call = call
            try:
                yield
            finally:
                self._call = None
                if self._keeper and (self._heart or self._keeper.seat.span):
                    await self._close_span(self._keeper)

    async def prune(self) -> None:
        from rolltop.workspace.checkpoints.pruning import prune

        with suppress(RolltopError):  # the next checkpoint meets the same failure, and reports it
            await asyncio.to_thread(prune, self._workspace.home, self._settings().checkpoints.storage)

    async def aclose(self) -> None:
        if self._preparing:
            self._preparing.cancel()
        await asyncio.gather(*filter(None, [self._preparing, self._pruning]), return_exceptions=True)
        if keeper := self._keeper:
            self._keeper = None
            await asyncio.to_thread(keeper.close)

    def _open(self) -> None:
        from rolltop.workspace.checkpoints.keeper import Keeper

        root, home, room = self._workspace.root, self._workspace.home, self._settings().checkpoints.room
        self._keeper = self._keeper or Keeper(root, home, self._journal.session, room)

    async def _guard(self) -> None:
        keeper = await self.keeper()
        if self._heart:
            return  # this call's span is open already
        if keeper.seat.span:  # a full disk kept the last one from being closed
            await to_the_end(asyncio.to_thread(keeper.close_span))
        if path := self._named_file():
            await to_the_end(asyncio.to_thread(keeper.open_write, self._journal.head, path))
        else:
            if not keeper.current():
                await self._scan(keeper)
            keeper.open_command(self._journal.head)
        self._heart = asyncio.get_running_loop().call_later(_BEAT, self._beat, keeper)

    async def _scan(self, keeper: Keeper) -> None:
        word = asyncio.get_running_loop().call_later(_WORTH_A_WORD, self._journal.emit, Activity("Saving a checkpoint"))
        try:
            await asyncio.to_thread(keeper.scan)
        finally:
            word.cancel()

    async def _close_span(self, keeper: Keeper) -> None:
        try:
            if not keeper.close_quietly():
                await to_the_end(asyncio.to_thread(keeper.close_span))
        except RolltopError as error:  # the call has had its effect, so its result must still be kept
            self._journal.emit(Trouble(str(error)))
        finally:
            if self._heart:
                self._heart.cancel()
            self._heart = None

    def _named_file(self) -> Path | None:
        for tool in _FILE_TOOLS:
            if self._call and self._call.name in (tool.spec.name, *tool.names):
                return self._workspace.resolve(parse_arguments(tool, self._call.arguments).path)
        return None

    def _beat(self, keeper: Keeper) -> None:
        """After a crash, the last beat tells the command's changes from the user's later ones."""
        keeper.seat.beat()
        self._heart = asyncio.get_running_loop().call_later(_BEAT, self._beat, keeper)

    def _hear(self, event: Event) -> None:
        if isinstance(event, TurnStarted) and (self._preparing is None or self._preparing.done()):
            self._preparing = asyncio.create_task(self._prepare())
        elif isinstance(event, Idle) and self._keeper and (self._pruning is None or self._pruning.done()):
            self._pruning = asyncio.create_task(self.prune())

    async def _prepare(self) -> None:
        await asyncio.sleep(_HEAD_START)
        if self._host.mode != "read-only":
            with suppress(RolltopError):  # a call that needs the checkpoint meets the same failure, and reports it
                await asyncio.to_thread((await self.keeper()).scan_ahead)
