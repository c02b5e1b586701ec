"""The page for the theme and the text size, and for the hotkey, the tray, notifications and programs."""

import asyncio
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from rolltop.core.errors import RolltopError
from rolltop.core.settings import LARGEST_TEXT, SMALLEST_TEXT
from rolltop.ui.desktop.external_editor import editor_command, usual_editor
from rolltop.ui.desktop.terminal import terminal_command
from rolltop.ui.settings import validators
from rolltop.ui.settings.controls import KeyRecorder
from rolltop.ui.settings.editor import default_of
from rolltop.ui.settings.page import CONTROL_WIDTH, Page, section
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.settings.rows import ChoiceRow, SettingRow, SwitchRow, TextRow
from rolltop.ui.settings.validators import CommandWords
from rolltop.ui.widgets.controls import IconButton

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
    yield section("Desktop", HotkeyRow(parts), *switches)
    editing, opening = "Opens files, as in code -g {path}:{line}", "Opens in a folder, as in konsole --workdir {folder}"
    yield section(
        "Programs",
        ProgramRow(parts, "window.editor", "Editor", editing, _editor_words, "{path}", "{line}"),
        ProgramRow(parts, "window.terminal", "Terminal", opening, _terminal_words, "{folder}"),
    )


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


class ProgramRow(TextRow):
    """A program's command line. `words` splits one, and gives that of the usual program for an empty one."""

    def __init__(self, parts: PageParts, key: str, title: str, about: str, words: CommandWords, *marks: str) -> None:
        super().__init__(parts.editor, key, title, about, "Automatic", partial(validators.command_line, marks, words))
        self._supervisor, self._words = parts.services.supervisor, words

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        self.restart(self._look(value.strip()))

    async def _look(self, command: str) -> None:
        env = await self._supervisor.environment()
        try:
            usual = f"Automatic: {(await asyncio.to_thread(self._words, '', env))[0]}"
        except RolltopError:
            usual = "None was found"
        self.line.setPlaceholderText(usual)
        program = self._words(command, env)[0] if command else None
        if program is not None and not await asyncio.to_thread(shutil.which, program, path=env.get("PATH")):
            raise RolltopError(f"No program called “{program}” was found.")


def _editor_words(typed: str, env: Mapping[str, str]) -> list[str]:
    if command := typed or usual_editor(env.get("PATH")):
        return editor_command(command, Path(), 1)
    raise RolltopError("No editor was found.")


def _terminal_words(typed: str, env: Mapping[str, str]) -> list[str]:
    return terminal_command(typed, Path(), env)
