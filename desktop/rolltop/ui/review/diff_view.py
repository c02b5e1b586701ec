"""The review's diffs: paints the rows in view, and turns the mouse and the arrow keys into a selection or an action."""

from itertools import islice

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent

from rolltop.render.diffs import WORD
from rolltop.ui.review.buttons import buttons_of
from rolltop.ui.review.painting import RowPainter
from rolltop.ui.review.scroll import START, Placed, ReviewScroll
from rolltop.ui.review.selection import Selection
from rolltop.ui.review.sheet import Mark, Pane, Position
from rolltop.ui.review.shown_file import ShownFile
from rolltop.ui.widgets.theme import Theme

Key = Qt.Key
_STEPS: dict[int, int] = {Key.Key_Up: -1, Key.Key_Down: 1}
_PAGES: dict[int, int] = {Key.Key_PageUp: -1, Key.Key_PageDown: 1, Key.Key_Space: 1}


class DiffsView(ReviewScroll):
    asked = Signal(str)  # an action on the cursor's row

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme)
        self.selection = Selection(START, START)
        self.marks: tuple[Mark, ...] = ()  # of the top row, the anchor and the cursor, while the rows change
        self._pointer: QPoint | None = None
        self._dragging = ""  # "text", or "lines" in the gutter
        self._drift = QTimer(self, interval=16)
        self._drift.timeout.connect(self._drag)
        self.setAccessibleName("Changes")
        self.viewport().setMouseTracking(True)

    @property
    def current(self) -> Position:
        """The cursor, or the top row if that has been scrolled out of view."""
        placed, cursor = self.placed, self.selection.cursor
        if not placed or placed[0].at <= cursor <= placed[-1].at:
            return cursor
        return next((one.at for one in placed if one.y >= self.sheet.header_height * (one.at.row > 0)), placed[0].at)

    def note_place(self) -> None:
        """Call it before rows change, and `show_files` afterwards."""
        if self.sheet.files and not self.marks:
            self.marks = tuple(map(self.sheet.mark, (self.place[0], self.selection.anchor, self.selection.cursor)))

    def show_files(self, files: list[ShownFile]) -> None:
        self.sheet.files, pixels = files, self.place[1]
        top = self.selection.anchor = self.selection.cursor = START
        if not files:
            self.sheet.forget_layouts()
            self.sheet.decorations.clear()
        elif self.marks:
            top, self.selection.anchor, self.selection.cursor = map(self.sheet.find, self.marks)
            pixels *= self.sheet[top].kind == self.marks[0].row.kind
            self.marks = ()
        self.rows_changed((top, pixels))

    def move_cursor(self, at: Position, extend: bool = False) -> None:
        selection, file, row = self.selection, self.sheet.files[at.file], self.sheet[at]
        self.selection = Selection(selection.anchor if extend else at, at, None, selection.old)
        old = row.new < 0
        line = f"{'Removed' if old else 'Added' if row.change else 'Unchanged'} line {row.line(old) + 1}"
        words = f"{line}: {file.text(old, row.line(old))[:400]}" if row.is_code else self.selection.text(self.sheet)
        self.setAccessibleDescription(words if not extend or row.is_code else "")
        self.viewport().update()
        self.moved.emit()

    def jump_to(self, at: Position) -> None:
        """Moves the cursor to a file or a hunk, and brings that to the top."""
        self.move_cursor(at)
        self.scroll_to(at, -self.sheet.header_height * (at.row > 0))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), self.sheet.style.colour("background"))
            pinned, pointer = self.pinned, None if self._dragging else self._pointer
            covered = pinned and pointer is not None and pointer.y() < pinned.y + pinned.height
            rows = RowPainter(painter, self.sheet, self.selection, None if covered else pointer, self.hasFocus())
            for one in self.placed:
                rows.paint(*one)
            if pinned:
                RowPainter(painter, self.sheet, self.selection, pointer, self.hasFocus()).paint(*pinned)
        self.want_decorations()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, extend = event.key(), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if not self.sheet.files:
            event.ignore()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            file = self.current.file
            self.move_cursor(Position(file, 0))
            self.move_cursor(Position(file, len(self.sheet.rows(file)) - 1), extend=True)
        elif key in _STEPS:
            rows = islice(self.sheet.walk(self.current, _STEPS[key]), self.current == self.selection.cursor, None)
            self.move_cursor(next((at for at in rows if self.sheet[at].kind != "end"), self.current), extend)
            self.reveal(self.selection.cursor)
        elif key in _PAGES:
            self.scroll_by(_PAGES[key] * (self.viewport().height() - 2 * self.sheet.header_height))
            self.move_cursor(self.current, extend)
        elif key in (Key.Key_Home, Key.Key_End):
            self.move_cursor(START if key == Key.Key_Home else self.sheet.last, extend)
            self.reveal(self.selection.cursor)
        elif key in (Key.Key_Left, Key.Key_Right):
            self.selection.old = key == Key.Key_Left
            self.viewport().update()
        elif key == Key.Key_Escape and not self.selection.is_empty:
            self.move_cursor(self.selection.cursor)
        else:
            event.ignore()

    def copy(self) -> None:
        QGuiApplication.clipboard().setText(self.selection.text(self.sheet))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, extend = event.position().toPoint(), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if not (hit := self.placed_at(point.y())):
            return
        if event.button() != Qt.MouseButton.LeftButton:
            if not self.selection.span(hit.at):
                self.move_cursor(hit.at)
        elif not hit.row.is_code:
            self.move_cursor(hit.at)
            if action := self._action_at(hit, point):
                self.asked.emit(action)
        else:
            pane, self._pointer = self._pane_at(hit, point), point
            self._dragging = "lines" if point.x() < pane.text - 2 else "text"
            if not extend:
                self.move_cursor(hit.at)
                self.selection.old = pane.old
                column = self._column_at(hit, point)
                self.selection.columns = (column, column)
            self._drag()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Selects a word, or expands further. On a button, a double click is one click."""
        point = event.position().toPoint()
        hit = self.placed_at(point.y())
        if hit and self._action_at(hit, point) == "more":
            self.mousePressEvent(event)
        elif hit and hit.row.is_code and point.x() >= (pane := self._pane_at(hit, point)).text:
            self.move_cursor(hit.at)
            self.selection.old = pane.old
            text = self.sheet.files[hit.at.file].text(pane.old, hit.row.line(pane.old))
            column = self._column_at(hit, point)
            self.selection.columns = next((word.span() for word in WORD.finditer(text) if word.end() > column), None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = point = event.position().toPoint()
        if self._dragging:
            self._drag()
            return
        hit, shape = self.placed_at(point.y()), Qt.CursorShape.ArrowCursor
        if hit and hit.row.is_code and point.x() >= self._pane_at(hit, point).text - 2:
            shape = Qt.CursorShape.IBeamCursor
        elif hit and (hit.row.is_code or self._action_at(hit, point)):
            shape = Qt.CursorShape.PointingHandCursor
        self.viewport().setCursor(shape)
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged, self._dragging = self._dragging, ""
        self._drift.stop()
        if dragged == "lines":
            self.asked.emit("comment")

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave and not self._dragging:
            self._pointer = None
            self.viewport().update()
        return super().viewportEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.viewport().update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.viewport().update()

    def _drag(self) -> None:
        """Extends the selection to the pointer, and scrolls for as long as that is outside the view."""
        if self._pointer is None or not self.placed:
            return
        y = max(0, min(self._pointer.y(), self.viewport().height() - 1))
        if beyond := self._pointer.y() - y:
            self.scroll_by(max(-80, min(80, beyond)))
            self._drift.start()
        else:
            self._drift.stop()
        hit, selection = next((one for one in self.placed if y < one.y + one.height), self.placed[-1]), self.selection
        selection.cursor, column = hit.at, self._column_at(hit, QPoint(self._pointer.x(), y))
        selection.columns = None if self._dragging == "lines" else ((selection.columns or (0, 0))[0], column)
        self.viewport().update()

    def _pane_at(self, hit: Placed, point: QPoint) -> Pane:
        panes = self.sheet.panes(self.sheet.files[hit.at.file], hit.row)
        return panes[0] if point.x() < panes[0].right else panes[-1]

    def _column_at(self, hit: Placed, point: QPoint) -> int:
        file = self.sheet.files[hit.at.file]
        pane = self.sheet.panes(file, hit.row)[0 if self.selection.old else -1]
        line = self.sheet.line(file, hit.row, pane) if hit.row.is_code else None
        return line.column_at(point.x() - pane.text, point.y() - hit.y) if line else 0

    def _action_at(self, hit: Placed, point: QPoint) -> str:
        buttons = buttons_of(self.sheet, self.sheet.files[hit.at.file], hit.row, hit.y, hit.height)
        if buttons and point.x() >= buttons[-1].box.left() - 8:
            return next((button.action for button in buttons if button.box.contains(point)), "")
        return "fold" if hit.row.kind == "header" else "more" if hit.row.hidden else ""
