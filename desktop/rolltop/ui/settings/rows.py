"""The rows that show and change one setting: a switch, a choice, a text or a number. Each saves at once."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtWidgets import QWidget

from rolltop.core.errors import RolltopError
from rolltop.ui.settings.controls import ChoiceMenu, Switch, unit_field
from rolltop.ui.settings.editor import SettingsEditor, default_of
from rolltop.ui.settings.page import CONTROL_WIDTH, Row
from rolltop.ui.settings.validators import Number
from rolltop.ui.widgets.controls import show_if_text
from rolltop.ui.widgets.theme import Theme


class SettingRow(Row):
    """A row for the setting `key`. It is disabled while the settings file is broken."""

    def __init__(self, editor: SettingsEditor, key: str, title: str, about: str, *controls: QWidget) -> None:
        super().__init__()
        self.editor, self.key = editor, key
        controls[0].setAccessibleDescription(about)
        self.lay_out(title, about, *controls)

    def refresh(self) -> None:
        self.setEnabled(not self.editor.preferences.fault)
        self.say(self.editor.override_note(self.key))
        self.show_value(self.editor.value(self.key))

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def save(self, value: object) -> None:
        self.attempt(self.editor.save({self.key: value}), saves=True)


class SwitchRow(SettingRow):
    def __init__(self, theme: Theme, editor: SettingsEditor, key: str, title: str, about: str) -> None:
        self.switch = Switch(theme, title)
        super().__init__(editor, key, title, about, self.switch)
        self.switch.clicked.connect(lambda: self.save(self.switch.isChecked()))

    def show_value(self, value: Any) -> None:
        self.switch.setChecked(value)


class ChoiceRow(SettingRow):
    """A setting with a few values. `choices` gives each its name and what it means, or "" to leave `about`."""

    def __init__(
        self, editor: SettingsEditor, key: str, title: str, about: str, choices: Mapping[Any, tuple[str, str]]
    ) -> None:
        self.menu, self._choices, self._usual = ChoiceMenu(title), choices, about
        self.menu.setFixedWidth(CONTROL_WIDTH)
        self.menu.addItems([name for name, _ in choices.values()])
        super().__init__(editor, key, title, about, self.menu)
        self.menu.activated.connect(lambda place: self.save(list(choices)[place]))

    def show_value(self, value: Any) -> None:
        self.menu.setCurrentIndex(list(self._choices).index(value))
        show_if_text(self.about, self._choices[value][1] or self._usual)


class TextRow(SettingRow):
    """A typed setting, which is saved on Enter or on leaving it. `empty` says what holds when nothing is typed."""

    def __init__(
        self,
        editor: SettingsEditor,
        key: str,
        title: str,
        about: str,
        empty: str,
        check: Callable[[str], object] = str,
        unit: str = "",
    ) -> None:
        self.line, self._check = unit_field(title, unit), check
        self.line.setPlaceholderText(empty)
        self.line.setFixedWidth(CONTROL_WIDTH)
        super().__init__(editor, key, title, about, self.line)
        self.check_while_typing(self.line, check)
        self.line.editingFinished.connect(self._take)

    def refresh(self) -> None:
        if not (self.line.isModified() and self.line.hasFocus()):
            super().refresh()

    def show_value(self, value: Any) -> None:
        self.line.setText("" if not value else self._check.text(value) if isinstance(self._check, Number) else value)
        self.line.setCursorPosition(0)

    def _take(self) -> None:
        if self.line.isModified():
            self.attempt(self._save_typed(self.line.text().strip()), saves=True)

    async def _save_typed(self, typed: str) -> None:
        try:
            value = self._check(typed) if typed else default_of(self.key)
        except RolltopError as error:
            raise RolltopError(f"{self.title.text()} was not saved. {error}") from None
        self.line.setModified(False)
        await self.editor.save({self.key: value})


def number_row(editor: SettingsEditor, key: str, title: str, about: str, unit: str, empty: str = "") -> TextRow:
    number = Number(key, 100 if unit == "%" else 1)
    return TextRow(editor, key, title, about, empty or number.text(default_of(key)), number, unit)
