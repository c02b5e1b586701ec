"""Builds the parts of one session, and says what each does at each point of a turn."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from rolltop.agent.call_filter import CallFilter
from rolltop.agent.checks.goal import typed_goal
from rolltop.agent.checks.own_commands import OwnCommands
from rolltop.agent.checks.turn_checks import TurnChecks
from rolltop.agent.claude_format.folder_settings import FolderSettings
from rolltop.agent.context.history_search import HistorySearch
from rolltop.agent.context.policy import ContextPolicy
from rolltop.agent.context.reminders import remembered, running_jobs
from rolltop.agent.extensions.extensions import Extensions
from rolltop.agent.extensions.subagents import OpenSubagent, ParentContext, SubagentHost, SubagentRunner
from rolltop.agent.inbox import Inbox
from rolltop.agent.journal import Journal
from rolltop.agent.loop import Turn
from rolltop.agent.moving import FolderGuard
from rolltop.agent.prompt import PromptSection
from rolltop.agent.request_setup import RequestSetup, warn_of_unseen_images
from rolltop.agent.rewind.call_checkpoints import CallCheckpoints
from rolltop.agent.rewind.changed_files import ChangedFiles
from rolltop.agent.services import Services
from rolltop.agent.spending import SpendingLimit
from rolltop.agent.tmp_notices import TmpNotices
from rolltop.agent.tool_host import SessionHost
from rolltop.agent.toolbox import Toolbox
from rolltop.agent.turn_callbacks import TurnCallbacks
from rolltop.agent.user_shell import UserShell
from rolltop.agent.warm_up import WarmUp
from rolltop.agent.while_typing import Prefiller, RequestWarmUp
from rolltop.agent.workspace_notices import JobNotices, tell_overview
from rolltop.core.approvals import Mode
from rolltop.core.entries import Notice, ToolCall, ToolResult, ToolSpec
from rolltop.core.models import Model, ModelChoice
from rolltop.core.settings import Settings
from rolltop.core.tools import ChangeTarget, Recording
from rolltop.store.sessions import SessionRecord
from rolltop.tools.check import CheckTool
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.user_hooks.session_hooks import UserHooks


class SessionParts:
    """Builds the parts of one session, and implements its `TurnCallbacks`.

    A plain chat has no workspace, nor any part that needs one. A sub-agent uses its parent's workspace and checkpoints.
    """

    def __init__(
        self, record: SessionRecord, services: Services, parent: ParentContext | None, open_subagent: OpenSubagent
    ) -> None:
        self._record, self._services, self._parent = record, services, parent
        self.callbacks = callbacks = TurnCallbacks(
            expand_prompt=self._expand_prompt,
            turn_facts=self._turn_facts,
            on_prompt=self._on_prompt,
            step_facts=self._step_facts,
            extra_tools=self._extra_tools,
            before_request=self._before_request,
            after_messages=self._after_messages,
            after_fold=self._after_fold,
            before_call=self._before_call,
            before_change=self._before_change,
            after_tool=self._after_tool,
            before_logging=self._before_logging,
            after_answer=self._after_answer,
        )
        self.folder = FolderGuard(Path(record.workspace) if record.workspace and not parent else None)
        self.journal = Journal(services.store, record)
        self.inbox = Inbox(self.journal, services.store.sessions, record, services.attended, callbacks.expand_prompt)
        self.folding = ContextPolicy(self.journal, services, callbacks.after_fold)
        self.history_search = HistorySearch(self.journal, services)
        self.spending = SpendingLimit(self.journal, self.folding, services)
        self.host = self._make_host()
        self.workspace: Workspace | None = None
        self.checkpoints: CallCheckpoints | None = None
        self.extensions: Extensions | None = None
        self.subagents: SubagentRunner | None = None
        self.checks: TurnChecks | None = None
        self._toolbox: Toolbox | None = None
        self._call_filter: CallFilter | None = None
        self._changed_files: ChangedFiles | None = None
        self._job_notices: JobNotices | None = None
        self._check: CheckTool | None = None
        self._tmp_notices: TmpNotices | None = None
        self._warm_up: WarmUp | None = None
        if record.workspace:
            self._open_workspace(Path(record.workspace), open_subagent)
        self.request_setup = RequestSetup(
            self.journal, services.providers, self.host, self.workspace, self._toolbox, callbacks
        )
        self.user_shell = UserShell(self.journal, services, self.checkpoints, self.folding, lambda: self.host.mode)
        self.prefiller = Prefiller(self.journal, self.request_setup, services.providers)
        self.request_warm_up = RequestWarmUp(self.journal, self.folding, services)

    def settings(self) -> Settings:
        return self._services.settings.current

    def new_turn(self, choice: ModelChoice) -> Turn:
        self.prefiller.stop()
        self.request_warm_up.stop()
        self.request_setup.choice, self.request_setup.fallback = choice, self.settings().fallback
        parts = self.journal, self.inbox, self.request_setup, self.folding, self._toolbox
        return Turn(*parts, self.settings(), self.callbacks, self._call_checkpoints, self.folder)

    async def aclose(self) -> None:
        parts = self.user_shell, self.prefiller, self.request_warm_up, self.folding, self._check
        if self._user_hooks:
            await self._user_hooks.aclose()
        if self.checks:
            await self.checks.aclose()
        await asyncio.gather(*(part.aclose() for part in (*parts, self.checkpoints, self._warm_up) if part))
        if self.workspace and not self._parent:
            await self.workspace.aclose()

    @property
    def _call_checkpoints(self) -> CallCheckpoints | None:
        return self._parent.checkpoints if self._parent else self.checkpoints

    @property
    def _user_hooks(self) -> "UserHooks | None":
        return self._call_filter.user_hooks if self._call_filter else None

    def _expand_prompt(self, text: str) -> str:
        expansion = self.extensions.expand(text) if self.extensions else ""
        return goal[1] if not expansion and self.checks and (goal := typed_goal(text)) else expansion

    def _turn_facts(self) -> list[PromptSection]:
        return [remembered(self._services.store.memories, self._record.workspace)]

    async def _on_prompt(self, text: str) -> None:
        if self._call_filter:
            await self._call_filter.on_prompt()
        if self._tmp_notices:
            self._tmp_notices.on_prompt(text)

    async def _step_facts(self, model: Model) -> list[PromptSection]:
        return await self.extensions.facts(model) if self.extensions else []

    def _extra_tools(self, model: Model) -> tuple[ToolSpec, ...]:
        return tuple(spec for part in (self._check, self.extensions) if part for spec in part.specs(model))

    async def _before_request(self, after_prompt: bool) -> None:
        self.folder.check()
        if self._user_hooks:
            await self._user_hooks.before_request(after_prompt)
        await self.spending.check(after_prompt)
        await warn_of_unseen_images(self.journal, after_prompt)
        await self.user_shell.deliver()
        if self._tmp_notices:
            await self._tmp_notices.before_request(self.host.mode)
        if self.workspace and self._job_notices:
            await tell_overview(self.journal, self.workspace, after_prompt)
            await self._job_notices.tell(after_prompt)
        if self._changed_files:
            await self._changed_files.tell(after_prompt)
        if self.checks:
            await self.checks.before_request(after_prompt)
        if self.extensions:
            await self.extensions.warn()

    async def _after_messages(self, model: Model) -> None:
        if self.extensions and not self._parent:  # a sub-agent's prompt is a model's text, which must pass the gate
            await self.extensions.servers.attach(self.journal, model)

    def _after_fold(self) -> list[Notice]:
        jobs = running_jobs(self.workspace.jobs) if self.workspace and not self._parent else None
        return [jobs] if jobs else []

    async def _before_call(self, call: ToolCall) -> ToolCall | ToolResult:
        return await self._call_filter.before_call(call) if self._call_filter else call

    async def _before_change(self, target: ChangeTarget) -> Recording:
        self.folder.check()
        assert self._call_checkpoints, "only a session with a workspace has tools"
        return await self._call_checkpoints.before_change(target)

    async def _after_tool(self, call: ToolCall, result: ToolResult) -> ToolResult:
        from rolltop.agent.context.enclosing import with_enclosing

        result = await with_enclosing(result, call, self.workspace) if self.workspace else result
        return await self._user_hooks.after_tool(call, result) if self._user_hooks else result

    async def _before_logging(self, result: ToolResult) -> ToolResult:
        if self._user_hooks:
            result = self._user_hooks.true_result(result)
        return await self.subagents.account_for(result) if self.subagents else result

    async def _after_answer(self, text: str) -> bool:
        if self._tmp_notices:
            await self._tmp_notices.after_answer(text)
        if self.inbox.steering:
            return False
        if self.checks and await self.checks.after_answer():
            return True
        return await self._user_hooks.after_answer(text) if self._user_hooks else False

    def _make_host(self) -> SessionHost:
        search, before_change = self.history_search.search, self.callbacks.before_change
        if self._parent:
            return SubagentHost(self.journal, search, before_change, self._parent)
        attended = self._services.attended
        # A script gets the mode that it asks for, not one that was granted in the window.
        mode = self._record.mode if attended else None
        if mode and "mode" in self._services.settings.overrides:  # a flag for the whole process loosens no session
            mode = min(mode, self.settings().mode, key=get_args(Mode).index)
        return SessionHost(self.journal, mode or self.settings().mode, attended, search, before_change)

    def _open_workspace(self, root: Path, open_subagent: OpenSubagent) -> None:
        journal, host, services = self.journal, self.host, self._services
        if self._parent:
            workspace = self._parent.workspace
        else:
            workspace = Workspace(
                root, services.home, services.supervisor, lambda: self.settings().safety, services.egress
            )
            workspace.sandbox.kept_tmp = services.home.kept_tmp(self._record.id)
        self.workspace = workspace
        rules = services.store.rules
        folder = self._parent.folder_settings if self._parent else FolderSettings(workspace, rules, self.settings)
        blobs = services.store.blobs(self._record.id)
        self._toolbox = Toolbox(workspace, self.settings, host, blobs, rules)
        self._job_notices = JobNotices(journal, workspace)
        self._tmp_notices = TmpNotices(journal, workspace, hands_over=not self._parent)
        if not self._parent:
            self.checkpoints = CallCheckpoints(journal, lambda: host.mode, workspace, self.settings)
            self.subagents = SubagentRunner(journal, host, self.checkpoints, folder, services, open_subagent)
            self._changed_files = ChangedFiles(journal, workspace, self.checkpoints)
            self._check = CheckTool(workspace, self.settings)
            self._toolbox.add(self._check.tool)
            self.checks = TurnChecks(OwnCommands(journal, host, self.checkpoints, services), self._check)
            self._warm_up = WarmUp(journal, host, workspace)
        agent, checkpoints = self._parent.agent if self._parent else None, self._call_checkpoints
        assert checkpoints
        self.extensions = Extensions(journal, workspace, self._toolbox, services, self.subagents, folder, agent)
        self._call_filter = CallFilter(journal, host, checkpoints, self._toolbox, self.extensions, folder, agent)
