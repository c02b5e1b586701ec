"""Sub-agents: sessions of their own that work in their parent's folder, on its rights and under its checkpoints."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

from msgspec.structs import replace

from rolltop.agent.claude_format.folder_settings import FolderSettings
from rolltop.agent.extensions.agent_definitions import BUILT_IN, GENERAL, AgentDefinition
from rolltop.agent.journal import Journal, Listener
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.services import Services
from rolltop.agent.tool_host import BeforeChange, HistorySearch, SessionHost
from rolltop.core.approvals import Approval, Decision, Mode, matches, patterns_of
from rolltop.core.commands import Command, Send, SetModel
from rolltop.core.diffs import FileDiff
from rolltop.core.entries import Assistant, Fold, Setup, ToolResult, TurnEnd
from rolltop.core.events import Appended, Delegated, Event, ToolStarted, Trouble
from rolltop.core.models import Model, ModelChoice, Usage
from rolltop.core.tasks import uninterruptible
from rolltop.core.text import counted, first_few
from rolltop.render.headlines import subject
from rolltop.store.sessions import SessionRecord, new_record
from rolltop.tools.task import TaskArguments
from rolltop.tools.tool import CallOutput, RefusedError, ToolContext, ToolError
from rolltop.workspace.workspace import Workspace


class SubagentSession(Protocol):
    """What a parent needs of its sub-agent's `Session`."""

    id: str

    def subscribe(self, listener: Listener) -> Callable[[], None]: ...

    def tell(self, command: Command) -> None: ...

    async def settled(self) -> None: ...

    async def aclose(self) -> None: ...


@dataclass
class ParentContext:
    """The parts of the parent's session that a sub-agent uses, for the length of the parent's `call`."""

    host: SessionHost
    workspace: Workspace
    checkpoints: CallCheckpoints
    folder_settings: FolderSettings
    call: str
    agent: AgentDefinition
    read_only: bool


OpenSubagent = Callable[[SessionRecord, ParentContext], SubagentSession]


class SubagentHost(SessionHost):
    """A sub-agent's host: it has the parent's mode, and its approvals are asked in the parent's session."""

    def __init__(
        self, journal: Journal, search: HistorySearch, before_change: BeforeChange, parent: ParentContext
    ) -> None:
        super().__init__(journal, "read-only", False, search, before_change)
        self._parent = parent
        self._asking = asyncio.Lock()  # the parent has one question open for a call

    @property
    def mode(self) -> Mode:
        return "read-only" if self._parent.read_only else self._parent.host.mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        """Does nothing: only the parent's mode can be set."""

    async def ask(self, approval: Approval) -> Decision:
        reason = f"A sub-agent asks. {approval.reason}".strip()
        async with self._asking:
            return await self._parent.host.ask(replace(approval, call=self._parent.call, reason=reason))


class SubagentRun:
    """Collects what one sub-agent has done so far: its steps, cost, diffs and answer."""

    def __init__(self, session: SubagentSession) -> None:
        self.session = session
        self.spent: list[Usage] = []
        self.model: Model | None = None
        self.diffs: list[FileDiff] = []
        self.steps = 0
        self.answer = self.failure = ""
        self.over = asyncio.Event()
        session.subscribe(self._hear)

    def output(self) -> CallOutput:
        changed = ", ".join(dict.fromkeys(diff.path for diff in self.diffs if diff.change != "unchanged"))
        notes = [f"[It edited: {changed}]"] * bool(changed) + [f"[It did not finish: {self.failure}]"] * bool(
            self.failure
        )
        text = "\n".join(filter(None, [self.answer, *notes]))
        return CallOutput(text, counted(self.steps, "step"), "error" if self.failure else "ok")

    def _hear(self, event: Event) -> None:
        body = event.entry.body if isinstance(event, Appended) else event
        if isinstance(body, Assistant | Fold) and body.usage:
            self.spent.append(body.usage)
        match body:
            case Setup():
                self.model = body.model
            case Assistant():
                self.steps, self.answer = self.steps + 1, body.text.strip() or self.answer
            case ToolResult():
                self.diffs += body.diffs
            case TurnEnd(outcome="failed" | "stopped") | Trouble():
                self.failure = body.text or "The user stopped it."


