"""Lists the steering and queued messages that the model has not seen yet, to edit or withdraw."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from rolltop.core.events import Pending
from rolltop.core.text import one_line
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, IconLabel, label
from rolltop.ui.widgets.layouts import clear_layout, column, framed, row, scrolling
from rolltop.ui.widgets.theme import Theme

MOST_ROWS = 3


class PendingList(QWidget):
    edit_requested = Signal(object)
    withdrawn = Signal(int)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.messages: tuple[Pending, ...] = ()
        self._running = False
        self._rows = column(gap=4)
        self.setLayout(column(scrolling(self._rows)))
        self.hide()

    def show_messages(self, messages: tuple[Pending, ...], running: bool) -> None:
        if (messages, running) == (self.messages, self._running):
            return
        self.messages, self._running = messages, running
        clear_layout(self._rows)
        for message in messages:
            line = self._row(message)
            line.setFixedHeight(self._row_height)
            self._rows.addWidget(line)
            line.show()
        self.fit()
        self.setVisible(bool(messages))

    def fit(self) -> None:
        rows = min(len(self.messages), 1 if self._theme.is_cramped(self) else MOST_ROWS)
        self.setFixedHeight(max(0, rows * (self._row_height + 4) - 4))

    @property
    def _row_height(self) -> int:
        return self.fontMetrics().height() + 16

    def _row(self, message: Pending) -> QFrame:
        edit = IconButton(self._theme, "edit", "Edit this message", 22)
        edit.clicked.connect(lambda: self.edit_requested.emit(message))
        withdraw = IconButton(self._theme, "close", "Withdraw this message", 22)
        withdraw.clicked.connect(lambda: self.withdrawn.emit(message.id))
        icon = IconLabel(self._theme, "clock" if message.queued else "steps", size=14)
        when = label("Not sent" if not self._running else "Queued" if message.queued else "Next step", "small")
        text = ElidedLabel(one_line(message.text, 200) or "(image)")
        place = f"{self.messages.index(message) + 1} of {len(self.messages)}" * (len(self.messages) > 1)
        return framed(
            row(
                icon, when, text, None, label(place, "small"), row(edit, withdraw, gap=0), gap=8, margins=(13, 0, 8, 0)
            ),
            "note",
        )
