"""The page that lists the MCP servers, the user's own and the folder's, and adds and edits them."""

import asyncio
from functools import partial
from pathlib import Path

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from rolltop.tools.mcp.config import parse_servers
from rolltop.tools.mcp.server import McpServer
from rolltop.ui.settings.lists import ItemList
from rolltop.ui.settings.page import ListPage, Page, group
from rolltop.ui.settings.pages.server_form import ServerForm
from rolltop.ui.settings.pages.server_row import ServerRow
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.settings.rows import number_row
from rolltop.ui.widgets.controls import label, show_if_text
from rolltop.ui.widgets.tasks import LatestTask

ABOUT = "They give the model more tools, and work outside the sandbox."
NONE_YET = "No servers yet. Add one by pasting the JSON from its page."
WAIT = ("Wait for a server", "How long it has to start, or to answer.", "seconds")


def create_page(parts: PageParts) -> Page:
    return ServersPage(parts)


class ServersPage(ListPage):
    def __init__(self, parts: PageParts) -> None:
        super().__init__("MCP servers", ABOUT, "Add a server", partial(self._edit, "", ""))
        self._parts, self._registry, self._loading = parts, parts.services.servers, LatestTask()
        self._servers: tuple[McpServer, ...] = ()
        self._just_saved: list[str] = []
        self.items, self.faults = ItemList(self._server_row, first=True), label(look="error", wrap=True)
        self._wait = number_row(parts.editor, "extensions.mcp_seconds", *WAIT)
        for part in (self.faults, group(self.items, self.status), group(self._wait)):
            self.sections.addWidget(part)
        self.faults.hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._registry.listeners.append(self.refresh)
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._registry.listeners[:] = [one for one in self._registry.listeners if one != self.refresh]

    def refresh(self) -> None:
        super().refresh()
        self._loading.start(self._load())

    @property
    def _root(self) -> Path | None:
        return Path(folder) if (folder := self._parts.workspace()) else None

    async def _load(self) -> None:
        configured = await asyncio.shield(self._registry.for_folder(self._root))  # it may be stopping a server
        self._servers = configured.servers
        self.items.show_items(configured.servers)
        show_if_text(self.status, "" if configured.servers else NONE_YET)
        show_if_text(self.faults, "\n".join(configured.faults + configured.warnings))

    def _server_row(self, server: McpServer) -> QWidget:
        made = ServerRow(self._parts, server)
        made.edit_requested.connect(lambda: made.attempt(self._edit_entry(server.name)))
        if [server.name] == self._just_saved:
            made.toggle()
        return made

    async def _edit_entry(self, name: str) -> None:
        self._edit(name, await self._registry.entry(name))

    def _edit(self, name: str, entry: str) -> None:
        def taken() -> list[str]:
            return [one.name for one in self._servers if one.origin == "personal" and one.name != name]

        title = f"Edit {name}" if name else "Add a server"
        self.open_form(ServerForm(self._parts.theme, title, entry, taken, partial(self._save, name)))

    async def _save(self, replacing: str, text: str) -> None:
        """Saves servers and starts them, which shows at once whether they work, and what tools they have."""
        self._just_saved = list(parse_servers(text).servers)
        names = await self._registry.add(text, replacing)
        for server in (await self._registry.for_folder(self._root)).servers:
            if server.name in names and server.origin == "personal":
                server.start()
