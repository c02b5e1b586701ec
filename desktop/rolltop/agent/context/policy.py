"""Applies the context policy to a live session: shapes each result, and folds before a request when that is due.

The shaper and the planner are imported when first needed, so that the first request does not wait for them.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from copy import copy
from importlib import import_module

from msgspec.structs import replace

from rolltop.agent.journal import Journal
from rolltop.agent.prompt import prompt_text
from rolltop.agent.services import Services
from rolltop.context.config import ContextConfig
from rolltop.context.cost.pricing import CachePricing, pricing_for
from rolltop.context.cost.reopen_gate import ReopenPolicy, active_policy
from rolltop.context.folding.schedule import FoldSchedule
from rolltop.core.egress import sending_for
from rolltop.core.entries import Assistant, Entry, Fold, FoldReason, Notice, ToolCall, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity
from rolltop.core.models import Model
from rolltop.core.requests import ContextOverflowError, Message, Provider, ProviderError, Request
from rolltop.providers.catalog.prices import Prices

MOST_NOTES_MISSED = 2  # in a row; a model that writes none is not asked again in that turn


class ContextPolicy:
    """Shapes and folds one session's context, and appends the outcome to its journal.

    `reminders` give what the model must be told again after steps have left its view, such as its running jobs.
    """

    def __init__(self, journal: Journal, services: Services, reminders: Callable[[], list[Notice]]) -> None:
        self.prices = Prices(services.home, services.supervisor)
        self._reminders = reminders
        self._journal, self._services = journal, services
        self._schedule = FoldSchedule()
        self._policy: ReopenPolicy | None = None
        self._notes_missed = 0
        self._lookups: dict[Model, asyncio.Task[None]] = {}

    def begin_turn(self) -> None:
        self._policy, self._notes_missed = active_policy(self._services.home.policy), 0

    def config(self) -> ContextConfig:
        self._policy = self._policy or active_policy(self._services.home.policy)
        return ContextConfig(self._services.settings.current.context, self._policy, self.pricing())

    def pricing(self) -> CachePricing:
        model = self._journal.projection.model
        tiers = self.prices.known(model) if model else None
        return pricing_for(model, tiers[0] if tiers else None)

    async def admit(self, call: ToolCall, result: ToolResult) -> None:
        from rolltop.context.shaping.shaper import shape

        config = self.config()
        await self._journal.append(lambda id: shape(result, call, id, self._journal.projection, config))

    def due(self, model: Model) -> FoldReason | None:
        state = self._journal.projection
        if state.usage.last and self.prices.known(model) is None:
            self.fetch_prices(model)
        return self._schedule.due(state, self.config(), time.time() - state.usage.last_time)

    async def fold(self, reason: FoldReason, renew: Callable[[], Awaitable[None]] | None = None) -> Entry | None:
        """Plans a fold and appends it. Returns None if nothing could go, or nothing needed to.

        `renew` may change the start of the request. It runs after the notes, so that they are asked for from the cache.
        """
        from rolltop.context.folding.planner import fixed_overflows, no_room, wants_notes

        notes = Assistant()
        if wants_notes(self._journal.projection, self.config(), reason) and await self._plan(reason):
            notes = await self._notes(reason)
        if renew:
            await renew()
        if reason == "window" and fixed_overflows(self._journal.projection):
            raise no_room(self._journal.projection)
        # Planned again, since the notes need room and a pin may have come meanwhile.
        fold = await self._plan(reason, notes.text) or (await self._plan(reason) if notes.text else None)
        if fold is None:
            return None
        entry = await self._journal.append(replace(fold, usage=notes.usage))
        if fold.gone and self._journal.projection.originals.running < 0:
            await self._remind()
        return entry

    async def rehearse(self) -> None:
        """Plans the fold that would be due now, and drops it. Its stubs are kept, so that the real one is quick."""
        state = self._journal.projection
        if reason := copy(self._schedule).due(state, self.config(), time.time() - state.usage.last_time):
            await asyncio.to_thread(import_module, "rolltop.context.folding.planner")
            await self._plan(reason)

    async def make_room(self, overflow: ContextOverflowError) -> None:
        from rolltop.context.folding.planner import no_room

        if not await self.fold("overflow"):
            raise no_room(self._journal.projection, str(overflow)) from overflow

    async def _plan(self, reason: FoldReason, summary: str = "") -> Fold | None:
        from rolltop.context.folding.planner import plan

        config = self.config()
        return await self._journal.in_order(lambda: plan(self._journal.projection, config, reason, summary))

    def fetch_prices(self, model: Model) -> asyncio.Task[None]:
        """Finds the model's prices in the background, once."""

        async def fetch() -> None:
            with suppress(RolltopError, OSError):  # the meter then shows no cost
                await self.prices.fetch(model)

        if model not in self._lookups:
            self._lookups[model] = asyncio.create_task(fetch())
        return self._lookups[model]

    async def aclose(self) -> None:
        for task in self._lookups.values():
            task.cancel()
        await asyncio.gather(*self._lookups.values(), return_exceptions=True)

    async def _notes(self, reason: FoldReason) -> Assistant:
        state = self._journal.projection
        if state.setup is None or state.used > state.setup.model.window or self._notes_missed >= MOST_NOTES_MISSED:
            return Assistant()
        if reason != "asked":  # outside a turn nothing would end the activity
            self._journal.emit(Activity("Summarising"))
        provider = self._services.providers.connect(state.setup.model)
        with sending_for(self._journal.sender):
            reply = await _ask_for_notes(provider, state.request(self._journal.session))
        self._notes_missed = 0 if reply.text else self._notes_missed + 1
        return reply

    async def _remind(self) -> None:
        state = self._journal.projection
        in_view = {message.text for message in state.messages}
        for notice in self._reminders():
            if notice.text not in in_view:
                await self._journal.append(replace(notice, lasting=True, ahead=True))


async def _ask_for_notes(provider: Provider, request: Request) -> Assistant:
    """Asks at the end of the request, which is thus read from the cache. A reply with no text means failure."""
    asking = replace(request, messages=(*request.messages, Message(0, "notice", prompt_text("summary"))))
    with suppress(ProviderError):
        async with aclosing(provider.stream(asking)) as stream:
            for reply in [item async for item in stream if isinstance(item, Assistant)]:
                return Assistant(text="" if reply.calls or reply.cut else reply.text.strip(), usage=reply.usage)
    return Assistant()
