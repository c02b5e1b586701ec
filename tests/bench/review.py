"""The review of 500 files and 50,000 changed lines, and of a repository of 100,000 files: python -m tests.bench.review

The floors are `git diff` or `git status` alone, and a plain text widget of the same size that scrolls the same patch.
"""

import asyncio
import gc
import os
import statistics
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication, QPlainTextEdit

from rolltop.core.launch import Launch
from rolltop.ui.app.lifecycle import new_loop
from rolltop.ui.app.memory_tuning import GarbageCollector
from tests.bench.git import build
from tests.support.agent import until
from tests.support.git import git, make_repository
from tests.support.screen import Screen
from tests.support.scripted import Scripted, call, say
from tests.support.window import Window

SIZE, FILES, FRAMES, STEP = (1920, 1080), 500, 200, 66
FUNCTION = """def wait_{file}_{number}(attempt: int) -> float:
    \"\"\"Says how long to wait before try {number}.\"\"\"
    check(attempt, {file}, {number})
    note("{number}")
    first = old_limit(attempt, {number}) + 1  # of file {file}
    second = min(first, old_limit(2 * attempt, {number}))
    third = [old_limit(one, {number}) for one in range(attempt)]
    log("waiting for %s", old_limit(second, {number}))
    return max(old_limit(first, {number}), *third)


"""


class Stalls:
    """Notes the most processor time that the window's thread spent without letting another task run."""

    async def __aenter__(self):
        self.longest, self._task = 0, asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_):
        self._task.cancel()

    async def _watch(self):
        while True:
            before = time.thread_time()
            await asyncio.sleep(0.001)
            self.longest = max(self.longest, (time.thread_time() - before) * 1000)


def timed_git(folder, *words):
    start = time.perf_counter()
    output = git(folder, *words)
    return (time.perf_counter() - start) * 1000, output


async def frames(widget, scroll):
    """The processor time of each scroll and repaint, with the colouring that follows it."""
    taken = []
    for _ in range(FRAMES):
        start = time.thread_time()
        scroll()
        widget.viewport().repaint()
        await asyncio.sleep(0.004)
        taken.append((time.thread_time() - start) * 1000)
    return f"median {statistics.median(taken):.1f} ms, p95 {statistics.quantiles(taken, n=20)[-1]:.1f} ms"


async def opening(window, name, command, floor):
    async with Stalls() as stalls:
        start = time.perf_counter()
        window.commands.run(command)
        panel = window.dock.panel
        await until(lambda: any(one.row.is_code for one in panel.view.placed))
        panel.view.viewport().repaint()
        first = (time.perf_counter() - start) * 1000
        await until(lambda: all(file.staging_is_for for file in panel.state.files))
        whole = (time.perf_counter() - start) * 1000
    print(f"{name}: first screen {first:.0f} ms (git {floor:.0f} ms), all read {whole:.0f} ms", end="")
    print(f", longest stall {stalls.longest:.0f} ms; {panel.bar.total.text()}", flush=True)
    return panel


async def open_in(folder, server):
    flags = {"base_url": server.url, "model": "scripted", "context_window": 1_000_000, "mode": "full"}
    window = await Window.open(flags, Launch(str(folder)))
    window.frame.setGeometry(0, 0, *SIZE)
    await until(window.git_status.isVisible)
    gc.freeze()
    return window


async def many_changes(folder, server):
    sources = {f"m{f}.py": "".join(FUNCTION.format(file=f, number=n) for n in range(10)) for f in range(FILES)}
    make_repository(folder, **sources)
    window = await open_in(folder, server)
    try:
        server.script(call("shell", command="perl -pi -e s/old_limit/new_limit/ *.py"), say("Done"))
        await window.ask("Rename it")
        floor, patch = timed_git(folder, "diff")
        for name, command in (("the session, on first use", "changes"), ("uncommitted", "uncommitted")):
            panel = await opening(window, name, command, floor)
        for name in ("unified", "side by side"):
            print(f"scrolling, {name}:", await frames(panel.view, lambda: panel.view.scroll_by(STEP)))
            panel.run("split")
        bar = panel.view.verticalScrollBar()
        print("dragging the scroll bar:", await frames(panel.view, lambda: bar.setValue(bar.value() + 2000)))
    finally:
        await window.aclose()
    plain = QPlainTextEdit(patch, font=window.theme.mono)
    plain.setGeometry(0, 0, *SIZE)
    plain.show()
    bar = plain.verticalScrollBar()
    print("floor, plain text:", await frames(plain, lambda: bar.setValue(bar.value() + 4)), flush=True)
    plain.hide()


async def one_long_file(folder, server):
    source = "".join(FUNCTION.format(file=0, number=number) for number in range(10 * FILES))
    make_repository(folder, **{"long.py": source})
    (folder / "long.py").write_text(source.replace("old_limit", "new_limit"))
    window = await open_in(folder, server)
    try:
        panel = await opening(window, "the same lines in one file", "uncommitted", timed_git(folder, "diff")[0])
        print("scrolling there:", await frames(panel.view, lambda: panel.view.scroll_by(STEP)))
    finally:
        await window.aclose()


async def many_files(folder, server):
    build(folder, 100_000, 0)
    (folder / "a").write_text("two\n")
    floor, _ = timed_git(folder, "status", "--porcelain")
    window = await open_in(folder, server)
    try:
        panel = await opening(window, "100,000 files", "uncommitted", floor)
        async with Stalls() as stalls:
            panel.run("stage-file")
            await until(lambda: "1 staged" in panel.bar.total.text())
            (folder / "b").write_text("two\n")
            await until(lambda: len(panel.state.files) == 2)
        print(f"staging and refreshing there: longest stall {stalls.longest:.0f} ms")
    finally:
        await window.aclose()


def main():
    with tempfile.TemporaryDirectory() as name, Screen(managed=False, size=SIZE) as screen, Scripted() as server:
        scratch = Path(name).resolve()
        os.environ.update(screen.variables, ROLLTOP_HOME=str(scratch / "home"), HOME=name)
        application = QApplication([])
        application.setQuitOnLastWindowClosed(False)
        GarbageCollector().setParent(application)
        with new_loop(application) as loop:
            for measure in (many_changes, one_long_file, many_files):
                loop.run_until_complete(measure(scratch / measure.__name__, server))
        application.shutdown()


if __name__ == "__main__":
    main()
