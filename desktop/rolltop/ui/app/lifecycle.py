"""Runs the window from its first paint until it quits: loads the workbench, listens for signals, and shuts down."""

from __future__ import annotations

import asyncio
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication

from rolltop.core.errors import RolltopError
from rolltop.ui.app.early_window import Application, EarlyWindow
from rolltop.ui.app.event_loop import QtEventLoop
from rolltop.ui.app.memory_tuning import GarbageCollector, use_one_arena
from rolltop.ui.desktop.single_instance import LaunchRequest, SingleInstance
from rolltop.ui.widgets.icons import app_icon

if TYPE_CHECKING:
    from rolltop.agent.open_sessions import OpenSessions
    from rolltop.ui.app.workbench import Workbench

# The window's thread gives up the interpreter at each call into Qt, and waits this long to get it back from a worker.
SWITCH_SECONDS = 0.0005
WORKERS = 16


def new_loop(application: QApplication) -> QtEventLoop:
    use_one_arena()
    sys.setswitchinterval(SWITCH_SECONDS)
    loop = QtEventLoop(application)
    loop.set_default_executor(ThreadPoolExecutor(WORKERS))  # qasync's own starts all of its threads at once
    asyncio.set_event_loop(loop)
    return loop


async def run(
    application: Application,
    collector: GarbageCollector,
    instance: SingleInstance,
    early: EarlyWindow,
    first: LaunchRequest,
    load_sessions: Callable[[], OpenSessions],
) -> None:
    bench = await load(early, load_sessions)
    application.setWindowIcon(app_icon())
    bench.begin(first, [Path(path) for path in application.early_paths])
    application.given.connect(lambda path: bench.open_paths([Path(path)]))
    application.quit_requested.connect(bench.background_mode.ask_to_quit)
    instance.asked.connect(bench.handle_launch)
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, bench.background_mode.quitting.set)
    try:
        instance.listen()
    except RolltopError as error:
        early.frame.pane.notices.warn(str(error))
    collector.freeze()
    await bench.background_mode.quitting.wait()
    instance.stop_listening()
    await bench.aclose()


async def load(early: EarlyWindow, load_sessions: Callable[[], OpenSessions]) -> Workbench:
    """Opens the store and builds the workbench. Imports run in a thread, so that the composer goes on taking keys."""
    try:
        open_sessions = await asyncio.to_thread(load_sessions)
    except RolltopError as error:
        await _show_store_error(early, error)
        raise
    # PySide is slow to wrap the first widget that Qt itself made. Done apart, it lengthens no other pause.
    early.frame.pane.composer.editor.viewport()
    for module in ("rolltop.ui.app.wiring", "markdown_it"):
        await asyncio.to_thread(import_module, module)
    from rolltop.ui.app.wiring import connect_parts
    from rolltop.ui.app.workbench import Workbench

    bench = Workbench(early, open_sessions)
    connect_parts(bench)
    return bench


async def _show_store_error(early: EarlyWindow, error: RolltopError) -> None:
    """Says why the store could not be opened, and waits until the window is closed."""
    closed = asyncio.Event()
    early.frame.close_requested.connect(closed.set)
    early.frame.pane.notices.warn(str(error))
    early.frame.pane.composer.editor.setReadOnly(True)
    early.frame.show()
    if not early.closed:
        await closed.wait()
