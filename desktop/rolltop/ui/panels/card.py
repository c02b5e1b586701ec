"""One of a panel's items."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame

from rolltop.ui.choices import STEPS
from rolltop.ui.composer.editor import ENTER


class Card(QFrame):
    """A click or Enter opens it, Delete removes it, and the arrows go to its neighbours."""

    opened = Signal()
    removed = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER, Qt.Key.Key_Space):
            self.opened.emit()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.removed.emit()
        elif event.key() in STEPS:
            self.focusNextPrevChild(STEPS[event.key()] > 0)
        else:
            super().keyPressEvent(event)
