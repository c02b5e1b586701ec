"""Sub-agents: sessions of their own that work in their parent's folder, on its rights and under its checkpoints."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from rolltop.agent.host import Host, Search
from rolltop.agent.journal import Journal
from rolltop.agent.undo.checkpoints import Checkpoints
from rolltop.core.approvals import Approval, Mode, Verdict
from rolltop.core.commands import Send, SetModel
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Body, Fold, ToolResult, TurnEnd
from rolltop.core.events import Appended, Delegated, Event, ToolStarted, Trouble
from rolltop.core.models import Usage
from rolltop.core.tasks import to_the_end
from rolltop.core.text import counted
from rolltop.render.headlines import subject
from rolltop.store.sessions import SessionRecord, new_record
from rolltop.tools.task import Task
from rolltop.tools.tool import Call, Output
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.session import Session


@dataclass
class Loan:
    """What a sub-agent has of its parent, for the length of the parent's `call`."""

    host: Host
    workspace: Workspace
    checkpoints: Checkpoints
    call: str
    read_only: bool


class BorrowedHost(Host):
    def __init__(self, journal: Journal, search: Search, loan: Loan) -> None:
        super().__init__(journal, "read-only", False, search)
        self._loan = loan
        self._asking = asyncio.Lock()  # the parent has one question open for a call

    @property
    def mode(self) -> Mode:
        return "read-only" if self._loan.read_only else self._loan.host.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        """Only the parent's can be set."""

    async def ask(self, approval: Approval) -> Verdict:
        reason = f"A sub-agent asks. {approval.reason}".strip()
        async with self._asking:
            return await self._loan.host.ask(replace(approval, call=self._loan.call, reason=reason))

    async def before_change(self) -> None:
        await self._loan.host.before_change()


class Work:
    """What one sub-agent has done so far."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.spent: list[Usage] = []
        self.diffs: list[FileDiff] = []
        self.steps = 0
        self.answer = self.failure = ""
        self.over = asyncio.Event()
        session.subscribe(self._hear)

    def output(self) -> Output:
        changed = ", ".join(dict.fromkeys(diff.path for diff in self.diffs if diff.change != "unchanged"))
        notes = [f"[It edited: {changed}]"] * bool(changed) + [f"[It did not finish: {self.failure}]"] * bool(
            self.failure
        )
        text = "\n".join(filter(None, [self.answer, *notes]))
        return Output(text, counted(self.steps, "step"), "error" if self.failure else "ok")

    def _hear(self, event: Event) -> None:
        body = event.entry.body if isinstance(event, Appended) else event
        if isinstance(body, Assistant | Fold) and body.usage:
            self.spent.append(body.usage)
        match body:
            case Assistant():
                self.steps, self.answer = self.steps + 1, body.text.strip() or self.answer
            case ToolResult():
                self.diffs += body.diffs
            case TurnEnd(outcome="failed" | "stopped") | Trouble():
                self.failure = body.text or "The user stopped it."


class Subagents:
    """`running` holds the sub-agents at work, by the id of the call that started each."""

    def __init__(
        self,
        journal: Journal,
        host: Host,
        checkpoints: Checkpoints,
        open_session: Callable[[SessionRecord, Loan], Session],
    ) -> None:
        self.running: dict[str, Session] = {}
        self._journal, self._host, self._checkpoints, self._open_session = journal, host, checkpoints, open_session
        self._unreported: dict[str, Work] = {}
        journal.amendments.append(self._account_for)

    async def delegate(self, task: Task, call: Call) -> Output:
        loan = Loan(self._host, call.workspace, self._checkpoints, call.id, task.read_only)
        session = self._open_session(replace(new_record(str(call.workspace.root)), owner=self._journal.session), loan)
        work = self._unreported[call.id] = Work(session)
        self.running[call.id] = session
        session.subscribe(partial(_show_progress, call))
        self._journal.emit(Delegated(call.id, session.id))
        try:
            assert self._journal.projection.setup
            session.tell(SetModel(self._journal.projection.setup.choice))
            session.tell(Send(task.prompt))
            await session.settled()
        finally:
            await to_the_end(self._end(work, loan))
        return work.output()

    async def _end(self, work: Work, loan: Loan) -> None:
        try:
            await work.session.aclose()
        finally:
            loan.read_only = True  # a view may still hold the session
            del self.running[loan.call]
            work.over.set()

    async def _account_for(self, body: Body) -> Body:
        """Whichever way its call ended, the result says where the log is, what it cost and what it edited."""
        if not isinstance(body, ToolResult) or not (work := self._unreported.get(body.call)):
            return body
        await work.over.wait()
        del self._unreported[body.call]
        return replace(body, session=work.session.id, spent=tuple(work.spent), diffs=tuple(work.diffs))


def _show_progress(call: Call, event: Event) -> None:
    if isinstance(event, ToolStarted):
        call.host.show(call.id, f"{event.call.name} {subject(event.call, str(call.workspace.root))}\n")
