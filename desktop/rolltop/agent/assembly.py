"""The parts of one session, and how they are joined."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from rolltop.agent.changed_files import ChangedFiles
from rolltop.agent.context.folding import Folding
from rolltop.agent.context.recollection import Recollection
from rolltop.agent.context.reminders import remembered, running_jobs
from rolltop.agent.extensions.extensions import Extensions
from rolltop.agent.extensions.subagents import BorrowedHost, Loan, Subagents
from rolltop.agent.host import Host
from rolltop.agent.image_warning import warn_of_unseen_images
from rolltop.agent.inbox import Inbox
from rolltop.agent.journal import Journal
from rolltop.agent.loop import Turn
from rolltop.agent.orientation import Orientation
from rolltop.agent.services import Services
from rolltop.agent.small.anticipation import Anticipation
from rolltop.agent.spending import Spending
from rolltop.agent.toolbox import Toolbox
from rolltop.agent.undo.checkpoints import Checkpoints
from rolltop.agent.upkeep import Upkeep
from rolltop.core.approvals import Mode
from rolltop.core.models import ModelChoice
from rolltop.core.settings import Settings
from rolltop.store.sessions import SessionRecord
from rolltop.tools.check import Check
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.session import Session

OpenSubagent = Callable[[SessionRecord, Loan], "Session"]


class Assembly:
    """A plain chat has no workspace, nor any part that needs one. A sub-agent has a `loan` of its parent's."""

    def __init__(
        self, record: SessionRecord, services: Services, loan: Loan | None, open_subagent: OpenSubagent
    ) -> None:
        self._services, self._loan = services, loan
        self.journal = Journal(services.store, record)
        self.inbox = Inbox(self.journal, services.store.sessions, record, kept=services.attended)
        self.folding = Folding(self.journal, services)
        self.recollection = Recollection(self.journal, services)
        self.spending = Spending(self.journal, self.folding, services)
        self.host = self._host_for(record)
        self.workspace: Workspace | None = None
        self._toolbox: Toolbox | None = None
        if record.workspace:
            self.workspace = loan.workspace if loan else self._workspace_at(Path(record.workspace))
            blobs = services.store.blobs(record.id)
            self._toolbox = Toolbox(self.workspace, self.settings, self.host, blobs, services.store.rules)
        self.orientation = Orientation(self.journal, services.providers, self.host, self.workspace, self._toolbox)
        self.orientation.sources.append(partial(remembered, services.store.memories, record.workspace))
        self.orientation.news += [self.spending.check, partial(warn_of_unseen_images, self.journal)]
        self.anticipation = Anticipation(self.journal, self.orientation, services.providers)
        self.checkpoints: Checkpoints | None = None
        self.extensions: Extensions | None = None
        self._closers: list[Callable[[], Awaitable[None]]] = [self.anticipation.aclose, self.folding.aclose]
        if self.workspace and self._toolbox:
            if not loan:
                self._watch_over(self.workspace, self._toolbox)
            self._extend(self.workspace, self._toolbox, open_subagent)

    def settings(self) -> Settings:
        return self._services.settings.current

    def new_turn(self, choice: ModelChoice) -> Turn:
        self.anticipation.stop()
        self.orientation.choice = choice
        checkpoints = self._loan.checkpoints if self._loan else self.checkpoints
        return Turn(
            self.journal, self.inbox, self.orientation, self.folding, self._toolbox, self.settings(), checkpoints
        )

    async def aclose(self) -> None:
        await asyncio.gather(*(close() for close in self._closers))
        if self.workspace and not self._loan:
            await self.workspace.aclose()

    def _host_for(self, record: SessionRecord) -> Host:
        if self._loan:
            return BorrowedHost(self.journal, self.recollection.search, self._loan)
        attended = self._services.attended
        # A script gets the mode that it asks for, not one that was granted in the window.
        mode = record.mode if attended else None
        if mode and "mode" in self._services.settings.overrides:  # a flag for the whole process loosens no session
            mode = min(mode, self.settings().mode, key=get_args(Mode).index)
        return Host(self.journal, mode or self.settings().mode, attended, self.recollection.search)

    def _workspace_at(self, root: Path) -> Workspace:
        return Workspace(root, self._services.home, self._services.supervisor, lambda: self.settings().safety)

    def _watch_over(self, workspace: Workspace, toolbox: Toolbox) -> None:
        self.checkpoints = Checkpoints(self.journal, self.host, workspace, self.settings)
        self.orientation.news.append(ChangedFiles(self.journal, workspace, self.checkpoints).tell)
        self.folding.reminders.append(partial(running_jobs, workspace.jobs))
        check = Check(workspace, self.settings)
        self.orientation.more_tools.append(check.specs)
        toolbox.add(check.tool)
        self._closers += [check.aclose, self.checkpoints.aclose, Upkeep(self.journal, self.host, workspace).aclose]

    def _extend(self, workspace: Workspace, toolbox: Toolbox, open_subagent: OpenSubagent) -> None:
        subagents = Subagents(self.journal, self.host, self.checkpoints, open_subagent) if self.checkpoints else None
        self.extensions = Extensions(self.journal, workspace, toolbox, self._services, subagents)
        self.inbox.expand = self.extensions.expand
        self.orientation.findings.append(self.extensions.facts)
        self.orientation.more_tools.append(self.extensions.specs)
        self.orientation.news.append(self.extensions.warn)
