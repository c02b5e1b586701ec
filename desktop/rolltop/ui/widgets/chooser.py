"""A list that floats over the window and narrows as the user types. It is the palette and every picker."""

import asyncio
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QFrame, QGraphicsDropShadowEffect, QLineEdit, QWidget
from shiboken6 import isValid

from rolltop.ui.widgets.choice_list import ChoiceList, ListChoice, best_matches
from rolltop.ui.widgets.controls import label
from rolltop.ui.widgets.layouts import column
from rolltop.ui.widgets.theme import Theme

MOST_CHOICES, MOST_ROWS = 100, 10
EDGE = 10


class Popover(QFrame):
    """A floating frame, drawn inside the window so that its round corners and shadow need no compositor."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setProperty("look", "floating")
        shadow = QGraphicsDropShadowEffect(self)
        shadow.setBlurRadius(28)
        shadow.setOffset(0, 6)
        shadow.setColor(QColor(0, 0, 0, 56))
        self.setGraphicsEffect(shadow)
        self.hide()

    def float_at(self, anchor: QWidget | None, width: int) -> None:
        """Shows the popover on the roomier side of `anchor`, or else near the top of the window."""
        room = self.window().rect()
        if layout := self.layout():
            layout.activate()
        self.resize(min(width, room.width() - 2 * EDGE), self.sizeHint().height())
        x, y = (room.width() - self.width()) // 2, room.height() // 9
        if anchor:
            corner = anchor.mapTo(self.window(), QPoint())
            x = corner.x() if corner.x() < room.width() * 0.6 else corner.x() + anchor.width() - self.width()
            y = corner.y() - self.height() - 6 if corner.y() > room.height() // 2 else corner.y() + anchor.height() + 6
        self.move(max(EDGE, min(x, room.width() - self.width() - EDGE)), max(EDGE, y))
        self.show()
        self.raise_()


class Chooser(Popover):
    def __init__(self, theme: Theme, window: QWidget) -> None:
        super().__init__(window)
        self.field = QLineEdit()
        self.field.setAccessibleName("Filter")
        self.list = ChoiceList(theme, "Choices")
        self._nothing = label("Nothing matches. Esc closes this.", "dim")
        self._nothing.setContentsMargins(10, 8, 10, 8)
        self._choices: Sequence[ListChoice] = ()
        self._anchor: QWidget | None = None
        self._came_from: QWidget | None = None
        self._answer: asyncio.Future[Any] | None = None
        self.setLayout(column(self.field, column(self.list, self._nothing, margins=(5, 5, 5, 5)), gap=0))
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFocusProxy(self.field)
        self.list.chosen.connect(self._close)
        self.field.textChanged.connect(lambda: self.narrow())
        self.field.installEventFilter(self)

    def ask(self, prompt: str, choices: Sequence[ListChoice], anchor: QWidget | None = None) -> asyncio.Future[Any]:
        """Shows the choices, and returns a future of the picked one's value, or of None if none is picked."""
        self._close(None)
        self._answer = asyncio.get_running_loop().create_future()
        self._anchor = anchor if anchor and anchor.isVisible() else None
        self._came_from = self.window().focusWidget()
        self.field.setPlaceholderText(prompt)
        self.list.setAccessibleName(prompt)
        self.field.clear()
        self.set_choices(choices)
        self.field.setFocus()
        return self._answer

    def set_choices(self, choices: Sequence[ListChoice]) -> None:
        """Replaces the choices of the question that is open."""
        self._choices = choices
        self.narrow()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.lostFocus():
            self._came_from = self._came_from if self.field is self.window().focusWidget() else None
            self._close(None)
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() != Qt.Key.Key_Escape:
                return self.list.handle_key(event)
            self._close(None)
            return True
        return False

    def narrow(self) -> None:
        query = self.field.text()
        names = (f"{choice.title} {choice.detail}".replace("/", " ") for choice in self._choices)
        places = best_matches(query.replace("/", " "), names, MOST_CHOICES)
        self.show_choices([self._choices[place] for place in places])

    def show_choices(self, shown: Sequence[ListChoice]) -> None:
        """Shows what is left of the choices after narrowing."""
        if self._answer is None:
            return
        query = self.field.text()
        self.list.set_choices(shown, 0 if query else next((at for at, one in enumerate(shown) if one.current), 0))
        self.list.fit(min(MOST_ROWS, (self.window().height() - 140) // self.list.row_height))
        self.list.setVisible(bool(shown))
        self._nothing.setVisible(not shown)
        self.float_at(self._anchor, 460 if self._anchor else 580)

    def _close(self, value: object) -> None:
        answer, self._answer = self._answer, None
        if answer is None:
            return
        if self._came_from and isValid(self._came_from):
            self._came_from.setFocus()
        self.hide()
        if not answer.done():
            answer.set_result(value)
