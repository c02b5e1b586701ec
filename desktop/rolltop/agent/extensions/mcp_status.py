"""One session's view of the MCP servers: their prompt section, and warnings for the user.

The MCP client is slow to import, so it is loaded only if a server is configured.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.agent.prompt import PromptSection
from rolltop.agent.services import Services
from rolltop.core.entries import ToolSpec
from rolltop.tools.mcp.tool import PROJECT_FILE

if TYPE_CHECKING:
    from rolltop.agent.mcp.registry import FolderServers
    from rolltop.tools.mcp.server import McpServer

UNTRUSTED = "This folder's MCP servers ({}) are off until you trust it, in the settings or with `rolltop trust`."


class McpStatus:
    def __init__(self, services: Services, root: Path) -> None:
        self._services, self._root = services, root
        self._lineup: FolderServers | None = None
        self._told: tuple[list[tuple[str, tuple[ToolSpec, ...] | None]], str] = [], ""

    async def usable(self) -> list[McpServer]:
        """Rereads the configuration files, and returns the servers that may be used."""
        files = self._services.home.servers, self._root / PROJECT_FILE
        if self._services.servers_loaded or any(map(os.path.lexists, files)):  # an editor's servers are in no file
            self._lineup = await self._services.servers.for_folder(self._root)
        return self._lineup.usable if self._lineup else []

    def discover(self) -> None:
        """Starts, in the background, the servers whose tools are not known yet."""
        for server in self._lineup.usable if self._lineup else ():
            if server.catalog is None and server.state == "idle":
                server.start()

    def section(self) -> PromptSection:
        servers = self._lineup.usable if self._lineup else []
        offers = [(server.name, server.tools if server.catalog else None) for server in servers]
        if offers != self._told[0]:
            from rolltop.tools.mcp.listing import overview

            self._told = offers, overview(servers)
        return PromptSection("mcp", "MCP servers", self._told[1])

    def warnings(self) -> list[str]:
        if self._lineup is None:
            return []
        failed = [one.trouble for one in self._lineup.usable if one.fault]
        untrusted = ", ".join(server.name for server in self._lineup.untrusted)
        return [*self._lineup.faults, *failed, *[UNTRUSTED.format(untrusted)] * bool(untrusted)]
