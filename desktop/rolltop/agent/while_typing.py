"""Does slow work for the coming request while the user is still typing. Nothing enters the log."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from rolltop.agent.context.policy import ContextPolicy
from rolltop.agent.journal import Journal
from rolltop.agent.request_setup import RequestSetup
from rolltop.agent.services import Services
from rolltop.core.errors import RolltopError
from rolltop.core.models import ModelChoice
from rolltop.core.requests import Message, Request
from rolltop.core.text import well_formed
from rolltop.providers.connections import Connections


class RequestWarmUp:
    """Loads code and fills caches, so that less stands between Enter and the request. Nothing is stored or sent."""

    def __init__(self, journal: Journal, folding: ContextPolicy, services: Services) -> None:
        self._journal, self._folding, self._services = journal, folding, services
        self._ready_at: int | None = None
        self._task: asyncio.Task[None] | None = None

    def prepare(self, choice: Callable[[], ModelChoice]) -> None:
        """Starts the work, once for each head. Call it as often as you like."""
        if self._journal.head != self._ready_at and (self._task is None or self._task.done()):
            self._ready_at, self._task = self._journal.head, asyncio.create_task(self._prepare(choice()))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def aclose(self) -> None:
        self.stop()
        await asyncio.gather(*filter(None, [self._task]), return_exceptions=True)

    async def _prepare(self, choice: ModelChoice) -> None:
        services = self._services
        with suppress(RolltopError, OSError):  # the turn will meet the same fault, and report it
            await asyncio.to_thread(services.store.lock, self._journal.session)  # made, but not taken
            await services.providers.load_client(choice)
            await self._journal.load()
            await self._folding.rehearse()
            await services.supervisor.environment()


class Prefiller:
    """Has the built-in model read the coming request, with the draft as far as it is typed."""

    def __init__(self, journal: Journal, request_setup: RequestSetup, providers: Connections) -> None:
        self._journal, self._request_setup, self._providers = journal, request_setup, providers
        self._draft = ""
        self._start: Request | None = None  # all before the draft, as the model has read it
        self._following: asyncio.Task[None] | None = None
        self._reading: asyncio.Task[None] | None = None

    def follow(self, draft: str) -> None:
        self._draft = well_formed(draft)
        if self._following is None or self._following.done():
            self._following = asyncio.create_task(self._catch_up())

    def stop(self) -> None:
        """Stops reading ahead. The server keeps what it has read so far."""
        for task in filter(None, (self._following, self._reading)):
            task.cancel()

    async def aclose(self) -> None:
        self.stop()
        await asyncio.gather(*filter(None, (self._following, self._reading)), return_exceptions=True)

    async def _catch_up(self) -> None:
        with suppress(RolltopError):  # The turn will meet the same fault, and report it.
            await self._journal.load()
            start = await self._request_setup.coming_request()
            if start != self._start:  # No draft can make this part needless, so none interrupts it.
                await self._providers.prepare(start)
                self._start = start
            draft = None
            while draft != self._draft:
                draft = self._draft
                await self._read(start, draft)

    async def _read(self, start: Request, draft: str) -> None:
        """Has the model read this draft in place of the one before, whose files may no longer matter."""
        files = await self._request_setup.files_for(draft, start.setup.model)
        ahead = [Message(0, "notice", files.text)] if files else []
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])
        request = replace(start, messages=[*start.messages, *ahead, Message(0, "user", draft)])
        self._reading = asyncio.create_task(self._providers.prepare(request))
