"""What one session tells its model and its user of the MCP servers. With none set up, the client is never loaded."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from rolltop.agent.prompt import Fact
from rolltop.agent.services import Services
from rolltop.tools.mcp.tool import PROJECT_FILE

if TYPE_CHECKING:
    from rolltop.agent.extensions.servers import Roster
    from rolltop.tools.mcp.server import Offer, Server

UNTRUSTED = "This folder's MCP servers ({}) are off until you trust it, in the settings or with `rolltop trust`."


class ServerNews:
    def __init__(self, services: Services, root: Path) -> None:
        self._services, self._root = services, root
        self._roster: Roster | None = None
        self._told: tuple[list[tuple[str, Offer | None]], str] = [], ""

    async def usable(self) -> list[Server]:
        """Reads the files again."""
        files = self._services.home.servers, self._root / PROJECT_FILE
        if self._services.servers_loaded or any(map(os.path.lexists, files)):  # an editor's servers are in no file
            self._roster = await self._services.servers.roster(self._root)
        return self._roster.usable if self._roster else []

    def discover(self) -> None:
        """Starts those whose tools are not known yet, and does not wait for them."""
        for server in self._roster.usable if self._roster else ():
            if server.offer is None and server.state == "idle":
                server.start()

    def fact(self) -> Fact:
        servers = self._roster.usable if self._roster else []
        if (offers := [(server.name, server.offer) for server in servers]) != self._told[0]:
            from rolltop.tools.mcp.listing import overview

            self._told = offers, overview(servers)
        return Fact("mcp", "MCP servers", self._told[1])

    def warnings(self) -> list[str]:
        if self._roster is None:
            return []
        failed = [f"The MCP server {one.name} failed. {one.fault}" for one in self._roster.servers if one.fault]
        untrusted = ", ".join(server.name for server in self._roster.untrusted)
        return [*self._roster.faults, *failed, *[UNTRUSTED.format(untrusted)] * bool(untrusted)]
