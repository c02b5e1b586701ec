"""A session's spending limit. Money that is spent stays spent, so every branch and every sub-agent counts."""

import asyncio
from collections.abc import Iterator

import msgspec

from rolltop.agent.context.policy import ContextPolicy
from rolltop.agent.journal import Journal
from rolltop.agent.services import Services
from rolltop.context.tokens import tokens
from rolltop.core.entries import Assistant, Fold, Notice, Setup
from rolltop.core.errors import RolltopError
from rolltop.core.models import Model, Usage, dollars
from rolltop.providers.catalog.prices import Tiers, is_surely_free
from rolltop.store.store import Store


class UsageReader:
    """Reads the usage of each request in one log, on from where the last call ended. A reply may have no usage."""

    def __init__(self, store: Store, session: str) -> None:
        self._log = store.log(session)
        self._models: dict[int, Model | None] = {}  # in force at each entry
        self._last = Usage()

    def new(self) -> Iterator[tuple[Model, Usage | None]]:
        for id, parent, role in self._log.outline(after=next(reversed(self._models), 0)):
            entry = self._log.entry(id) if role in ("setup", "assistant", "fold") else None
            body, model = entry and entry.body, self._models.get(parent)
            if isinstance(body, Setup):
                model = body.model if body.choice.provider else None  # one that was imported ran elsewhere
            self._models[id] = model
            if model and isinstance(body, Assistant | Fold) and body.usage:
                self._last = body.usage if isinstance(body, Assistant) else Usage()
                yield model, body.usage
            elif model and isinstance(body, Assistant):
                yield model, self._estimate(body) if body.cut else None

    def _estimate(self, reply: Assistant) -> Usage:
        """A reply that was stopped is billed, but reports nothing. Its request held at least the exchange before."""
        last = self._last
        return Usage(input=last.input + last.output, cached=last.cached, output=tokens(reply.text + reply.reasoning))


class SpendingLimit:
    """Stops a session at its limit. A sub-agent counts towards its owner. Nothing is read unless there is a limit."""

    def __init__(self, journal: Journal, folding: ContextPolicy, services: Services) -> None:
        self._journal, self._folding, self._services = journal, folding, services
        self._session = journal.sender.session
        self._readers: dict[str, UsageReader] = {}
        self._uncharged: list[tuple[Model, Usage | None]] = []
        self._spent = 0.0
        self._counting = asyncio.Lock()
        self._uncounted: set[str] = set()
        self._warned: set[str] = set()
        self._self_priced: set[str] = set()  # the models whose server states what each request cost

    @property
    def limit(self) -> float | None:
        """The limit in US dollars. A script's flag comes first, then the session's own limit, then the settings'."""
        settings, record = self._services.settings, self._services.store.sessions.get(self._session)
        flagged = not self._services.attended and "spending_limit" in settings.overrides
        own = record.spending_limit if record and not flagged else None
        return (settings.current.spending_limit if own is None else own) or None

    async def spent(self) -> float:
        return await asyncio.shield(self._count())

    async def check(self, ahead: bool) -> None:
        """Raises if the limit is reached. A cost is known only afterwards, so the last request can pass it."""
        model = self._journal.projection.model
        if model is None or is_surely_free(model) or (limit := self.limit) is None:
            return
        if (spent := await self.spent()) >= limit:
            raise RolltopError(
                f"Stopped: the session has spent {dollars(spent)}, and its limit is {dollars(limit)}. "
                "Raise it with /limit in the window or with --spending-limit, and continue."
            )
        if model.name not in self._self_priced:
            await self._charge(model, Usage())
        for cause in sorted(self._uncounted - self._warned):
            self._warned.add(cause)
            title = f"The spending limit of {dollars(limit)} cannot hold: {cause}."
            await self._journal.append(Notice(topic="warning", title=title))

    async def prices_of(self, model: Model) -> Tiers:
        """Returns a model's price tiers, which are empty if it is not listed."""
        model = msgspec.structs.replace(model, local=False)  # it may be behind a gateway
        if self._folding.prices.known(model) is None:
            await asyncio.wait([self._folding.fetch_prices(model)])
        return self._folding.prices.known(model) or ()

    async def _count(self) -> float:
        async with self._counting:
            await asyncio.to_thread(self._read)
            while self._uncharged:
                await self._charge(*self._uncharged.pop())
            return self._spent

    def _read(self) -> None:
        store = self._services.store
        for id in (self._session, *(owned.id for owned in store.sessions.owned_by(self._session))):
            self._uncharged.extend(self._readers.setdefault(id, UsageReader(store, id)).new())

    async def _charge(self, model: Model, usage: Usage | None) -> None:
        if is_surely_free(model):
            return
        if usage and usage.cost:
            self._spent += usage.cost
            self._self_priced.add(model.name)
            return
        if not (tiers := await self.prices_of(model)):
            self._uncounted.add(f"the price of {model.name} is unknown, so only costs that its server states count")
        elif usage is None:
            self._uncounted.add(f"the server of {model.name} reports no usage, so its requests are not counted")
        else:
            self._spent += [rates for rates in tiers if rates.above < max(1, usage.input)][-1].charge(usage)
