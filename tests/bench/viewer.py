"""Times the file viewer in the real window, beside Qt's own text widget: python -m tests.bench.viewer"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication, QPlainTextEdit

from rolltop.core.launch import Launch
from rolltop.ui.app.lifecycle import new_loop
from rolltop.ui.app.memory_tuning import GarbageCollector
from tests.bench.window import Pulse
from tests.support.agent import until
from tests.support.screen import Screen
from tests.support.scripted import Scripted
from tests.support.window import Window

LINES, FILES, ROUNDS, FRAMES = 50_000, 100_000, 5, 200
FUNCTION = (
    'def step_{0}(state, limit={0}):\n    """Adds up."""\n    # the usual case\n    return sum(state[:limit]) + 1\n\n'
)


def build(folder):
    (folder / "long.py").write_text("".join(map(FUNCTION.format, range(LINES // 5))))
    (folder / "line.js").write_text("var a=function(b){return b+1};" * 170_000)
    with (folder / "huge.log").open("w") as log:
        log.writelines("12:00:00 INFO a request was served in 12 ms\n" * 100_000 for _ in range(25))


def add_files(folder):
    for number in range(FILES):
        path = folder / f"package{number // 200}" / f"module_{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.touch()


async def timed(act, done):
    """Milliseconds until done and drawn, those of them that the process computed, and the longest stall."""
    pulse, started, computed = Pulse(), time.perf_counter(), time.process_time()
    act()
    while not done():
        await asyncio.sleep(0.001)
    QApplication.activeWindow().repaint()
    took, computed, beats = time.perf_counter() - started, time.process_time() - computed, len(pulse.gaps)
    await until(lambda: len(pulse.gaps) > beats + 1)
    pulse.stop()
    return took * 1000, computed * 1000, max(pulse.gaps)


def report(name, *rounds):
    print(f"{name:44}" + "".join(f"{statistics.median(one):10.1f}" for one in zip(*rounds, strict=True)), flush=True)


async def opening(window, name):
    def shown():
        return (panel := window.dock.panel) and panel.viewer.code.placed and len(panel.viewer.code.document)

    if window.dock.panel:
        window.dock.panel.viewer.clear()
        window.dock.show_panel(None)
    await asyncio.sleep(0.2)
    return await timed(lambda: window.conversation.transcript.open_path.emit(name, 0), shown)


async def floor(window, path):
    plain = QPlainTextEdit(window.frame)
    plain.resize(600, 700)
    plain.show()
    figures = await timed(lambda: plain.setPlainText(path.read_text()), lambda: True)
    plain.deleteLater()
    return figures


def frame(code):
    started = time.thread_time()
    code.scroll_by(57)
    code.arrange()
    code.repaint()
    return (time.thread_time() - started) * 1000


async def measure(folder, server):
    flags = {"base_url": server.url, "model": "scripted", "context_window": 200_000}
    window = await Window.open(flags, Launch(str(folder)))
    await asyncio.sleep(1)
    print(f"{'ms':44}{'took':>10}{'computed':>10}{'stall':>10}")
    report(f"{LINES:,} lines, the viewer's first use", await opening(window, "long.py:25000"))
    report(f"{LINES:,} lines", *[await opening(window, "long.py:25000") for _ in range(ROUNDS)])
    viewer = window.dock.panel.viewer
    report("  finding a word", await timed(lambda: viewer.search.words.setText("step_9999"), lambda: viewer.code.match))
    viewer.search.words.clear()
    viewer.code.go_to(1)
    frames = sorted(frame(viewer.code) for _ in range(FRAMES))
    print(f"  a frame of scrolling computes for {frames[FRAMES // 2]:.1f}, and 1 in 20 for {frames[-FRAMES // 20]:.1f}")
    report("  floor: QPlainTextEdit, uncoloured", *[await floor(window, folder / "long.py") for _ in range(ROUNDS)])
    report("one line of 5 MB", await opening(window, "line.js"))
    report("a log of 110 MB", await opening(window, "huge.log"))
    add_files(folder)
    picker = window.viewer_commands.quick_open
    report(
        f"listing {FILES:,} files",
        await timed(lambda: window.commands.run("view"), lambda: len(picker.list.choices) > 9),
    )
    report(
        "  narrowing them", await timed(lambda: picker.field.setText("m99999"), lambda: len(picker.list.choices) == 1)
    )
    await window.aclose()


def main():
    with tempfile.TemporaryDirectory() as name, Screen() as screen, Scripted() as server:
        top = Path(name).resolve()
        os.environ.update(screen.variables, ROLLTOP_HOME=str(top / "home"), HOME=str(top))
        (top / "project").mkdir()
        build(top / "project")
        application = QApplication([])
        GarbageCollector().setParent(application)
        with new_loop(application) as loop:
            loop.run_until_complete(measure(top / "project", server))
        application.shutdown()


if __name__ == "__main__":
    main()
