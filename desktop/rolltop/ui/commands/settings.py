"""Commands that open the settings, and that list MCP servers and trust a folder."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from rolltop.core.errors import RolltopError
from rolltop.store.rules import StoredRules
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.settings.dialog import SettingsDialog
from rolltop.ui.settings.servers import ServersPage, ask_trust
from rolltop.ui.setup.trust_dialog import ask_hook_trust
from rolltop.ui.state.navigator import folder_of
from rolltop.ui.state.preferences import Preferences
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.window.banners import Banners

if TYPE_CHECKING:
    from rolltop.agent.mcp.registry import McpRegistry

SERVERS_PAGE = "MCP servers"


@dataclass
class SettingsCommands(CommandGroup):
    preferences: Preferences
    rules: StoredRules
    servers: Callable[[], "McpRegistry"]  # its first call loads the MCP client
    banners: Banners
    open_path: Callable[[str, int], Awaitable[None]]

    def commands(self) -> list[UiCommand]:
        return [
            UiCommand("settings", "Settings…", self._show, "File", "Ctrl+,"),
            UiCommand("config", "Open config.toml", self._edit_file, "File", "Ctrl+Alt+,"),
        ]

    def server_commands(self) -> list[UiCommand]:
        return [
            UiCommand("servers", "MCP servers…", self._show_servers, "Model", "F7"),
            UiCommand("trust", "Trust this folder…", self._trust, "Model", "Shift+F7"),
        ]

    @cached_property
    def dialog(self) -> SettingsDialog:
        dialog = SettingsDialog(self.theme, self.preferences, self.rules, self.frame)
        dialog.add_page(SERVERS_PAGE, ServersPage(self.theme, self.servers, lambda: folder_of(self.session)))
        dialog.file_requested.connect(dialog.accept)
        dialog.file_requested.connect(lambda: spawn(self._edit_file()))
        return dialog

    def _show(self) -> None:
        self.dialog.enter(self.session.record.workspace)

    async def _edit_file(self) -> None:
        if not self.preferences.file.path.exists():
            await self.preferences.save({})
        await self.open_path(str(self.preferences.file.path), 1)

    def _show_servers(self) -> None:
        self._show()
        self.dialog.turn_to(SERVERS_PAGE)

    async def _trust(self) -> None:
        root = folder_of(self.session)
        lineup = await self.servers().for_folder(root)
        has_settings = root and await ask_hook_trust(self.theme, self.frame, self.rules, root, not lineup.untrusted)
        if not (has_settings or lineup.fingerprint or lineup.faults):
            raise RolltopError("There are no MCP servers, hooks or allow rules here, so nothing needs trust.")
        if lineup.untrusted or not has_settings:
            await ask_trust(self.theme, self.frame, self.servers(), root)
        self.banners.clear()
