"""Finds text in the lines that the review shows."""

import asyncio
import re
import time

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from rolltop.ui.review.diff_view import DiffsView
from rolltop.ui.review.selection import Selection
from rolltop.ui.review.sheet import Position
from rolltop.ui.widgets.controls import ENTER, IconButton, field, label
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme

SLICE_SECONDS = 0.004


class ReviewFindBar(QFrame):
    def __init__(self, theme: Theme, view: DiffsView) -> None:
        super().__init__()
        self._view, self._finding = view, LatestTask()
        self.field, self.outcome = field("Find in the changes"), label(look="small")
        buttons = (
            IconButton(theme, "chevron-up", "Previous match (Shift+Enter)", clicked=lambda: self.find_next(-1)),
            IconButton(theme, "chevron-down", "Next match (Enter)", clicked=lambda: self.find_next(1)),
            IconButton(theme, "close", "Close the search", clicked=self._close),
        )
        self.setLayout(row(self.field, self.outcome, *buttons, margins=(10, 6, 9, 6), grow=self.field))
        self.setProperty("look", "header")
        self.field.textEdited.connect(lambda: self._finding.start(self._find(1, again=False)))
        self.hide()

    def open(self) -> None:
        self.show()
        self.field.setFocus()
        self.field.selectAll()

    def find_next(self, step: int) -> None:
        self._finding.start(self._find(step, again=True))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        elif event.key() in ENTER:
            self.find_next(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)

    def _close(self) -> None:
        self._view.setFocus()
        self.hide()

    async def _find(self, step: int, again: bool) -> None:
        """Goes once round the files, from the cursor. Nothing is held across a pause, in which rows may change."""
        view, pattern = self._view, re.compile(re.escape(self.field.text()), re.IGNORECASE)
        self.outcome.clear()
        if not (pattern.pattern and view.sheet.files):
            return
        start, deadline = view.current, time.perf_counter() + SLICE_SECONDS
        for turn in range(len(view.sheet.files) + 1):
            if time.perf_counter() > deadline:
                await asyncio.sleep(0)
                deadline = time.perf_counter() + SLICE_SECONDS
            found = self._matches((start.file + turn * step) % max(1, len(view.sheet.files)), pattern)[::step]
            if not turn:
                found = [one for one in found if (one.cursor.row - start.row) * step >= again]
            if found:
                view.selection = found[0]
                view.reveal(found[0].cursor, below=view.viewport().height() // 3)
                return
        self.outcome.setText("No match")

    def _matches(self, number: int, pattern: re.Pattern[str]) -> list[Selection]:
        """The first match in each of a file's rows."""
        sheet, found = self._view.sheet, {}
        for old in (True, False) if sheet.files else ():
            side, rows = sheet.files[number].side(old), sheet.rows(number)
            if not side or not pattern.search("".join(side.text)):
                continue
            for index, line in rows.lines(old):
                if match := pattern.search(side.text[line]):
                    found[index] = Selection(at := Position(number, index), at, match.span(), old)
        return [found[index] for index in sorted(found)]
