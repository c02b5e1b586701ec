"""Work that would cost a frame, done in a thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

T = TypeVar("T")
_threads = ThreadPoolExecutor(3, "transcript")


class Background(QObject):
    """A result comes back on the window's thread, and only while the owner of this object lives."""

    _done = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._done.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        def report(future: Future[T]) -> None:
            with suppress(RuntimeError):  # the owner is gone
                self._done.emit(future, then)

        _threads.submit(work).add_done_callback(report)

    def _deliver(self, future: Future[Any], then: Callable[[Any], object]) -> None:
        then(future.result())
