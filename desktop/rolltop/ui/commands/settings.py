"""Commands that open the settings, and that list MCP servers and trust a folder."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import Qt

from rolltop.agent.services import Services
from rolltop.core.commands import SetModel
from rolltop.core.errors import RolltopError
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.desktop.hotkey import Hotkey
from rolltop.ui.setup.local_models import ModelsDialog
from rolltop.ui.state.navigator import folder_of, is_blank
from rolltop.ui.state.preferences import MODEL_FLAGS, Preferences
from rolltop.ui.state.recent_models import RecentModels
from rolltop.ui.widgets.notices import NoticeList
from rolltop.ui.widgets.tasks import spawn
from rolltop.ui.window.banners import Banners

if TYPE_CHECKING:
    from rolltop.providers.account_list import Account
    from rolltop.ui.settings.dialog import SettingsDialog


@dataclass
class SettingsCommands(CommandGroup):
    preferences: Preferences
    services: Services
    recent: RecentModels
    hotkey: Hotkey
    local_models: Callable[[], ModelsDialog]
    banners: Banners
    open_path: Callable[[str, int], Awaitable[None]]

    def commands(self) -> list[UiCommand]:
        return [
            UiCommand("settings", "Settings…", self._show, "File", "Ctrl+,", "page"),
            UiCommand("config", "Open config.toml", self._edit_file, "File", "Ctrl+Alt+,"),
        ]

    def server_commands(self) -> list[UiCommand]:
        return [
            UiCommand("servers", "MCP servers…", partial(self._show, "MCP servers"), "Model", "F7"),
            UiCommand("trust", "Trust this folder…", self._trust, "Model", "Shift+F7"),
        ]

    @cached_property
    def dialog(self) -> "SettingsDialog":
        from rolltop.ui.settings.dialog import SettingsDialog
        from rolltop.ui.settings.editor import SettingsEditor
        from rolltop.ui.settings.parts import PageParts

        editor, notices = SettingsEditor(self.preferences, self._follow_model), NoticeList(self.theme)
        parts = PageParts(
            self.theme,
            editor,
            self.services,
            self.recent,
            self.hotkey,
            notices,
            self._workspace,
            self._show_models,
            self._follow_account,
        )
        dialog = SettingsDialog(parts, self.frame)
        dialog.file_requested.connect(dialog.accept)
        dialog.file_requested.connect(lambda: spawn(self._edit_file()))
        return dialog

    def _show(self, page: str) -> None:
        self.dialog.enter(page)

    def _workspace(self) -> str:
        return str(folder_of(self.session) or "")

    def _follow_model(self, saved: set[str]) -> None:
        """Gives a new default model to the session in view, if that has not begun."""
        if saved.intersection(MODEL_FLAGS) and is_blank(self.session):
            self.session.tell(SetModel(self.preferences.current.choice))
            self.preferences.changed.emit()

    def _follow_account(self, earlier: "Account", account: "Account") -> None:
        """Keeps the session in view on an account that has got another name or address."""
        if earlier.serves(choice := self.session.choice):
            self.session.tell(SetModel(replace(choice, provider=account.provider, base_url=account.base_url)))
            self.preferences.changed.emit()

    def _show_models(self) -> None:
        """Shows the local models in place of the settings, and then the settings again."""
        if self.preferences.read:  # a file that was never read may forbid downloads
            self.dialog.accept()
            models = self.local_models()
            models.enter()
            models.finished.connect(lambda: self._show(""), Qt.ConnectionType.SingleShotConnection)

    async def _edit_file(self) -> None:
        if not self.preferences.file.path.exists():
            await self.preferences.save({})
        await self.open_path(str(self.preferences.file.path), 1)

    async def _trust(self) -> None:
        from rolltop.ui.setup.trust_dialog import ask_server_trust, ask_settings_trust

        root, rules = folder_of(self.session), self.services.store.rules
        configured = await self.services.servers.for_folder(root)
        has_settings = root and await ask_settings_trust(self.theme, self.frame, rules, root, not configured.untrusted)
        if not (has_settings or configured.fingerprint or configured.faults):
            raise RolltopError("There are no MCP servers, hooks or allow rules here, so nothing needs trust.")
        if configured.untrusted or not has_settings:
            await ask_server_trust(self.theme, self.frame, self.services.servers, root)
        self.banners.clear()
