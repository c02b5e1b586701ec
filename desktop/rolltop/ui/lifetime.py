"""The event loop, from the first paint to the end of the last run."""

from __future__ import annotations

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication

from rolltop.core.errors import RolltopError
from rolltop.ui.desktop.instance import Handover, Instance
from rolltop.ui.heap import share_one_heap
from rolltop.ui.icons import app_icon
from rolltop.ui.loop import Loop
from rolltop.ui.opening import Opening

if TYPE_CHECKING:
    from rolltop.agent.desk import Desk
    from rolltop.ui.application import Application
    from rolltop.ui.workbench import Workbench

# The window's thread gives up the interpreter at each call into Qt, and waits this long to get it back from a worker.
SWITCH_SECONDS = 0.0005
WORKERS = 16


def new_loop(application: QApplication) -> Loop:
    share_one_heap()
    sys.setswitchinterval(SWITCH_SECONDS)
    loop = Loop(application)
    loop.set_default_executor(ThreadPoolExecutor(WORKERS))  # qasync's own starts all of its threads at once
    asyncio.set_event_loop(loop)
    return loop


def run(
    application: Application, instance: Instance, opening: Opening, first: Handover, open_desk: Callable[[], Desk]
) -> int:
    with new_loop(application) as loop:
        loop.run_until_complete(_live(application, instance, opening, first, open_desk))
    return 0


async def _live(
    application: Application, instance: Instance, opening: Opening, first: Handover, open_desk: Callable[[], Desk]
) -> None:
    bench = await load(opening, open_desk)
    application.setWindowIcon(app_icon())
    bench.begin(first, [Path(path) for path in application.early_paths])
    application.given.connect(lambda path: bench.take_paths([Path(path)]))
    application.quit_requested.connect(bench.presence.ask_to_quit)
    instance.asked.connect(bench.obey)
    if sys.platform != "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, bench.presence.quitting.set)
    try:
        instance.listen()
    except RolltopError as error:
        opening.frame.pane.notices.warn(str(error))
    gc.freeze()  # all that is loaded stays, so full collections need not walk it
    await bench.presence.quitting.wait()
    instance.stop_listening()
    await bench.aclose()


async def load(opening: Opening, open_desk: Callable[[], Desk]) -> Workbench:
    """Imports in a thread, so that the composer goes on taking keys."""
    try:
        desk = await asyncio.to_thread(open_desk)
    except RolltopError as error:
        await _explain(opening, error)
        raise
    # PySide is slow to wrap the first widget that Qt itself made. Done apart, it lengthens no other pause.
    opening.frame.pane.composer.editor.viewport()
    for module in ("rolltop.ui.workbench", "markdown_it"):
        await asyncio.to_thread(import_module, module)
    from rolltop.ui.workbench import Workbench

    return Workbench(opening, desk)


async def _explain(opening: Opening, error: RolltopError) -> None:
    """With no store there is nothing to do but say why, until the window is closed."""
    closed = asyncio.Event()
    opening.frame.close_requested.connect(closed.set)
    opening.frame.pane.notices.warn(str(error))
    opening.frame.pane.composer.editor.setReadOnly(True)
    opening.frame.show()
    if not opening.closed:
        await closed.wait()
