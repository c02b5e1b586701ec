"""Each feature of the real window at a usual size and at ten times that: python -m tests.bench.features

Each size has a process of its own, so that a feature's first use pays for its imports.
"""

import asyncio
import gc
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from rolltop.app import App
from rolltop.core.commands import SetPin
from rolltop.core.entries import Fold, User
from rolltop.core.launch import Launch
from rolltop.ui.app.lifecycle import new_loop
from rolltop.ui.app.memory_tuning import GarbageCollector, stop_reading_sources
from rolltop.ui.panels.inspector.panel import PARTS, RAW, STEPS
from rolltop.ui.widgets.tasks import _in_threads
from tests.bench import material, turns
from tests.bench.window import Pulse
from tests.support.agent import until
from tests.support.screen import Screen
from tests.support.scripted import Scripted, call, calls, hold, say
from tests.support.window import Window

STALL_MS = 50
KEY_SECONDS = 0.15
PINS, MEMORIES, SKILLS, PLAN_STEPS, CHANGED_FILES, PASTED_CHARACTERS = 5, 10, 10, 5, 10, 100_000


def working():
    """The tasks that will end: the review has one that watches for as long as it is open."""
    return {task for task in asyncio.all_tasks() if task.get_coro().__name__ != "keep_fresh"}


