"""The bar above a file's text, in which the user finds words or goes to a line."""

import asyncio
from functools import partial

from PySide6.QtCore import QEvent, QObject, QRegularExpression, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QRegularExpressionValidator
from PySide6.QtWidgets import QWidget

from rolltop.render.paths import parse_place
from rolltop.ui.viewer.code_view import CodeView
from rolltop.ui.widgets.controls import ENTER, IconButton, field, label, show_if_text
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme

WINDOW_KEYS = ("Ctrl+E", "Ctrl+K")


class SearchBar(QWidget):
    def __init__(self, theme: Theme, view: CodeView) -> None:
        super().__init__()
        self._view, self._counting = view, LatestTask()
        self._before, self._number = [0], 0
        self.words, self.line = field("Find in this file"), field("Go to line", "Line")
        self.count = label(look="small")
        self.line.setValidator(QRegularExpressionValidator(QRegularExpression(r"\d{0,9}([:-]\d{0,9})?"), self))
        self.line.setFixedWidth(76)
        above = IconButton(theme, "chevron-up", "Match above (Shift+Enter)", clicked=partial(self.step, -1))
        below = IconButton(theme, "chevron-down", "Match below (Enter)", clicked=partial(self.step, 1))
        parts = self.words, self.count, row(above, below, gap=0), self.line
        self.setLayout(row(*parts, margins=(14, 0, 12, 8), grow=self.words))
        self.count.hide()
        self.words.installEventFilter(self)
        self.line.installEventFilter(self)
        self.words.textChanged.connect(lambda: self.search(scroll=True))
        self.line.textEdited.connect(self._go_to_line)

    def search(self, scroll: bool) -> None:
        """Counts the matches anew. With `scroll`, it goes to the first from the top of the view on."""
        self._view.query, self._view.match, self._before = self.words.text(), None, [0]
        self._view.request()
        if self._view.query:
            self._counting.start(self._count(scroll))
        else:
            self._counting.cancel()
            self.count.hide()

    def step(self, step: int) -> None:
        if not self._before[-1]:
            self.begin_find()
        elif self._view.match:
            self._show(self._number + step)
        else:
            self._show(self._view.first_match_in_sight(self._before) - (step < 0))

    def begin_find(self) -> None:
        self.words.selectAll()
        self.words.setFocus()

    def begin_go_to(self) -> None:
        self.line.selectAll()
        self.line.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Leaves to the window those of its keys that a field on X11 would take for editing."""
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        return QKeySequence(event.keyCombination()).toString() in WINDOW_KEYS

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER and self.words.hasFocus():
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.key() in (*ENTER, Qt.Key.Key_Escape):
            (self.words if self.words.hasFocus() else self.line).clear()
            self._view.setFocus()
        else:
            event.ignore()

    async def _count(self, scroll: bool) -> None:
        self._before = await asyncio.to_thread(self._view.document.matches_before, self._view.query)
        show_if_text(self.count, f"{self._before[-1]:,} found" if self._before[-1] else "No matches")
        if scroll and self._before[-1]:
            self.step(1)

    def _show(self, number: int) -> None:
        self._number = number % self._before[-1]
        self._view.show_match(self._before, self._number)
        show_if_text(self.count, f"{self._number + 1:,} of {self._before[-1]:,}")

    def _go_to_line(self, typed: str) -> None:
        if (place := parse_place(f"_:{typed.rstrip('-')}")).line:
            self._view.go_to(place.line, place.last)
