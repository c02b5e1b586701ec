"""The session as its tool calls see it (`ToolHost`), and the approvals that they are waiting for."""

import asyncio
from collections.abc import Awaitable, Callable

from rolltop.agent.journal import Journal
from rolltop.context.projection import result_limit
from rolltop.core.approvals import Approval, Decision, Mode
from rolltop.core.entries import Entry, User
from rolltop.core.events import ApprovalAsked, ApprovalSettled, ToolOutput
from rolltop.core.models import Model
from rolltop.core.tools import ChangeTarget, RecallHit, Recording

HistorySearch = Callable[[str], Awaitable[list[RecallHit]]]
BeforeChange = Callable[[ChangeTarget], Awaitable[Recording]]
NOBODY = Decision("refuse", "It needs approval, and nobody is here to give it. Go on without it, or say what you need.")


class SessionHost:
    def __init__(
        self, journal: Journal, mode: Mode, attended: bool, search: HistorySearch, before_change: BeforeChange
    ) -> None:
        self.mode, self._search = mode, search
        self._before_change = before_change
        self._journal, self.attended = journal, attended
        self._open: dict[str, tuple[Approval, asyncio.Future[Decision]]] = {}

    @property
    def model(self) -> Model:
        assert self._journal.projection.setup, "calls come from a model"
        return self._journal.projection.setup.model

    @property
    def room(self) -> int:
        return result_limit(self.model.window)

    @property
    def file_room(self) -> int:
        return max(self.room, self._journal.projection.file_room)

    @property
    def versions(self) -> dict[str, str]:
        return self._journal.versions

    @property
    def approvals(self) -> list[Approval]:
        return [approval for approval, _ in self._open.values()]

    def entry(self, id: int) -> Entry | None:
        """A message on another branch may be one that a hook has kept from the model."""
        entry = self._journal.log.entry(id)
        return None if entry and isinstance(entry.body, User) and id not in self._journal.log.branch() else entry

    async def search(self, query: str) -> list[RecallHit]:
        return await self._search(query)

    def show(self, call: str, text: str) -> None:
        self._journal.emit(ToolOutput(call, text))

    async def ask(self, approval: Approval) -> Decision:
        if not self.attended:
            return NOBODY
        while approval.call in self._open:  # a command can want several hosts at once
            await asyncio.wait([self._open[approval.call][1]])
        decision: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self._open[approval.call] = approval, decision
        self._journal.emit(ApprovalAsked(approval))
        try:
            return await decision
        finally:
            del self._open[approval.call]
            self._journal.emit(ApprovalSettled(approval.call))

    def answer(self, call: str, decision: Decision) -> None:
        """Settles the approval that `call` waits for. A second answer, or a late one, does nothing."""
        if call in self._open and not self._open[call][1].done():
            self._open[call][1].set_result(decision)

    async def before_change(self, target: ChangeTarget = "server") -> Recording:
        return await self._before_change(target)
