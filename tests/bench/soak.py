"""Seeded random use of the real window. It fails on a crash, an unexpected error, a Qt warning or growing memory.

python -m tests.bench.soak [--minutes 30] [--seed 1]
"""

import argparse
import asyncio
import faulthandler
import gc
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import psutil
from PySide6.QtCore import QObject, QPoint, Qt, QUrl, Slot, qInstallMessageHandler
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from rolltop.core.launch import Launch
from rolltop.ui.app.lifecycle import new_loop
from rolltop.ui.app.memory_tuning import GarbageCollector
from rolltop.ui.review.keys import ACTIONS
from rolltop.ui.widgets.dialogs import ConfirmDialog
from tests.support.git import make_repository
from tests.support.screen import Screen
from tests.support.scripted import Scripted, call, calls, fail, say
from tests.support.window import Window

SHARE_OF_A_CORE = 0.25
MOST_SESSIONS, LONGEST_SESSION = 12, 150  # a user's history may grow, but this measures what else does
ALLOWED_GROWTH_MIB = 2  # about what it swings by
WORDS = ["fix", "the", "parser", "@a", "<b>x</b>", "a&b", "/", "`code`", "x" * 90]
ANSWER = "# Done\n\nSee `a.py:2`, **now**.\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n```python\nprint('é')\n```\n"
# These would leave the window, or reach beyond this test's own folders and server.
UNUSED_COMMANDS = {"quit", "close", "open", "attach", "config", "recent", "commands", "menu", "setup", "settings"}
UNUSED_COMMANDS |= {"embedder", "models", "pull-request"}
BUTTONS = (
    "Send",
    "Stop",
    "Dismiss",
    "Unpin",
    "Remove",
    "Edit this",
    "Withdraw",
    "Allow once",
    "Refuse",
    "Back",
    "Mode",
)


class Model:
    """Answers any request, with chance of its own, as requests come in no fixed order."""

    def __init__(self, seed):
        self._chance = random.Random(seed)

    def __call__(self, request):
        number = self._chance.randrange(1000)
        talk = [say(ANSWER * self._chance.randint(1, 6), "Let me think. " * (number % 9))] * 5
        talk += [fail(400, "No."), fail(503, "Busy.", {"Retry-After": "1"})]
        work = [
            call("write", path=f"f{number % 5}.py", content=f"x = {number}\n" * (number % 40)),
            call("shell", command=f"seq {number * 10}; sleep 0.{number % 9}"),
            calls(call("read", paths=["a.py"]), call("search", pattern="x")),
            call("edit", path="a.py", old="absent", new="x"),
        ]
        return self._chance.choice(talk + (work * 2 if request.get("tools") else []))


def serve(seed, pipe):
    """In a process of its own, so that its memory is not counted. It sends its address."""
    model = Model(seed)
    with Scripted() as server:
        pipe.send(server.url)
        while multiprocessing.parent_process().is_alive():
            time.sleep(0.02)
            server.script(*[model] * (50 - server.unplayed))
            for kept in (server.requests, server.bodies, server.headers, server.visited):
                kept.clear()
            del server.connections[:-20]


class Browser(QObject):
    """Takes the links that are clicked, so that no other program starts."""

    def __init__(self, parent):
        super().__init__(parent)
        for scheme in ("http", "https", "mailto", "file"):
            QDesktopServices.setUrlHandler(scheme, self, "show")

    @Slot(QUrl)
    def show(self, url):
        pass