class SubagentRunner:
    """Starts a session's sub-agents. `running` holds those at work, by the id of the call that started each."""

    def __init__(
        self,
        journal: Journal,
        host: SessionHost,
        checkpoints: CallCheckpoints,
        folder_settings: FolderSettings,
        services: Services,
        open_session: OpenSubagent,
    ) -> None:
        self.defined: list[AgentDefinition] = []
        self.warnings: list[str] = []
        self._folder_settings, self._services = folder_settings, services
        self.running: dict[str, SubagentSession] = {}
        self._journal, self._host, self._checkpoints, self._open_session = journal, host, checkpoints, open_session
        self._unreported: dict[str, SubagentRun] = {}

    @property
    def usable(self) -> list[AgentDefinition]:
        return [agent for agent in self.defined if not (agent.fault or self._rule_for(agent, "deny"))]

    async def delegate(self, task: TaskArguments, call: ToolContext) -> CallOutput:
        """Carries out the model's call of `task`."""
        known = [*(agent for agent in self.defined if not agent.fault), *BUILT_IN]
        name = task.agent.strip().lower() or GENERAL.name
        if not (agent := next((agent for agent in known if agent.name.lower() == name), None)):
            names = first_few([agent.name for agent in self.usable], 50)
            raise ToolError(
                f"There is no sub-agent {name[:80]}. Leave `agent` out{f', or use: {names}' * bool(names)}."
            )
        if rule := self._rule_for(agent, "deny"):
            raise RefusedError(f"Refused: the user's deny rule {rule} forbids this sub-agent.")
        if rule := self._rule_for(agent, "ask"):
            reason = f"This folder's rule {rule} asks for approval."
            decision = await self._host.ask(
                Approval(call.id, f"Start the sub-agent {agent.name}?", task.prompt, reason)
            )
            if decision.choice == "refuse":
                raise RefusedError(f"Refused: this was not approved. {decision.note}".strip())
        return await self.run(task, call, agent)

    async def run(self, task: TaskArguments, call: ToolContext, agent: AgentDefinition = GENERAL) -> CallOutput:
        choice, shared = await self._choice_for(agent), (self._checkpoints, self._folder_settings)
        parent = ParentContext(self._host, call.workspace, *shared, call.id, agent, task.read_only or agent.read_only)
        session = self._open_session(replace(new_record(str(call.workspace.root)), owner=self._journal.session), parent)
        run = self._unreported[call.id] = SubagentRun(session)
        self.running[call.id] = session
        session.subscribe(partial(_show_progress, call))
        self._journal.emit(Delegated(call.id, session.id))
        try:
            session.tell(SetModel(choice))
            session.tell(Send(task.prompt))
            await session.settled()
        finally:
            await uninterruptible(self._end(run, parent))
        return run.output()

    def _rule_for(self, agent: AgentDefinition, verb: Literal["deny", "ask"]) -> str:
        patterns = patterns_of(getattr(self._checkpoints.workspace.folder_rules(), verb), "agent")
        return next((f"agent:{pattern}" for pattern in patterns if matches(pattern, agent.name.lower())), "")

    async def _choice_for(self, agent: AgentDefinition) -> ModelChoice:
        from rolltop.agent.extensions.agent_models import choose_model

        setup, mapping = self._journal.projection.setup, self._services.settings.current.extensions.agent_models
        assert setup
        choice, warning = await choose_model(agent, setup, mapping, self._services.providers)
        self.warnings += filter(None, [warning, agent.warning])
        return choice

    async def _end(self, run: SubagentRun, parent: ParentContext) -> None:
        try:
            await run.session.aclose()
        finally:
            parent.read_only = True  # a view may still hold the session
            del self.running[parent.call]
            run.over.set()

    async def account_for(self, body: ToolResult) -> ToolResult:
        """Adds a sub-agent's session, cost and diffs to the result of its call, however that call ended."""
        if not (run := self._unreported.get(body.call)):
            return body
        await run.over.wait()
        del self._unreported[body.call]
        return replace(body, session=run.session.id, spent=tuple(run.spent), spent_on=run.model, diffs=tuple(run.diffs))


def _show_progress(call: ToolContext, event: Event) -> None:
    if isinstance(event, ToolStarted):
        call.host.show(call.id, f"{event.call.name} {subject(event.call, str(call.workspace.root))}\n")
