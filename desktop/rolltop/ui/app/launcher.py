"""Claims the single instance, paints the window as soon as it can take typing, and only then loads the rest."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING

from PySide6.QtCore import QEventLoop, QMetaObject, Qt, QTimer
from PySide6.QtWidgets import QSystemTrayIcon

from rolltop.core.home import Home
from rolltop.core.launch import Launch
from rolltop.store.settings_file import SettingsFile
from rolltop.ui.app.early_window import Application, EarlyWindow
from rolltop.ui.app.memory_tuning import GarbageCollector
from rolltop.ui.desktop.single_instance import LaunchRequest, SingleInstance

if TYPE_CHECKING:
    from rolltop.agent.open_sessions import OpenSessions

PAINT_TIMEOUT_MS = 500  # a window that opens on another desktop is not painted at all


def open_window(launch: Launch, home: Home, settings: SettingsFile, load_sessions: Callable[[], OpenSessions]) -> int:
    application = Application()
    collector = GarbageCollector()
    collector.setParent(application)
    instance, request = SingleInstance(home), LaunchRequest(launch, settings.overrides)
    if not instance.claim(request):
        return 0
    try:
        early = EarlyWindow(home, settings)
        if not (launch.quick or (launch.tray and QSystemTrayIcon.isSystemTrayAvailable())):
            _paint(early)
            _import_in_a_thread("rolltop.ui.app.lifecycle")
        from rolltop.ui.app.lifecycle import new_loop, run

        with new_loop(application) as loop:
            loop.run_until_complete(run(application, collector, instance, early, request, load_sessions))
        return 0
    finally:
        instance.release()


def _import_in_a_thread(module: str) -> None:
    """Imports a module while the window takes keys. It cannot use asyncio, which is most of what is imported."""

    def work() -> None:
        try:
            import_module(module)
        finally:
            QMetaObject.invokeMethod(loop, "quit", Qt.ConnectionType.QueuedConnection)

    loop = QEventLoop()
    QTimer.singleShot(0, loop, Thread(target=work).start)  # after the keys that are waiting
    loop.exec()


def _paint(early: EarlyWindow) -> None:
    loop = QEventLoop()
    early.frame.painted.connect(loop.quit)
    QTimer.singleShot(PAINT_TIMEOUT_MS, loop, loop.quit)
    early.frame.show()
    loop.exec()
    early.frame.activateWindow()  # no shortcut works until it is active, and there may be no window manager
