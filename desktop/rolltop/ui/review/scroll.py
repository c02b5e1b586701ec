"""The scroll area of the review. It knows its place by the top row, so it lays out only the rows in view."""

from bisect import bisect_right
from itertools import accumulate, islice
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from rolltop.ui.review.code_line import CodeStyle
from rolltop.ui.review.decorations import Decorations
from rolltop.ui.review.rows import Row
from rolltop.ui.review.sheet import Position, Sheet
from rolltop.ui.widgets.theme import Theme

FINE = 16  # steps of the scroll bar to a row
AHEAD = 40  # rows on each side of the view that are coloured in advance
START = Position(0, 0)
Place = tuple[Position, int]  # the top row, and how many of its pixels are above the view


class Placed(NamedTuple):
    at: Position
    row: Row
    y: int
    height: int


class ReviewScroll(QAbstractScrollArea):
    moved = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.sheet = Sheet(CodeStyle(theme), Decorations(self))
        self.place: Place = START, 0
        self._theme = theme
        self._starts = [0]
        self._end: Place | None = None
        self._placed: list[Placed] | None = None
        self._painted = START, START  # the first and last rows of the last frame
        self._moving_bar = False
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.sheet.decorations.ready.connect(self.viewport().update)
        theme.changed.connect(self._restyle)

    @property
    def placed(self) -> list[Placed]:
        """The rows in view."""
        if self._placed is None:
            self._placed, y, bottom = [], -self.place[1], self.viewport().height()
            for at in self.sheet.walk(self.place[0]):
                if y >= bottom:
                    break
                row = self.sheet[at]
                self._placed.append(Placed(at, row, y, height := self.sheet.height(self.sheet.files[at.file], row)))
                y += height
        return self._placed

    @property
    def pinned(self) -> Placed | None:
        """The header of the top file, which stays in view until the next one pushes it out."""
        if not self.placed or self.place == (Position(self.place[0].file, 0), 0):
            return None
        height, at = self.sheet.header_height, Position(self.place[0].file, 0)
        following = next((one.y for one in self.placed if one.at.file > at.file), height)
        return Placed(at, self.sheet[at], min(0, following - height), height)

    def placed_at(self, y: int) -> Placed | None:
        rows = [*filter(None, [self.pinned]), *self.placed]
        return next((one for one in rows if one.y <= y < one.y + one.height), None)

    def rows_changed(self, place: Place | None = None) -> None:
        """Call it when rows or their heights have changed."""
        self._starts = list(accumulate((file.weight * FINE for file in self.sheet.files), initial=0))
        self._end = None
        self.scroll_to(*(place or self.place))

    def scroll_to(self, at: Position, pixels: int = 0) -> None:
        """Scrolls to so many pixels below the top of a row."""
        self.place, self._placed = (START, 0), None
        if self.sheet.files:
            self._end = self._end or self._shifted(self.sheet.last, self._room_at_end())
            self.place = min(self._shifted(at, pixels), self._end)
        self._moving_bar, bar = True, self.verticalScrollBar()
        bar.setRange(0, self._value(self._end) if self._end and self.sheet.files else 0)
        bar.setPageStep(FINE * self.viewport().height() // self.sheet.style.leading)
        bar.setEnabled(bar.maximum() > 0)  # which hides its handle, and keeps its room
        bar.setSingleStep(FINE)
        bar.setValue(self._value(self.place) if self.sheet.files else 0)
        self._moving_bar = False
        self.viewport().update()
        self.moved.emit()

    def scroll_by(self, pixels: int) -> None:
        self.scroll_to(self.place[0], self.place[1] + pixels)

    def reveal(self, at: Position, below: int = 0) -> None:
        """Scrolls as little as brings a row into view, clear of the pinned header, with room `below` it."""
        highest = self._shifted(at, -self.sheet.header_height * (at.row > 0))
        lowest = self._shifted(at, self._height(at) + below - self.viewport().height())
        self.scroll_to(*min(highest, max(lowest, self.place)))

    def want_decorations(self) -> None:
        if not self.placed:
            return
        last, self._painted = self._painted, (self.placed[0].at, self.placed[-1].at)
        self.sheet.decorations.begin_frame(flying=last[1] < self._painted[0] or last[0] > self._painted[1])
        for one in self.placed:
            self._want(one.at, one.row, True)
        for edge, step in ((self.placed[-1].at, 1), (self.place[0], -1)):
            for at in islice(self.sheet.walk(edge, step), 4, AHEAD, 4):
                self._want(at, self.sheet[at], False)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if self._moving_bar or not self.sheet.files:
            return
        bar = self.verticalScrollBar()
        file = min(bisect_right(self._starts, bar.value()), len(self.sheet.files)) - 1
        rows = len(self.sheet.rows(file))
        row = rows * (bar.value() - self._starts[file]) / (self._starts[file + 1] - self._starts[file])
        at = Position(file, min(int(row), rows - 1))
        at_end = self._end and bar.value() == bar.maximum()
        self.place = self._end if self._end and at_end else (at, int(row % 1 * self._height(at)))
        self._placed = None
        self.viewport().update()
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.scroll_by(-(event.pixelDelta().y() or event.angleDelta().y() * self.sheet.style.leading // 40))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.sheet.width = self.viewport().width()
        self.rows_changed()

    def _want(self, at: Position, row: Row, in_view: bool) -> None:
        file = self.sheet.files[at.file]
        if row.is_code and file.comparison:
            if row.new >= 0:
                self.sheet.decorations.want(file.comparison, False, row.new, in_view)
            if row.old >= 0 and (row.new < 0 or self.sheet.split):
                self.sheet.decorations.want(file.comparison, True, row.old, in_view)

    def _restyle(self) -> None:
        self.sheet.style = CodeStyle(self._theme)
        self.sheet.forget_layouts()
        self.rows_changed()

    def _room_at_end(self) -> int:
        return self._height(self.sheet.last) - self.viewport().height()

    def _height(self, at: Position) -> int:
        return self.sheet.height(self.sheet.files[at.file], self.sheet[at])

    def _shifted(self, at: Position, pixels: int) -> Place:
        if pixels < 0:
            for above in islice(self.sheet.walk(at, -1), 1, None):
                if (pixels := pixels + self._height(above)) >= 0:
                    return above, pixels
            return START, 0
        for below in self.sheet.walk(at):
            if pixels < (height := self._height(below)):
                return below, pixels
            pixels -= height
        return self.sheet.last, 0

    def _value(self, place: Place) -> int:
        (file, row), pixels = place
        share = (row + pixels / self._height(place[0])) / len(self.sheet.rows(file))
        return self._starts[file] + round(share * (self._starts[file + 1] - self._starts[file]))
