"""Does, while the user types, the slow work that would stand between Enter and the request.

It loads code and fills caches. Nothing is stored or sent, and the turn still takes each of its steps.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from rolltop.agent.context.policy import ContextPolicy
from rolltop.agent.journal import Journal
from rolltop.agent.services import Services
from rolltop.core.errors import RolltopError
from rolltop.core.models import ModelChoice


class RequestWarmUp:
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
