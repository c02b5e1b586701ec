"""Draws the switch between the versions of a prompt: "2/3" between two arrows."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from rolltop.ui.transcript.rows.row import RunCommand, VersionsRow
from rolltop.ui.transcript.virtual_list.row_widget import RowWidget
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.widgets.controls import IconButton, label
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.theme import Theme

SIZE = 22
ARROWS = {-1: ("chevron-left", "Earlier version"), 1: ("chevron-right", "Later version")}


class VersionsWidget(RowWidget):
    row: VersionsRow

    def __init__(self, theme: Theme, style: RowStyle, parent: QWidget) -> None:
        super().__init__(style, parent)
        self._count = label(look="small")
        self._buttons = {step: IconButton(theme, *ARROWS[step], SIZE, partial(self._press, step)) for step in ARROWS}
        for button in self._buttons.values():
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setLayout(row(self._buttons[-1], self._count, self._buttons[1], None, gap=2, margins=(4, 0, 0, 0)))

    def fill(self) -> None:
        number, count = self.row.number, len(self.row.versions)
        self._count.setText(f"{number}/{count}")
        self.setAccessibleName(f"Version {number} of {count}")
        for step, button in self._buttons.items():
            button.setEnabled(0 < number + step <= count)
            button.show_icon(*ARROWS[step], "dim" if button.isEnabled() else "outline")

    def height_at(self, width: int) -> int:
        return max(SIZE, self._count.sizeHint().height())

    def action(self) -> RunCommand:
        """Enter goes to the earlier version, and from the first to the last."""
        return self._switch(-1)

    def _press(self, step: int) -> None:
        self.action_triggered.emit(self._switch(step))

    def _switch(self, step: int) -> RunCommand:
        return RunCommand("Switch", "version", self.row.versions[self.row.number - 1 + step])
