"""Warms the workspace up while the model thinks (environment, secret scan, sandbox), and cleans up after a turn."""

import asyncio
from contextlib import suppress

from rolltop.agent.journal import Journal
from rolltop.agent.tool_host import SessionHost
from rolltop.core.entries import TurnEnd
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, Event, Trouble, TurnStarted
from rolltop.workspace.workspace import Workspace

WARM_UP_DELAY = 0.4  # by then the request is out, and the wait for the model is free time
_POLL_SECONDS = 0.5


class WarmUp:
    def __init__(self, journal: Journal, host: SessionHost, workspace: Workspace) -> None:
        self._journal, self._host, self._workspace = journal, host, workspace
        self._warming: asyncio.Task[None] | None = None
        self._cleaning: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None
        journal.listeners.append(self._on_event)

    async def aclose(self) -> None:
        tasks = [task for task in (self._warming, self._watching) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, *filter(None, [self._cleaning]), return_exceptions=True)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._warming = self._warming or asyncio.create_task(self._warm_up())
            if self._watching:  # in a turn each call settles what has appeared, and may have approval to make it
                self._watching.cancel()
        elif isinstance(event, Appended) and isinstance(event.entry.body, TurnEnd):
            self._workspace.runner.standby.close()
            if names := self._workspace.guard.end_turn():
                self._cleaning = asyncio.create_task(self._set_aside(names))
            if self._workspace.guard.watching:
                self._watching = asyncio.create_task(self._watch_jobs())

    async def _warm_up(self) -> None:
        await asyncio.sleep(WARM_UP_DELAY)
        with suppress(RolltopError):  # the first command meets the same failure, and reports it
            await self._workspace.learn_secrets()
            if self._host.mode in ("auto", "read-only"):
                await self._workspace.sandbox.unavailable_reason()

    async def _watch_jobs(self) -> None:
        while self._workspace.guard.watching:
            await asyncio.sleep(_POLL_SECONDS)
            for name in self._workspace.guard.new_beside_old_jobs():
                if await self._workspace.guard.inspect(name):
                    advice = "If you did not make it, look at it before you use it: it can run programs."
                    self._journal.emit(Trouble(f"{name} appeared while a job was running. {advice}"))

    async def _set_aside(self, names: list[str]) -> None:
        for name in names:
            try:
                if not (sources := await self._workspace.guard.inspect(name)):
                    continue
                message = await self._workspace.guard.move_to_rescue(name, sources)
            except (RolltopError, OSError) as error:
                message = (
                    f"A command made {name} unasked, and it cannot be moved ({error}). Look at it before you use it."
                )
            self._journal.emit(Trouble(message))
