"""A row of pages' names, of which one is chosen."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from rolltop.ui.controls import button, row


class Tabs(QFrame):
    chosen = Signal(int)

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.current = 0
        self._buttons = [button(name, partial(self.choose, number)) for number, name in enumerate(names)]
        for number, one in enumerate(self._buttons):
            one.setCheckable(True)
            one.setChecked(number == 0)
            one.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setLayout(row(*self._buttons, gap=2, margins=(2, 2, 2, 2)))

    def choose(self, chosen: int) -> None:
        self.current = chosen
        for number, one in enumerate(self._buttons):
            one.setChecked(number == chosen)
        self.chosen.emit(chosen)
