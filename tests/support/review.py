"""A user's hands on the review."""

import asyncio

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from rolltop.ui.review.buttons import buttons_of
from tests.support.agent import until

LEFT = Qt.MouseButton.LeftButton


class Reviewing:
    def __init__(self, window):
        self.window, self.panel = window, window.dock.panel
        self.view, self.sheet = self.panel.view, self.panel.view.sheet

    @classmethod
    async def open(cls, window, keys="Ctrl+G"):
        window.press(keys)
        await until(lambda: window.dock.current == "changes")
        return await cls(window).settled()

    async def settled(self):
        await self.window.session.settled()
        for _ in range(2):  # an action is a task, which has to start first
            await asyncio.sleep(0)
        await until(lambda: not self.panel.state.busy)
        return self

    async def press(self, *keys):
        for one in keys:
            self.window.press(one)
        await self.settled()

    @property
    def counts(self):
        return {file.listed.label: file.counts for file in self.sheet.files}

    @property
    def total(self):
        return self.panel.bar.total.text()

    def words(self, placed):
        """A row as text. Side by side, a line is the old one and then the new."""
        file, row = self.sheet.files[placed.at.file], placed.row
        if row.is_code:
            panes = [pane for pane in self.sheet.panes(file, row) if row.line(pane.old) >= 0]
            signs = ["-" if pane.old else "+" for pane in panes] if row.change else " " * len(panes)
            return "|".join(s + file.text(p.old, row.line(p.old)) for s, p in zip(signs, panes, strict=True))
        if row.kind == "bar":
            return f"@ {len(row.hidden)}"
        return file.listed.label if row.kind == "header" else row.comment.text if row.comment else row.text

    @property
    def shown(self):
        return [words for placed in self.view.placed if (words := self.words(placed))]

    def row(self, words, number=0):
        return [placed for placed in self.view.placed if self.words(placed) == words][number]

    def bar(self, number):
        return [placed for placed in self.view.placed if placed.row.kind == "bar"][number]

    def buttons(self, placed):
        file = self.sheet.files[placed.at.file]
        return {one.text: one.box for one in buttons_of(self.sheet, file, *placed[1:])}

    async def click(self, placed, caption, times=1):
        point = self.buttons(placed)[caption].center()
        for _ in range(times):
            QTest.mouseClick(self.view.viewport(), LEFT, pos=point)
        await self.settled()
        return point

    def point(self, words, column=None):
        """A point before a column of a line, or else on its number."""
        placed = self.row(words)
        pane = self.sheet.panes(self.sheet.files[placed.at.file], placed.row)[-1]
        x = pane.left + 14 if column is None else pane.text + round(column * self.sheet.style.em) + 1
        return QPoint(x, placed.y + 5)

    def drag(self, start, stop):
        QTest.mousePress(self.view.viewport(), LEFT, pos=start)
        QTest.mouseMove(self.view.viewport(), stop)
        QTest.mouseRelease(self.view.viewport(), LEFT, pos=stop)
