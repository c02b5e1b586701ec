"""Paints the window as soon as it can take typing, and only then loads the rest."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QEventLoop, QMetaObject, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from rolltop.core.home import Home
from rolltop.core.launch import Launch
from rolltop.store.settings_file import SettingsFile
from rolltop.ui.collector import Collector
from rolltop.ui.desktop.instance import Handover, Instance
from rolltop.ui.opening import Opening

if TYPE_CHECKING:
    from rolltop.agent.desk import Desk

PAINT_PATIENCE_MS = 500  # a window that opens on another desktop is not painted at all


class Application(QApplication):
    """`given` is a path dropped on the application's icon."""

    quit_requested = Signal()
    given = Signal(str)

    def __init__(self) -> None:
        # Windows reports AltGr as Ctrl+Alt, so typing "ż" or "µ" would run a command.
        windows = sys.platform == "win32" and "QT_QPA_PLATFORM" not in os.environ
        super().__init__(["rolltop", "-style", "Fusion", *(["-platform", "windows:altgr"] if windows else [])])
        self.setApplicationName("Rolltop")
        self.setDesktopFileName("rolltop")
        self.setQuitOnLastWindowClosed(False)
        self.early_paths: list[str] = []

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Quit and event.spontaneous():
            event.ignore()  # Qt would stop the loop before the runs have stopped
            self.quit_requested.emit()
            return True
        if isinstance(event, QFileOpenEvent):
            self.early_paths.append(event.file())
            self.given.emit(event.file())
        return super().event(event)


def open_window(launch: Launch, home: Home, settings: SettingsFile, open_desk: Callable[[], Desk]) -> int:
    application = Application()
    collector = Collector()
    collector.setParent(application)
    instance, handover = Instance(home), Handover(launch, settings.overrides)
    if not instance.claim(handover):
        return 0
    try:
        opening = Opening(home, settings)
        if not (launch.quick or (launch.tray and QSystemTrayIcon.isSystemTrayAvailable())):
            _paint(opening)
            _import_in_a_thread("rolltop.ui.lifetime")
        from rolltop.ui.lifetime import run

        return run(application, instance, opening, handover, open_desk)
    finally:
        instance.release()


def _import_in_a_thread(module: str) -> None:
    """The window takes keys meanwhile. There is no asyncio yet: it is most of what is being imported."""

    def work() -> None:
        try:
            import_module(module)
        finally:
            QMetaObject.invokeMethod(loop, "quit", Qt.ConnectionType.QueuedConnection)

    loop = QEventLoop()
    QTimer.singleShot(0, loop, Thread(target=work).start)  # after the keys that are waiting
    loop.exec()


def _paint(opening: Opening) -> None:
    loop = QEventLoop()
    opening.frame.painted.connect(loop.quit)
    QTimer.singleShot(PAINT_PATIENCE_MS, loop, loop.quit)
    opening.frame.show()
    loop.exec()
    opening.frame.activateWindow()  # no shortcut works until it is active, and there may be no window manager
