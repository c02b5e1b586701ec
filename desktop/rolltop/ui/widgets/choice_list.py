"""A list widget to pick from, with fuzzy matching. The palette, pickers, completion and panels all use it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from rolltop.ui.widgets.controls import ENTER, draw_background, draw_icon, draw_text, tip
from rolltop.ui.widgets.theme import Theme

Index = QModelIndex | QPersistentModelIndex
ARROW_STEPS: dict[int, int] = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


@dataclass(frozen=True)
class ListChoice:
    """An item of the list. `detail` is dimmed, and `hint` stands at the right."""

    title: str
    value: Any = None
    detail: str = ""
    hint: str = ""
    icon: str = ""
    current: bool = False


def best_matches(query: str, names: Iterable[str], limit: int) -> list[int]:
    """Returns the indexes of the names that hold the query's letters in order, with exact substrings first."""
    query = query.casefold().strip()
    ranks = ((_rank(query, name.casefold()), place) for place, name in enumerate(names))
    return [place for _, place in nsmallest(limit, (pair for pair in ranks if pair[0] is not None))]


def _rank(query: str, name: str) -> int | None:
    if query in name:
        last = name.rpartition("/")[2]
        return 0 if not query or last == query else 1 if last.startswith(query) else 2 if query in last else 3
    letters = iter(name)
    return 4 if all(letter in letters for letter in query) else None


class ChoiceList(QListWidget):
    """A list of choices. With `stacked`, each one's detail is on a second line."""

    chosen = Signal(object)

    def __init__(self, theme: Theme, name: str, stacked: bool = False) -> None:
        super().__init__()
        self.theme, self.stacked = theme, stacked
        self.choices: Sequence[ListChoice] = ()
        self.highlighted: re.Pattern[str] | None = None
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_ChoiceDelegate(self))
        self.clicked.connect(self.choose)

    @property
    def row_height(self) -> int:
        return (self.fontMetrics().height() + 2) * (2 if self.stacked else 1) + 12

    @property
    def selected(self) -> ListChoice | None:
        return self.choices[self.currentRow()] if 0 <= self.currentRow() < len(self.choices) else None

    def set_choices(self, choices: Sequence[ListChoice], select: int = 0) -> None:
        self.clear()
        self.choices = choices
        for choice in choices:
            item = QListWidgetItem(f"{choice.title} {choice.detail}".strip(), self)
            item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, choice.hint)
            item.setToolTip(tip(f"{choice.title}\n{choice.detail}".strip()))
        self.setCurrentRow(select)

    def fit(self, most_rows: int) -> None:
        self.setFixedHeight(self.row_height * min(len(self.choices), most_rows))

    def choose(self) -> None:
        if choice := self.selected:
            self.chosen.emit(choice.value)

    def handle_key(self, event: QKeyEvent) -> bool:
        """Handles Up, Down and Enter, and returns False for other keys. A filter field can forward its keys here."""
        if event.key() in ARROW_STEPS and self.choices:
            self.setCurrentRow((self.currentRow() + ARROW_STEPS[event.key()]) % len(self.choices))
        elif event.key() in ENTER:
            self.choose()
        else:
            return False
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.handle_key(event):
            super().keyPressEvent(event)


class _ChoiceDelegate(QStyledItemDelegate):
    def __init__(self, view: ChoiceList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self._view.row_height)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        choice, colours = self._view.choices[index.row()], self._view.theme.palette
        painter.save()
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
            selected = option.state & QStyle.StateFlag.State_Selected
            draw_background(painter, option.rect.adjusted(0, 1, 0, -1), colours.selected if selected else colours.hover)
        box = option.rect.adjusted(10, 6, -10, -6)
        top = QRect(box.x(), box.y(), box.width(), box.height() // (2 if self._view.stacked else 1))
        if choice.icon:
            draw_icon(painter, QRect(top.x(), top.y(), 14, top.height()), choice.icon, colours.dim, 14)
            top.setLeft(top.left() + 23)
        self._paint_words(painter, top, choice)
        painter.restore()

    def _paint_words(self, painter: QPainter, top: QRect, choice: ListChoice) -> None:
        colours, font = self._view.theme.palette, self._view.font()
        small = self._view.font()
        small.setPixelSize(self._view.theme.text_size - 2)
        below = top.translated(0, top.height())
        painter.setFont(small)
        if choice.current:
            draw_icon(painter, QRect(top.right() - 14, top.y(), 14, top.height()), "check", colours.accent, 14)
            top.setRight(top.right() - 22)
        if choice.hint:
            top.setRight(top.right() - draw_text(painter, top, choice.hint, colours.dim, right=True) - 10)
        painter.setFont(font)
        top.setLeft(top.left() + self._draw_marked(painter, top, choice.title, colours.text) + 10)
        painter.setFont(small)
        self._draw_marked(painter, below if self._view.stacked else top, choice.detail, colours.dim)

    def _draw_marked(self, painter: QPainter, box: QRect, text: str, colour: str) -> int:
        """Draws a line with what the list highlights in it, and returns its width."""
        width, colours, metrics = draw_text(painter, box, text, colour), self._view.theme.palette, painter.fontMetrics()
        for match in self._view.highlighted.finditer(text) if self._view.highlighted else ():
            left, right = (min(width, metrics.horizontalAdvance(text[:end])) for end in match.span())
            if left < right:
                painter.setClipRect(box.x() + left - 1, box.y(), right - left + 2, box.height())
                painter.fillRect(box, QColor(colours.selection))
                draw_text(painter, box, text, colours.text)
                painter.setClipping(False)
        return width
