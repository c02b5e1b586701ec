"""The window on an X server of its own: launch, memory, idle wake-ups, stalls, the sidebar and the hotkey.

python -m tests.bench.window
"""

import asyncio
import gc
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from rolltop.app import App
from rolltop.core.entries import Assistant, ToolCall, ToolResult, TurnEnd, User
from rolltop.core.launch import Launch
from rolltop.store.sessions import SessionRecord
from rolltop.ui.app.lifecycle import new_loop
from rolltop.ui.app.memory_tuning import GarbageCollector, stop_reading_sources
from tests.support.agent import until
from tests.support.screen import Screen
from tests.support.scripted import Scripted, call, say
from tests.support.window import Window

LAUNCHES, IDLE_SECONDS = 9, 10
ANSWER = "It is **fixed** in `parse`:\n\n- one\n- two\n\n```python\ndef parse(text):\n    return text.split()\n```\n"

# Both programs run under this. At the first paint it types a letter, and it reports when the letter is in.
PROBE = """
import time
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QWidget

def report(what):
    print(what, time.time(), flush=True)

class Probe(QObject):
    def eventFilter(self, window, event):
        if event.type() == QEvent.Type.Paint:
            window.removeEventFilter(self)
            window.focusWidget().textChanged.connect(lambda: report("typed"), Qt.ConnectionType.SingleShotConnection)
            key = QKeyEvent(QEvent.Type.KeyPress, Qt.Key.Key_X, Qt.KeyboardModifier.NoModifier, "x")
            QApplication.postEvent(window.focusWidget(), key)
        return False

def show(window):
    window.installEventFilter(Probe(window))
    QWidget.show(window)
"""
BARE = f"""{PROBE}
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QPlainTextEdit, QTextBrowser, QVBoxLayout
application = QApplication([])
window, composer, right = QWidget(), QPlainTextEdit(), QVBoxLayout()
right.addWidget(QTextBrowser())
right.addWidget(composer)
layout = QHBoxLayout(window)
layout.addWidget(QListWidget())
layout.addLayout(right)
window.resize(1200, 800)
composer.setFocus()
show(window)
application.exec()
"""
# The probe loads Qt, so it comes in where Rolltop itself is about to.
OURS = f"""
import gc
from rolltop.app import main

def attach(disable=gc.disable):
    gc.disable = disable
    disable()
    exec({PROBE!r}, globals())
    from rolltop.ui.window.frame import MainFrame
    from rolltop.ui.desktop.single_instance import SingleInstance
    MainFrame.show = show
    SingleInstance.listen = lambda self, listen=SingleInstance.listen: (listen(self), report("loaded"))

gc.disable = attach
main()
"""


def fill(store, project, entries=10_000, sessions=5_000):
    with store.database.transaction():
        for number in range(sessions):
            moment = time.time() - number * 600
            store.sessions.add(
                SessionRecord(f"s{number}", f"/old/{number % 50}", moment, moment, prompt=f"Task {number}")
            )
        store.sessions.add(SessionRecord("long", str(project), 0, 0))
        log = store.log("long")
        for turn in range(entries // 5):
            log.append(User(text=f"Fix fault number {turn}"))
            log.append(Assistant(calls=(ToolCall(f"c{turn}", "shell", '{"command": "pytest"}'),)))
            log.append(ToolResult(text="passed\n" * 40, call=f"c{turn}", name="shell"))
            log.append(Assistant(text=ANSWER))
            log.append(TurnEnd(outcome="finished"))


def launch(screen, program, marks):
    """The process, and the milliseconds to each mark."""
    started = time.time()
    process = screen.python("-c", program, "--session", "long", stdout=subprocess.PIPE, text=True)
    lines = [process.stdout.readline().split() for _ in range(marks)]
    return process, {what: (float(moment) - started) * 1000 for what, moment in lines}


def measure_launch(screen):
    bare, ours = [], []
    for _ in range(LAUNCHES):
        for program, marks, times in ((BARE, 1, bare), (OURS, 2, ours)):
            process, took = launch(screen, program, marks)
            times.append(took)
            process.terminate()
            process.wait()
    floor, typed = (statistics.median(one["typed"] for one in times) for times in (bare, ours))
    print(f"launch to typing: {typed:.0f} ms, {typed / floor:.2f}x a bare Qt window ({floor:.0f} ms)")
    print(f"launch to the whole window: {statistics.median(one['loaded'] for one in ours):.0f} ms")


def wake_ups(process):
    statuses = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status")]
    return sum(int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0]) for status in statuses)


