"""Puts a window's repaints off for a moment, so that a burst of changes is painted once and work in it goes first."""

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QWidget


class PaintDelay(QObject):
    """Starts when it is made, and deletes itself after `milliseconds`."""

    def __init__(self, window: QWidget, milliseconds: int) -> None:
        super().__init__(window)
        self._window, self._wanted = window, False
        window.installEventFilter(self)
        timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(self._end)
        timer.start(milliseconds)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_repaint = event.type() == QEvent.Type.UpdateRequest
        self._wanted |= is_repaint
        return is_repaint

    def _end(self) -> None:
        self._window.removeEventFilter(self)
        if self._wanted:
            QCoreApplication.postEvent(self._window, QEvent(QEvent.Type.UpdateRequest))
        self.deleteLater()
