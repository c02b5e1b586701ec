"""The tools that `rolltop mcp` serves to another agent: shaping, sandboxed commands and recall."""

import asyncio
from pathlib import Path
from typing import Any

import msgspec

from rolltop.agent.claude_format.folder_settings import FolderSettings
from rolltop.agent.context.history_search import HistorySearch
from rolltop.agent.journal import Journal
from rolltop.agent.rewind.served_checkpoints import ServedCheckpoints
from rolltop.agent.services import Services
from rolltop.agent.tool_host import BeforeChange, SessionHost
from rolltop.agent.toolbox import Toolbox
from rolltop.agent.transfer.imports.reader import session_id_for
from rolltop.context.config import ContextConfig
from rolltop.context.cost.pricing import pricing_for
from rolltop.context.cost.reopen_gate import active_policy
from rolltop.context.projection import project
from rolltop.context.shaping.shaper import shape
from rolltop.core.egress import sending_for
from rolltop.core.entries import Entry, Setup, ToolCall, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.models import Model, ProfileName
from rolltop.core.text import well_formed
from rolltop.core.tool_aliases import canonical_tool
from rolltop.store.sessions import new_record
from rolltop.workspace.workspace import Workspace

TITLE = "Output kept for other agents"
USUAL_WINDOW = 200_000
USUAL_SHARE = 0.25  # of the window that is in use, which is what reopening a block would cost
LONGEST_TEXT = 16_000_000  # characters


class UnattendedHost(SessionHost):
    """The tool host for another agent's calls, where there is no user to ask and no view to stream to."""

    def __init__(self, journal: Journal, services: Services, model: Model, before_change: BeforeChange) -> None:
        super().__init__(
            journal, services.settings.current.mode, False, HistorySearch(journal, services).search, before_change
        )
        self._model = model

    @property
    def model(self) -> Model:
        return self._model

    def show(self, call: str, text: str) -> None:
        pass


class ServedTools:
    """Runs another agent's calls, and keeps what it shortens in one session for the folder, so that ids last."""

    def __init__(self, services: Services, folder: Path, window: int | None, profile: ProfileName | None) -> None:
        settings, self._store = services.settings.current, services.store
        model = Model("guest", "guest", window or USUAL_WINDOW, profile=profile or "standard")
        # Output of the full mode has its secrets unmasked, so it is kept apart.
        id = session_id_for(f"mcp {settings.mode == 'full'} {folder}")
        self._record = msgspec.structs.replace(new_record(str(folder)), id=id, title=TITLE)
        self._journal = Journal(self._store, self._record)
        self._workspace = Workspace(
            folder, services.home, services.supervisor, lambda: settings.safety, services.egress
        )
        FolderSettings(self._workspace, self._store.rules, lambda: settings)
        self._checkpoints = ServedCheckpoints(self._journal, self._workspace, settings)
        host = UnattendedHost(self._journal, services, model, self._checkpoints.before_change)
        self._toolbox = Toolbox(self._workspace, lambda: settings, host, self._store.blobs(id), self._store.rules)
        self._config = ContextConfig(settings.context, active_policy(services.home.policy), pricing_for(model))
        self._state = project([Entry(1, 0, 0, Setup(model=model))])
        self._state.tokens = int(model.window * USUAL_SHARE)

    async def optimize(self, text: str, tool: str = "", command: str = "") -> ToolResult:
        """Shapes output that the other agent got by itself. `tool` may be its name for one of ours."""
        if len(text) > LONGEST_TEXT:
            raise RolltopError(f"The text is over {LONGEST_TEXT:,} characters. Save it as a file, and search that.")
        name = "shell" if command else "search" if tool == "Glob" else canonical_tool(tool) or "output"
        call = _call(name, {"command": well_formed(command)} if command else {})
        return await asyncio.to_thread(self._admit, call, ToolResult(text=well_formed(text), call=call.id, name=name))

    async def exec(self, arguments: dict[str, Any]) -> ToolResult:
        call = _call("shell", arguments)
        with sending_for(self._journal.sender):
            result = await self._checkpoints.run(str(arguments.get("command")), lambda: self._toolbox.run(call))
        self._workspace.guard.stop_watching()  # there are no turns here, and what appears later may be the user's
        return await asyncio.to_thread(self._admit, call, result)

    async def recall(self, arguments: dict[str, Any]) -> ToolResult:
        await self._journal.refresh()
        return await self._toolbox.run(_call("recall", arguments))

    async def aclose(self) -> None:
        await self._checkpoints.aclose()
        await self._workspace.aclose()

    def _admit(self, call: ToolCall, result: ToolResult) -> ToolResult:
        """The shaped text holds its own id. If another call takes that id meanwhile, it is shaped again."""
        log = self._journal.log
        while True:
            id = log.next_id()
            shaped = shape(result, call, id, self._state, self._config)
            if shaped.shaped is None:
                return shaped
            with self._store.database.transaction():
                if log.next_id() == id:
                    self._store.sessions.add(self._record)
                    log.append(shaped)
                    return shaped


def _call(name: str, arguments: dict[str, Any]) -> ToolCall:
    return ToolCall("guest", name, msgspec.json.encode(arguments).decode())
