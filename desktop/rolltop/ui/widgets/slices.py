"""Spreads long work that only the window's thread can do over several turns of its event loop."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer

SLICE_SECONDS = 0.008
Steps = Iterator[bool]
"""Work that yields after each small step, and yields True where the window should get a turn in any case."""


class SlicedWork(QObject):
    """Runs one piece of work at a time. The first slice is done at once, so short work is over when `start` returns."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._steps: Steps | None = None
        self._timer = QTimer(self, singleShot=True, interval=2)
        self._timer.timeout.connect(self._work)

    @property
    def running(self) -> bool:
        return self._steps is not None

    def start(self, steps: Steps) -> None:
        self._steps = steps
        self._work()

    def cancel(self) -> None:
        self._steps = None

    def _work(self) -> None:
        steps, deadline = self._steps, time.monotonic() + SLICE_SECONDS
        self._steps = None
        if any(pause or time.monotonic() > deadline for pause in steps or ()):
            self._steps = steps
            self._timer.start()
