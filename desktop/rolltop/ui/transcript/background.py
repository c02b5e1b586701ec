"""Work that would cost a frame, done in a thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

T = TypeVar("T")


class Background(QObject):
    """A result comes back on the window's thread, and only while the owner of this object lives."""

    def run(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        _relay().run(work, lambda result: then(result) if isValid(self) else None)


class _Relay(QObject):
    """The only Qt object that the threads touch. It is never deleted, so none can signal it while it dies."""

    _done = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._threads = ThreadPoolExecutor(3, "transcript")
        self._waiting: dict[Future[Any], Callable[[Any], object]] = {}
        self._done.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        future = self._threads.submit(work)
        self._waiting[future] = then
        future.add_done_callback(lambda _: self._done.emit())

    def _deliver(self) -> None:
        """Each job signals once, so one is delivered for each signal."""
        future = next(future for future in self._waiting if future.done())
        self._waiting.pop(future)(future.result())


_relay = cache(_Relay)