class Tour:
    """`figures` are milliseconds, by feature: until done, the longest stall, and the most computing in one stall."""

    def __init__(self, window, server, folder, scale):
        self.window, self.server, self.folder, self.scale = window, server, folder, scale
        self.transcript, self.run = window.conversation.transcript, window.commands.run
        self.author, self.figures = material.Author(seed=2), {}

    async def timed(self, name, act, done=None):
        """Without `done`, it is over when all the work that it started is."""
        earlier, pulse, started = asyncio.all_tasks(), Pulse(), time.perf_counter()
        act()
        await until(lambda: (done() if done else working() <= earlier) and self._drawn())
        took, beats = time.perf_counter() - started, len(pulse.gaps)
        await until(lambda: len(pulse.gaps) > beats + 1)
        pulse.stop()
        self.figures[name] = (took * 1000, max(pulse.gaps), max(pulse.work))
        assert not (log := self.folder / "home/rolltop.log").exists(), log.read_text()

    def _drawn(self):
        timers = self.transcript.row_view.findChildren(QTimer, options=Qt.FindChildOption.FindDirectChildrenOnly)
        return not (_in_threads or any(timer.isActive() for timer in timers))

    def _reviewed(self):
        """A review in view keeps a task that watches the files."""
        state = self.window.dock.panel.state
        return state.files and not state.busy

    async def answer_dialog(self, name, text="", done=None):
        dialog = await self.window.dialog()
        if text:
            dialog.findChild(QLineEdit).setText(str(text))
        await self.timed(name, dialog.accept, done)
        await self.window.come_back()

    async def sessions(self):
        window, sidebar = self.window, self.window.sidebar
        for name, id in (("open a session", "long"), ("switch away", "short"), ("switch back", "long")):
            earlier = asyncio.all_tasks()
            await self.timed(name, partial(window.navigator.open, id), lambda: self.transcript.row_view.placed)
            await until(lambda earlier=earlier: asyncio.all_tasks() <= earlier)  # the meter and the plan come later
        await self.timed("sidebar: search", partial(self.run, "search", "return value"))
        assert sidebar.hits.choices
        await self.timed("sidebar: search by date", partial(self.run, "search-date"), window.chooser.isVisible)
        await self.timed("sidebar: search today", partial(window.send, "Today"), lambda: sidebar.filters.filter)
        sidebar.end_search()
        await self.timed("sidebar: rename", partial(self.run, "rename", "The long one"))
        await self.timed("go to a session", partial(self.run, "go"), window.chooser.isVisible)
        await self.timed("go to a session: type", partial(window.type, "e"))
        window.press("Esc")

    async def reading(self):
        window, transcript = self.window, self.transcript
        await self.timed("find: open", partial(self.run, "find"))
        await self.timed("find", partial(window.type, "raise"))
        await self.timed("find: next", partial(self.run, "find-next"))
        transcript.search.close()
        await self.timed("filter", partial(transcript.search.set_filter, "changes"))
        transcript.search.close()
        await self.timed("outline", partial(self.run, "outline"), window.chooser.isVisible)
        await self.timed("outline: go", partial(window.send, "1."))
        await self.timed("next error", partial(self.run, "error"))
        await self.timed("expand all", partial(self.run, "expand"))
        await self.timed("scroll to the start", partial(self.run, "top"))
        QTest.mouseClick(transcript.row_view, Qt.MouseButton.LeftButton, pos=QPoint(1, 1))
        await self.timed("scroll to the latest", partial(self.run, "bottom"))
        corner = transcript.row_view.rect().bottomRight() - QPoint(40, 1)
        click = partial(QTest.mouseClick, transcript.row_view, Qt.MouseButton.LeftButton)
        await self.timed("select all of it", partial(click, Qt.KeyboardModifier.ShiftModifier, corner))
        await self.timed("copy all of it", transcript.copy, QApplication.clipboard().ownsClipboard)
        await self.timed("collapse all", partial(self.run, "collapse"))

    async def composing(self):
        window, completion = self.window, self.window.conversation.completion
        await self.timed("palette", partial(self.run, "commands"), window.chooser.isVisible)
        window.press("Esc")
        self.run("composer")
        for typed in ("@pars", "/s"):
            await self.timed(f"complete {typed[0]}", partial(window.type, typed))
            assert completion.isVisible()
            window.composer.take()
        text = "".join(path.read_text("utf-8") for path in material.LIBRARY)
        QApplication.clipboard().setText(text[: PASTED_CHARACTERS * self.scale])
        await self.timed("paste", window.composer.editor.paste)
        assert window.composer.take().attachments

    async def turns(self):
        session, edits = self.window.session, CHANGED_FILES * self.scale
        for name in ("send to first request", "send: second prompt", "send: third prompt"):
            self.server.script(reply := hold(say(self.author.answer()), after=0))
            for letter in "Go on":
                self.window.type(letter)
                await asyncio.sleep(KEY_SECONDS)
            await self.timed(name, partial(self.window.press, "Return"), reply.reached.is_set)
            reply.release()
            await session.settled()
        self.server.script(
            calls(
                call("plan", steps=[f"[ ] {self.author.words(8)}" for _ in range(PLAN_STEPS * self.scale)]),
                call("shell", command="cat part0/t*.py; sleep 600", background=True),
                call("shell", command=f"ls part1/*.py | head -{edits} | xargs sed -i s/return/yield/"),
            ),
            say(self.author.answer()),
        )
        send = partial(self.window.send, "Change them")
        await self.timed("a turn that changes files", send, lambda: not (self.server.unplayed or session.running))
        assert session.record.outcome == "finished"
        await self.timed("pin", partial(self.run, "pin"))
        for prompt in session.branch().ids_of(User)[: PINS * self.scale // 2]:
            session.tell(SetPin(prompt))
        await session.settled()

    async def panels(self):
        dock = self.window.dock
        dock.show_panel(None)
        await self.timed("panel: changes", partial(self.run, "changes"), self._reviewed)
        for name in ("drawer", "jobs", "plan", "skills", "memory", "trace"):
            await self.timed(f"panel: {name}", partial(self.run, name))
        for name, page in (("steps", STEPS), ("raw", RAW), ("parts", PARTS)):
            await self.timed(f"inspector: {name}", partial(dock.panel.tabs.choose, page))
        await self.timed("inspector: a past request", partial(self.window.click, "Earlier request"))
        await self.timed("recall", partial(self.run, "recall", "raise an error"))
        await self.timed("close the panel", partial(dock.show_panel, None))

    async def past(self):
        window, session = self.window, self.window.session
        folds = len(session.branch().ids_of(Fold))
        await self.timed("compact", partial(self.run, "compact"))
        assert len(session.branch().ids_of(Fold)) > folds
        await self.timed("rewind: prompts", partial(self.run, "rewind"), window.chooser.isVisible)
        await self.timed("rewind: preview", window.chooser.list.choose, QApplication.activeModalWidget)
        await self.answer_dialog("rewind", done=lambda: window.text)
        window.composer.take()
        self.transcript.jump_to(session.branch().ids_of(User)[-3])
        await until(self._drawn)
        entries = len(session.branch())
        await self.timed("fork", partial(self.run, "fork"))
        assert len(session.branch()) < entries

    async def appearance(self):
        def restyled(*look):
            return (window.theme.palette.name, window.theme.text_size) == look and not window.theme._work.running

        window = self.window
        await self.timed("settings", partial(self.run, "settings"))
        window.settings_commands.dialog.reject()
        await window.come_back()
        await self.timed("theme", partial(self.run, "theme", "dark"), partial(restyled, "dark", 14))
        await self.timed("text size", partial(self.run, "larger"), partial(restyled, "dark", 15))
        await self.timed("quick prompt", partial(self.run, "quick"))
        window.quick.hide()
        await window.come_back()

    async def transfers(self):
        window = self.window
        for name, words in [*((f"export {f}", ("export", f)) for f in ("md", "html", "jsonl")), ("backup", ["backup"])]:
            path = self.folder / name.replace(" ", ".")
            self.run(*words)
            await self.answer_dialog(name, path, lambda path=path: path.name in window.notices)
        self.run("import-file")
        await self.answer_dialog("import", self.folder / "log.jsonl", lambda: window.session.id != "long")
        window.navigator.open("long")
        self.run("delete")
        await self.answer_dialog("sidebar: delete", done=lambda: "long" not in window.catalog.records)

    async def turn(self, name, text, replies=()):
        session, head = self.window.session, self.window.session.record.head
        self.server.script(*replies)
        self.run("composer")
        self.window.type(text)
        send = partial(self.window.press, "Return")
        await self.timed(name, send, lambda: session.record.head > head and not session.running)

    async def checked_work(self):
        await asyncio.to_thread(turns.set_up, self.folder / "project", self.scale)
        self.window.navigator.open("short")
        for name, text, replies, pattern in turns.turns(self.scale):
            await self.turn(name, text, replies)
            turns.check_played(self.server, pattern)
        await self.turn("bisect", f"/bisect {turns.CHECK}")
        await self.turn("!command", "!cat made/*.py")

    async def git(self):
        window = self.window

        def said(words):
            return lambda: words in window.notices

        await self.timed("what is uncommitted", partial(self.run, "uncommitted"), self._reviewed)
        window.dock.show_panel(None)
        await self.timed("commit: draft", partial(self.run, "commit"), QApplication.activeModalWidget)
        await self.answer_dialog("commit", done=said("Committed"))
        self.run("push")
        await self.answer_dialog("push", done=said("Pushed"))
        await self.timed("worktree", partial(self.run, "worktree", "main"), said("its own worktree"))
        await self.turn("worktree: a turn", "Go", [call("shell", command="sed -i s/f6/g6/ made/*.py"), say("Done.")])
        self.run("merge")
        await self.answer_dialog("worktree: merge", done=said("Merged"))


def prepare(folder, scale):
    project, author, store = folder / "project", material.Author(seed=3), App({}).store
    material.fill_project(project, scale)
    material.fill_store(store, project, scale)
    material.write_recording(folder / "log.jsonl", scale)
    for _ in range(MEMORIES * scale):
        store.memories.add(str(project), author.words(10)[:100])
    for n in range(SKILLS * scale):
        (skill := project / f".rolltop/skills/skill-{n}").mkdir(parents=True)
        (skill / "SKILL.md").write_text(
            f"---\nname: skill-{n}\ndescription: {author.words(20)}\n---\n{author.answer()}"
        )


async def take_tour(folder, scale):
    with Scripted(strict=False) as server:
        flags = {"base_url": server.url, "model": "scripted", "context_window": 200_000, "mode": "full"}
        window = await Window.open(flags, Launch(session="short"))
        try:
            await until(lambda: window.catalog.records)
            gc.freeze()
            tour = Tour(window, server, folder, scale)
            for part in (tour.sessions, tour.reading, tour.composing, tour.turns, tour.panels, tour.past):
                await part()
            for part in (tour.appearance, tour.transfers, tour.checked_work, tour.git):
                await part()
        finally:
            await window.aclose()
    return tour.figures


def measure(folder, scale):
    stop_reading_sources()
    application = QApplication([])
    GarbageCollector().setParent(application)
    with new_loop(application) as loop:
        figures = loop.run_until_complete(take_tour(folder, scale))
    application.shutdown()
    return figures


def figures_at(scale):
    with tempfile.TemporaryDirectory() as name, Screen() as screen:
        folder = Path(name).resolve()
        os.environ.update(screen.variables, ROLLTOP_HOME=str(folder / "home"), HOME=name)
        os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        prepare(folder, scale)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
            return apart.submit(measure, folder, scale).result()


def main():
    usual, tenfold = figures_at(1), figures_at(10)
    size = f"{material.STEPS} steps, {material.FILES} files"
    print(f"{'':26}{size:>28}{'ten times that':>28}\n{'milliseconds':26}" + "        done  stall  computing" * 2)
    for name in usual:
        cells = (f"{done:12.0f}{stall:7.0f}{work:11.0f}" for done, stall, work in (usual[name], tenfold[name]))
        print(f"{name:26}", *cells, " !" * (max(usual[name][1], tenfold[name][1]) > STALL_MS), sep="")


if __name__ == "__main__":
    main()
