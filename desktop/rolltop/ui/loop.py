"""asyncio on Qt's event loop."""

import asyncio
import math
from collections.abc import Callable
from contextvars import Context
from typing import Any

import qasync
from PySide6.QtCore import QObject, Qt, QTimerEvent
from PySide6.QtWidgets import QApplication

LONGEST_MS = 2**31 - 1


class LoopRunning(Exception):
    """Every error in the window has this as its context."""


class Loop(qasync.QEventLoop):  # type: ignore[misc]
    """qasync keeps a cancelled call's timer until it is due, and each chunk of a reply cancels one of minutes.

    They would pile up, slow every other timer down, and wake the idle window one by one.
    """

    def __init__(self, application: QApplication) -> None:
        self._alarms = _Alarms()
        super().__init__(application)

    def call_later(
        self, delay: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        if delay <= 0:
            return super().call_later(0, callback, *args, context=context)
        alarm = asyncio.TimerHandle(self.time() + delay, callback, args, self, context)
        self._alarms.set(alarm, delay)
        return alarm

    def run_forever(self) -> Any:
        """PySide crashes on an error in an event handler unless it is an exception object already.

        Python 3.11 makes that object at once only while another exception is being handled. So one always is.
        """
        try:
            raise LoopRunning("this is no error: see the next")
        except LoopRunning:
            return super().run_forever()

    def close(self) -> None:
        super().close()
        self._alarms.clear()

    def _timer_handle_cancelled(self, alarm: asyncio.TimerHandle) -> None:
        """asyncio's way to tell a loop."""
        self._alarms.unset(alarm)


class _Alarms(QObject):
    def __init__(self) -> None:
        super().__init__()
        self._by_timer: dict[int, asyncio.TimerHandle] = {}
        self._timers: dict[int, int] = {}  # by identity, as two handles can be equal

    def set(self, alarm: asyncio.TimerHandle, seconds: float) -> None:
        timer = self.startTimer(math.ceil(min(seconds * 1000, LONGEST_MS)), Qt.TimerType.PreciseTimer)
        self._by_timer[timer], self._timers[id(alarm)] = alarm, timer

    def unset(self, alarm: asyncio.TimerHandle) -> None:
        if timer := self._timers.pop(id(alarm), None):
            self.killTimer(timer)
            del self._by_timer[timer]

    def clear(self) -> None:
        for alarm in list(self._by_timer.values()):
            self.unset(alarm)

    def timerEvent(self, event: QTimerEvent) -> None:
        if alarm := self._by_timer.get(event.timerId()):
            self.unset(alarm)
            alarm._run()