class User:
    def __init__(self, window, folders, seed):
        self.window, self.folders, self.chance = window, folders, random.Random(seed)
        self.done = deque(maxlen=12)

    async def act(self):
        often = [self.send, self.command, self.command, self.click, self.key, self.pick_session, self.point]
        act = self.chance.choice(
            [
                *often * 3,
                self.paste,
                self.resize,
                self.drop,
                self.settings,
                self.tidy,
                self.tidy,
                self.shell,
                self.view,
                self.review,
                self.review,
            ]
        )
        if dialog := QApplication.activeModalWidget():
            (dialog.accept if isinstance(dialog, ConfirmDialog) and self.chance.random() < 0.5 else dialog.reject)()
        elif popup := QApplication.activePopupWidget():
            popup.close()
        elif self.window.quick and self.window.quick.isVisible() and self.chance.random() < 0.3:
            self.chance.choice([self.window.quick.close, self.window.quick.move_to_main])()
        elif QApplication.focusWidget() is None or self.window.active_conversation() is None:
            self.window.frame.activateWindow()
        else:
            self.done.append(f"{act.__name__} {await act() or ''}")

    async def send(self):
        self.window.active_conversation().pane.composer.setFocus()
        self.window.type("do " + " ".join(self.chance.choices(WORDS, k=self.chance.randint(1, 5))))
        self.window.press(self.chance.choice(["Return", "Return", "Return", "Tab", "Shift+Return"]))

    async def command(self):
        name = self.chance.choice(sorted(self.window.commands.commands.keys() - UNUSED_COMMANDS))
        self.window.commands.actions[name].trigger()
        await asyncio.sleep(0.03)
        if self.window.chooser.isVisible():
            self.window.chooser.list.setCurrentRow(len(self.window.chooser.list.choices) - self.chance.randint(1, 2))
            self.window.chooser.list.choose()
        return name

    async def click(self):
        buttons = self.window.frame.findChildren(QAbstractButton)
        if buttons := [one for one in buttons if one.isVisible() and one.accessibleName().startswith(BUTTONS)]:
            button = self.chance.choice(buttons)
            name = button.accessibleName()
            QTest.mouseClick(button, Qt.MouseButton.LeftButton)
            return name
        return None

    async def key(self):
        keys = self.chance.choice(["Esc", "Up", "Down", "Alt+Y", "Alt+Y", "Alt+A", "Alt+N", "Backspace", "E"])
        self.window.press(keys)
        return keys

    async def pick_session(self):
        self._click_in(self.window.sidebar.sessions.viewport())

    async def point(self):
        self._click_in(self.window.conversation.transcript)

    async def paste(self):
        image = QImage(300, 200, QImage.Format.Format_RGB32)
        image.fill(self.chance.randrange(2**24))
        if self.chance.random() < 0.5:
            QApplication.clipboard().setImage(image)
        else:
            QApplication.clipboard().setText("日本語 and more\n" * self.chance.randint(1, 80))
        self.window.composer.editor.paste()

    async def resize(self):
        self.window.frame.resize(self.chance.randint(800, 1400), self.chance.randint(600, 900))

    async def drop(self):
        self.window.frame.paths_dropped.emit([self.chance.choice(self.folders)])

    async def settings(self):
        self.window.commands.run("settings")
        contents = self.window.settings_commands.dialog.contents
        contents.setCurrentRow(self.chance.randrange(contents.count()))

    async def shell(self):
        self.window.composer.setFocus()
        self.window.composer.editor.clear()
        self.window.type(f"!seq {self.chance.randint(1, 300)} | tee g{self.chance.randrange(3)}.txt")
        self.window.press("Return")

    async def view(self):
        self.window.commands.run("view", self.chance.choice(["a.py:2", "f0.py", "f1.py", "g0.txt"]))

    async def review(self):
        self.window.commands.run(self.chance.choice(["changes", "uncommitted"]))
        await asyncio.sleep(0.1)
        self._click_in(self.window.frame.right)
        names = self.chance.choices(sorted(ACTIONS), k=3)
        for name in names:
            self.window.commands.actions[f"review-{name}"].trigger()
        return names

    async def tidy(self):
        for place, record in enumerate(list(self.window.catalog.records.values())):
            if place >= MOST_SESSIONS or record.head > LONGEST_SESSION:
                await self.window.delete_session(self.window.open_sessions.open(record.id))

    def _click_in(self, area):
        if area.isVisible() and not area.size().isEmpty():
            point = QPoint(self.chance.randrange(area.width()), self.chance.randrange(area.height()))
            widget = area.childAt(point) or area
            QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=widget.mapFrom(area, point))


async def use(user, seconds, problems):
    """Returns the number of actions, and the process's own memory in MiB as time went by."""
    process, started = psutil.Process(), time.monotonic()
    actions, memory, first_cpu = 0, [], time.process_time()
    while (elapsed := time.monotonic() - started) < seconds and not problems():
        await user.act()
        actions += 1
        await asyncio.sleep(max(0.05, (time.process_time() - first_cpu) / SHARE_OF_A_CORE - elapsed))
        if elapsed > len(memory) * seconds / 60:
            used = process.memory_info()  # not USS, which jumps whenever another program loads or leaves Qt
            memory.append((used.rss - used.shared) / 2**20)
    return actions, memory


async def soak(folder, url, seconds, seed):
    folders = [folder / "one", folder / "two"]
    for project in folders:
        make_repository(project, **{"a.py": "x = 1\ny = 2\n", "f0.py": "x = 0\n" * 30})
    warnings, log = [], folder / "home" / "rolltop.log"
    qInstallMessageHandler(lambda _, __, text: warnings.append(text))
    flags = {"base_url": url, "model": "scripted", "context_window": 200_000, "mode": "ask"}
    window = await Window.open(flags, Launch(str(folders[0])))
    await window.preferences.save({"window.editor": "true", "window.terminal": "true"})
    gc.freeze()
    user = User(window, folders, seed)
    try:
        actions, memory = await use(user, seconds, lambda: warnings or log.exists())
    finally:
        await window.aclose()  # or the window would swallow this script's own error
    if warnings or log.exists():
        sys.exit("\n".join([*warnings, log.read_text() if log.exists() else "", "after:", *user.done]))
    # The first third fills caches and loads what is imported late.
    third = len(memory) // 3
    middle, last = statistics.median(memory[third : 2 * third]), statistics.median(memory[2 * third :])
    print(f"{actions} actions, no fault. Memory in MiB:", *(f"{mib:.0f}" for mib in memory[::5]))
    if last - middle > ALLOWED_GROWTH_MIB:
        sys.exit(f"Memory grew from {middle:.0f} to {last:.0f} MiB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    faulthandler.enable()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(arguments.seed, theirs), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, Screen() as screen:
        os.environ.update(screen.variables, ROLLTOP_HOME=f"{folder}/home", HOME=folder)
        os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        application = QApplication([])
        application.setQuitOnLastWindowClosed(False)
        GarbageCollector().setParent(application)
        Browser(application)
        with new_loop(application) as loop:
            loop.run_until_complete(soak(Path(folder).resolve(), ours.recv(), arguments.minutes * 60, arguments.seed))
        application.shutdown()


if __name__ == "__main__":
    main()