def measure_idle(screen):
    process, _ = launch(screen, OURS, 2)
    time.sleep(4)
    watched = psutil.Process(process.pid)
    screen.python("-c", "from PySide6.QtWidgets import *; a = QApplication([]); w = QWidget(); w.show(); a.exec()")
    time.sleep(1)  # the other window has the focus, so the text cursor does not blink
    before, cpu = wake_ups(process), sum(watched.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    rate, busy = (wake_ups(process) - before) / IDLE_SECONDS, (sum(watched.cpu_times()[:2]) - cpu) / IDLE_SECONDS
    memory = watched.memory_full_info()
    print(f"memory: {memory.pss / 2**20:.0f} MiB PSS, {memory.rss / 2**20:.0f} MiB RSS")
    print(f"idle: {rate:.1f} wake-ups a second, {busy:.2%} of a core")
    process.terminate()
    process.wait()


class Pulse(QTimer):
    """`gaps` are the milliseconds between its beats, and `work` how many of each this thread computed."""

    def __init__(self):
        super().__init__(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self.gaps, self.work, self._last = [], [], (time.perf_counter(), time.thread_time())
        self.timeout.connect(self._beat)
        self.start()

    def _beat(self):
        before, self._last = self._last, (time.perf_counter(), time.thread_time())
        self.gaps.append((self._last[0] - before[0]) * 1000)
        self.work.append((self._last[1] - before[1]) * 1000)


class Painted(QObject):
    moment = 0

    def eventFilter(self, _, event):
        if event.type() == QEvent.Type.Paint and not self.moment:
            self.moment = time.perf_counter()
        return False


def reply(request):
    messages = request["messages"]
    if any("flood" in str(message["content"]) for message in messages if message["role"] == "user"):
        flood = call("shell", command="yes 'a line of fifty bytes, over and over and over ...' | head -c 50000000")
        return say("Done") if messages[-1]["role"] == "tool" else flood
    return call("shell", command=f"seq {len(messages)} 400; sleep 0.1") if len(messages) < 40 else say(ANSWER * 40)


async def measure_stalls(window, server):
    server.script(*[reply] * 200)
    sessions, pulse = [], None
    for prompt in ("one", "two", "three", "flood"):
        window.press("Ctrl+N")
        window.send(prompt)
        sessions.append(window.session)
        await until(lambda: window.session.record.head)
        pulse = pulse or Pulse()
    await asyncio.gather(*(session.settled() for session in sessions))
    pulse.stop()
    assert [session.record.outcome for session in sessions] == ["finished"] * 4
    p99 = statistics.quantiles(pulse.gaps, n=100)[-1]
    print(f"four runs, one printing 50 MB: longest stall {max(pulse.gaps):.0f} ms, p99 {p99:.0f} ms")
    print(f"  without waiting for a core, a lock or the disk: {max(pulse.work):.0f} ms")


async def measure_switching(window):
    times = []
    for id in ("s1", "long") * 5:
        started = time.perf_counter()
        window.navigator.open(id)
        window.frame.repaint()
        times.append((time.perf_counter() - started) * 1000)
        await asyncio.sleep(0.1)
    print(f"switching among {len(window.catalog.records):,} sessions: median {statistics.median(times):.0f} ms")


async def measure_hotkey(window, screen):
    painted, presses, times = Painted(), [], []
    window.settings_applier.hotkey.pressed.disconnect()
    window.settings_applier.hotkey.pressed.connect(
        lambda: (presses.append(time.perf_counter()), window.show_quick_prompt())
    )
    window.settings_applier.hotkey.pressed.connect(lambda: window.quick.installEventFilter(painted))
    for _ in range(6):
        painted.moment = 0
        await asyncio.to_thread(screen.xdotool, "key", "ctrl+alt+space")
        await until(lambda: painted.moment)
        times.append((painted.moment - presses[-1]) * 1000)
        window.quick.hide()
        await asyncio.sleep(0.2)
    print(f"hotkey to quick prompt: first {times[0]:.0f} ms, then {statistics.median(times[1:]):.0f} ms")


async def measure_inside(screen):
    with Scripted() as server:
        flags = {"base_url": server.url, "model": "scripted", "context_window": 200_000, "mode": "full"}
        window = await Window.open(flags, Launch(session="long"))
        await until(lambda: window.catalog.records)
        gc.freeze()
        await measure_switching(window)
        await measure_stalls(window, server)
        await measure_hotkey(window, screen)
        await window.aclose()


def main():
    with tempfile.TemporaryDirectory() as folder, Screen() as screen:
        project = Path(folder, "project").resolve()
        project.mkdir()
        os.environ.update(screen.variables, ROLLTOP_HOME=f"{folder}/home")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program is not compiled at each launch
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        store = App({}).store
        fill(store, project)
        store.search.catch_up()
        measure_launch(screen)
        measure_idle(screen)
        stop_reading_sources()
        application = QApplication([])
        GarbageCollector().setParent(application)
        with new_loop(application) as loop:
            loop.run_until_complete(measure_inside(screen))
        application.shutdown()


if __name__ == "__main__":
    main()
