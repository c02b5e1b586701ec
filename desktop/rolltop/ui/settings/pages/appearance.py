"""The page for the theme and the text size, and for the hotkey, the tray, notifications and the editor."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from PySide6.QtWidgets import QWidget

from rolltop.core.errors import RolltopError
from rolltop.core.settings import LARGEST_TEXT, SMALLEST_TEXT
from rolltop.ui.desktop.external_editor import usual_editor
from rolltop.ui.settings import checks
from rolltop.ui.settings.controls import KeyRecorder
from rolltop.ui.settings.editor import default_of
from rolltop.ui.settings.page import CONTROL_WIDTH, Page, section
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.settings.rows import ChoiceRow, SettingRow, SwitchRow, TextRow
from rolltop.ui.widgets.controls import IconButton
from rolltop.ui.widgets.tasks import LatestTask

THEMES = {"system": ("Same as the system", ""), "light": ("Light", ""), "dark": ("Dark", "")}
SWITCHES = {
    "window.notifications": ("Notifications", "When a run out of view ends, or needs your approval."),
    "window.close_to_tray": ("Stay in the tray", "Closing the window does not quit, even with nothing running."),
    "window.start_at_login": ("Start at login", "In the tray, where there is one."),
}


def create_page(parts: PageParts) -> Page:
    return Page("Appearance and desktop", "How Rolltop looks, and how it fits in with the rest.", _sections(parts))


def _sections(parts: PageParts) -> Iterator[QWidget]:
    editor, usual = parts.editor, default_of("window.text_size")
    sizes = {px: (f"{px} px{' (default)' * (px == usual)}", "") for px in range(SMALLEST_TEXT, LARGEST_TEXT + 1)}
    yield section(
        "Appearance",
        ChoiceRow(editor, "window.theme", "Theme", "", THEMES),
        ChoiceRow(editor, "window.text_size", "Text size", "", sizes),
    )
    switches = (SwitchRow(parts.theme, editor, key, *words) for key, words in SWITCHES.items())
    yield section("Desktop", HotkeyRow(parts), *switches, EditorRow(parts))


class HotkeyRow(SettingRow):
    def __init__(self, parts: PageParts) -> None:
        self._hotkey, self.recorder = parts.hotkey, KeyRecorder("Quick prompt")
        self.recorder.setFixedWidth(CONTROL_WIDTH)
        self._clear = IconButton(parts.theme, "close", "Use no hotkey", clicked=lambda: self._take(""))
        about = "Opens from any program. Click to change."
        super().__init__(parts.editor, "window.hotkey", "Quick prompt", about, self._clear, self.recorder)
        self.recorder.recorded.connect(self._take)

    def show_value(self, value: Any) -> None:
        self.recorder.show_keys(value)
        self._clear.setVisible(bool(value))

    def _take(self, keys: str) -> None:
        """Saves keys only if the desktop grants them."""
        self.recorder.setFocus()
        try:
            self._hotkey.bind(keys)
        except RolltopError as error:
            self.say(f"{keys} does not work: {error.__cause__}.", failed=True)
            with suppress(RolltopError):  # that was reported when it was set
                self._hotkey.bind(self.editor.value(self.key))
        else:
            self.save(keys)


class EditorRow(TextRow):
    def __init__(self, parts: PageParts) -> None:
        about = "The command that opens a file, as in code -g {path}:{line}"
        super().__init__(parts.editor, "window.editor", "Editor", about, "Automatic", checks.editor)
        self._supervisor, self._looking = parts.services.supervisor, LatestTask()

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        self._looking.start(self._look(value.strip()))

    async def _look(self, command: str) -> None:
        folders = (await self._supervisor.environment()).get("PATH")
        usual = await asyncio.to_thread(usual_editor, folders)
        self.line.setPlaceholderText(f"Automatic: {usual.split()[0]}" if usual else "None was found")
        try:
            if command and (missing := await asyncio.to_thread(checks.missing_program, command, folders)):
                self.say(missing, failed=True)
        except RolltopError as error:
            self.say(str(error), failed=True)
