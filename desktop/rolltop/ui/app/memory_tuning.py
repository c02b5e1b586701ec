"""Keeps the window's memory small and safe: schedules garbage collection, and tunes glibc's allocator."""

import gc
import linecache
import sys

from PySide6.QtCore import QObject, QTimer

INTERVAL_SECONDS = 2
YOUNG_OBJECTS = 700
YOUNG_PER_FULL = 15
MANY_MODULES = 200
M_ARENA_MAX = -8


class GarbageCollector(QObject):
    """Collects garbage only on the window's thread, since a QObject freed by a worker thread crashes the process."""

    def __init__(self) -> None:
        super().__init__()
        gc.disable()
        self._rounds, self._frozen_modules = 0, len(sys.modules)
        self._timer = QTimer(self, interval=INTERVAL_SECONDS * 1000)
        self._timer.timeout.connect(self._collect)
        self._timer.start()

    def freeze(self) -> None:
        """Spares later collections all that is loaded. Cycles in use now are then never freed, so do it seldom."""
        self._frozen_modules = len(sys.modules)
        gc.freeze()

    def _collect(self) -> None:
        if len(sys.modules) >= self._frozen_modules + MANY_MODULES:  # the MCP SDK alone brings 100,000 objects
            self.freeze()
        if gc.get_count()[0] <= YOUNG_OBJECTS:
            return
        self._rounds += 1
        if self._rounds % YOUNG_PER_FULL:
            gc.collect(1)
        else:
            gc.collect()
            _call_glibc("malloc_trim", 0)


def stop_reading_sources() -> None:
    """Stops PySide from reading, and keeping, the source of each module that is imported: 10 MB and 30 ms in all.

    It looks for modules that might ask for its optional spellings with `from __feature__`, which none here does.
    """
    if feature := sys.modules.get("shibokensupport.feature"):
        vars(feature)["_mod_uses_pyside"] = lambda module: False
    linecache.clearcache()


def use_one_arena() -> None:
    """Stops glibc from keeping a heap for each thread, each at its largest. Call it before any worker starts."""
    _call_glibc("mallopt", M_ARENA_MAX, 1)


def _call_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes  # 2 ms, which the first paint need not wait for

        ctypes.CDLL(None)[function](*arguments)
