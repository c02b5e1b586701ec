"""The parts that all of a process's sessions share."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from rolltop.core.egress import Egress, Web
from rolltop.core.home import Home
from rolltop.providers.connections import Connections
from rolltop.store.settings_file import SettingsFile
from rolltop.store.store import Store
from rolltop.workspace.processes.supervisor import Supervisor

if TYPE_CHECKING:
    from rolltop.agent.mcp.registry import McpRegistry


@dataclass(frozen=True)
class Services:
    """The store, settings, providers and supervisor. `attended` means that someone is there to answer approvals."""

    home: Home
    store: Store
    settings: SettingsFile
    providers: Connections
    supervisor: Supervisor
    attended: bool
    web: Web

    @property
    def egress(self) -> Egress:
        return self.providers.egress

    @cached_property
    def servers(self) -> "McpRegistry":
        from rolltop.agent.mcp.registry import McpRegistry

        return McpRegistry(self.home, self.settings, self.store.rules, self.supervisor, self.web)

    @property
    def servers_loaded(self) -> bool:
        return "servers" in vars(self)

    async def stop_servers(self) -> None:
        if self.servers_loaded:
            await self.servers.aclose()
