"""One session's view of the MCP servers: their prompt section, their prompts and resources, and warnings.

The MCP client is slow to import, so it is loaded only if a server is configured.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Collection
from itertools import takewhile
from typing import TYPE_CHECKING

from rolltop.agent.extensions.skills import Skill
from rolltop.agent.journal import Journal
from rolltop.agent.prompt import PromptSection
from rolltop.agent.services import Services
from rolltop.core.egress import Sender, sending_for
from rolltop.core.entries import ToolSpec, User
from rolltop.core.models import Model
from rolltop.tools.mcp.tool import PROJECT_FILE
from rolltop.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rolltop.agent.mcp.registry import FolderServers
    from rolltop.tools.mcp.server import McpServer

UNTRUSTED = "This folder's MCP servers ({}) are off until you trust it, in the settings or with `rolltop trust`."


class McpStatus:
    def __init__(self, services: Services, workspace: Workspace) -> None:
        self.piped = ""  # text that came with the prompt through a pipe, in which nothing is a mention
        self._services, self._workspace, self._root = services, workspace, workspace.root
        self._configured: FolderServers | None = None
        self._told: tuple[list[tuple[str, tuple[ToolSpec, ...] | None]], str] = [], ""

    async def usable(self) -> list[McpServer]:
        """Rereads the configuration files, and returns the servers that may be used."""
        files = self._services.home.servers, self._root / PROJECT_FILE
        if self._services.servers_loaded or any(map(os.path.lexists, files)):  # an editor's servers are in no file
            self._configured = await self._services.servers.for_folder(self._root)
        return self._configured.usable if self._configured else []

    def discover(self) -> None:
        """Starts, in the background, the servers whose tools are not known yet."""
        for server in self._configured.usable if self._configured else ():
            if server.catalog is None and server.state == "idle":
                server.start()

    async def list_offers(self, word: str = "") -> bool:
        """Asks new servers, and one that `word` begins to mention, for their lists. Returns whether it asked any."""
        idle = [server for server in await self.usable() if server.state in ("idle", "starting", "ready")]
        unknown = [
            one for one in idle if not (one.catalog and one.catalog.complete) or word.startswith(f"@{one.name}:")
        ]
        with sending_for(Sender(workspace=str(self._root))):
            await asyncio.gather(*(server.listed() for server in unknown), return_exceptions=True)
        return bool(unknown)

    async def prompts(self, taken: Collection[str]) -> list[Skill]:
        """The known prompts, as commands. A skill whose name is among those `taken` comes first."""
        if not (servers := await self.usable()):
            return []
        from rolltop.agent.mcp.references import command_name, usage

        files = {"personal": self._services.home.servers, "project": self._root / PROJECT_FILE}
        offered = [(server, one) for server in servers if server.catalog for one in server.catalog.prompts]
        named = {command_name(server.name, one.name): (server.origin, one) for server, one in offered}
        return [
            Skill(name, "prompt", origin, files[origin], one.description, usage(one), shadowed=name.lower() in taken)
            for name, (origin, one) in named.items()
        ]

    async def resources(self) -> dict[str, str]:
        """The names of the known resources, by the `server:uri` that mentions each."""
        catalogs = [(server.name, server.catalog) for server in await self.usable() if server.catalog]
        return {f"{name}:{one.uri}": one.name for name, catalog in catalogs for one in catalog.resources}

    async def attach(self, journal: Journal, model: Model) -> None:
        """Appends the prompt and the resources that the user's unanswered messages of this turn name."""
        state = journal.projection
        unanswered = list(takewhile(lambda message: message.role in ("user", "notice"), reversed(state.messages)))
        for message in reversed(unanswered):
            may_name = message.role == "user" and ("@" in message.text or message.text.lstrip().startswith("/"))
            if not may_name or message.entry < state.prompt:
                continue
            await self.usable()
            servers = self._configured.servers if self._configured else ()
            entry = await asyncio.to_thread(journal.log.entry, message.entry) if servers else None
            if entry and isinstance(entry.body, User):
                from rolltop.agent.mcp.attachments import McpAttachments

                told = [one.text for one in unanswered if one.role == "notice" and one.entry > entry.id]
                blobs, typed = self._services.store.blobs(journal.session), entry.body.text.removesuffix(self.piped)
                attachments = McpAttachments(journal, self._workspace, blobs, model, told)
                await attachments.attach(entry.body, typed, servers)

    def section(self) -> PromptSection:
        servers = self._configured.usable if self._configured else []
        offers = [(server.name, server.tools if server.catalog else None) for server in servers]
        if offers != self._told[0]:
            from rolltop.tools.mcp.listing import overview

            self._told = offers, overview(servers)
        return PromptSection("mcp", "MCP servers", self._told[1])

    def warnings(self) -> list[str]:
        if self._configured is None:
            return []
        failed = [one.trouble for one in self._configured.usable if one.fault]
        untrusted = ", ".join(server.name for server in self._configured.untrusted)
        return [*self._configured.faults, *failed, *[UNTRUSTED.format(untrusted)] * bool(untrusted)]
