"""Adds the mouse and the keyboard to the virtual list: selecting text, following links, and a current row."""

from itertools import groupby

from PySide6.QtCore import QEvent, QMargins, QPoint, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import (
    QDesktopServices,
    QFocusEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QTextCursor,
)
from PySide6.QtWidgets import QApplication, QWidget

from rolltop.render.text import escape, is_web, path_and_line
from rolltop.ui.transcript.rows.row import CopyText, DiffRow, OpenFile, RowAction, Toggle
from rolltop.ui.transcript.virtual_list.layout import FRAME_MS, VirtualList
from rolltop.ui.transcript.virtual_list.row_widget import RowHighlights
from rolltop.ui.transcript.virtual_list.selection import END, TextPosition, TextSelection
from rolltop.ui.transcript.virtual_list.source import RowIndex
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.transcript.virtual_list.text_widget import TextWidget
from rolltop.ui.widgets.slices import SlicedWork, Steps

Key = Qt.Key
GUTTER = 16
MOST_ROWS_AROUND = 500  # each is read to be selected


class RowView(VirtualList):
    """An interactive list of rows. `current` is the row that the keyboard is on, and `pointed` the hovered one."""

    open_path = Signal(str, int)
    active_row_changed = Signal()

    def __init__(self, style: RowStyle, margins: QMargins, most_ems: float | None, parent: QWidget) -> None:
        super().__init__(style, margins, most_ems, parent)
        self.selection: TextSelection | None = None
        self.current: RowIndex | None = None
        self.query = ""
        self.match: tuple[RowIndex, int] | None = None
        self._mouse: QPoint | None = None
        self._pressed: QPoint | None = None
        self._copying = SlicedWork(self)
        self._dragging = QTimer(self, interval=FRAME_MS)
        self._dragging.timeout.connect(self._drag_past_edge)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.arranged.connect(self._mark)
        self.action_triggered.connect(self.act)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow_focus, Qt.ConnectionType.QueuedConnection)

    @property
    def pointed(self) -> RowIndex | None:
        return None if self._mouse is None else self.place_at(self._mouse.y())

    @property
    def focused(self) -> RowIndex | None:
        """The current row while this list has the keyboard focus, and otherwise None."""
        focus = self.window().focusWidget()
        return self.current if focus is self or (focus and self.isAncestorOf(focus)) else None

    def forget_places(self) -> None:
        self.selection = self.current = self.match = None

    def act(self, action: RowAction) -> None:
        match action:
            case CopyText(text):
                self._copying.cancel()
                QGuiApplication.clipboard().setText(text)
            case OpenFile(path, line):
                self.open_path.emit(path, line)
            case Toggle():
                self._toggle(action)

    def copy(self) -> None:
        """Copies the selection, or else the current row."""
        selection = self.selection if self.has_selection() else self._whole(self.current, self.current)
        if selection:
            self._copying.start(self._copy(selection))

    def _copy(self, selection: TextSelection) -> Steps:
        pieces: list[str] = []
        for piece in selection.pieces(self):
            pieces.append(piece if any(pieces) else piece.lstrip("\n"))
            yield False
        text = "".join(pieces)
        yield False
        self.act(CopyText(text))

    def has_selection(self) -> bool:
        return self.selection is not None and self.selection.held != self.selection.moved

    def select_more(self) -> None:
        """Selects the current message or, if that is selected already, those around it too."""
        before = self.selection
        held = before.held.place if before and before.held.place.section == before.moved.place.section else None
        if place := self.current or held or max(self.placed, default=None):
            first, last = RowIndex(place.section, 0), RowIndex(place.section, len(self.source.rows(place.section)) - 1)
            if before and before.within(first) == before.within(last) == (0, END):
                first, last = self._furthest(first, -1), self._furthest(last, 1)
            self.selection = self._whole(first, last)
            self._mark()

    def reveal(self, place: RowIndex, depth: int = 0) -> None:
        """Scrolls, if need be, until the point `depth` pixels down a row is in view."""
        self.arrange()
        widget = self.placed.get(place)
        if not (widget and 0 <= widget.y() + depth <= self.height() - 2 * self.row_style.leading):
            self.put(place, self.height() // 4 - depth)

    def move_current(self, step: int) -> None:
        self.arrange()  # until the next frame, a place in sight may be one whose row has gone
        if self.current not in self.placed or self.current is None:
            target = (min if step > 0 else max)(self.placed, default=None)
        else:
            target = self.source.step(self.current, step) or self.current
        if target is None:
            return
        widget, margin = self.widget(target), self.row_style.leading
        lowest = max(margin, self.height() - margin - widget.wanted_height)
        if not widget.isVisible() or not margin <= widget.y() <= lowest:
            self.anchor = (target, lowest if step > 0 else margin)
        self.current = target
        self.arrange()
        widget.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.select_more()
        elif key in (Key.Key_Up, Key.Key_Down):
            self.move_current(1 if key == Key.Key_Down else -1)
        elif key in (Key.Key_PageUp, Key.Key_PageDown):
            self.turn_page(1 if key == Key.Key_PageDown else -1)
        elif key == Key.Key_Home:
            self.put(RowIndex(0, 0), self.height())
        elif key == Key.Key_End:
            self.follow()
        elif key in (Key.Key_Return, Key.Key_Enter, Key.Key_Space) and self.current in self.placed:
            self._activate()
        else:
            event.ignore()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self.current = max(self.placed, default=None)
        self._mark()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if event.button() != Qt.MouseButton.LeftButton or (position := self._position(point)) is None:
            return
        extend = self.selection and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self.selection = TextSelection(self.selection.held if self.selection and extend else position, position)
        self._pressed, self._mouse, self.current = point, point, None
        self._mark()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        position = self._position(event.position().toPoint())
        if position and isinstance(widget := self.placed[position.place], TextWidget):
            start, stop = widget.around(position.character, QTextCursor.SelectionType.WordUnderCursor)
            self.selection = TextSelection(TextPosition(position.place, start), TextPosition(position.place, stop))
            self._mark()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._mouse = event.position().toPoint()
        if self._pressed is None:
            self._point(self._mouse)
        elif not 0 <= self._mouse.y() < self.height() and not self._dragging.isActive():
            self._dragging.start()
        self._extend()
        self.active_row_changed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        self._dragging.stop()
        released = event.position().toPoint()
        if pressed is not None and (released - pressed).manhattanLength() < QApplication.startDragDistance():
            self._click(pressed)

    def leaveEvent(self, event: QEvent) -> None:
        if self._pressed is None:
            self._mouse = None
            self.active_row_changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_unseen(painter)
            if (place := self.focused) and (widget := self.placed.get(place)):
                left = max(0, self.canvas.x() - 10)
                painter.fillRect(left, widget.y(), 2, widget.height(), self.row_style.colour("accent"))

    def _paint_unseen(self, painter: QPainter) -> None:
        """Draws a dotted rule beside the rows that the model no longer sees."""
        painter.setPen(QPen(self.row_style.colour("outline"), 2, Qt.PenStyle.DotLine, Qt.PenCapStyle.FlatCap))
        x, widgets = self.canvas.x() - GUTTER + 1, (widget for _, widget in sorted(self.placed.items()))
        for unseen, (first, *more) in groupby(widgets, lambda widget: bool(widget.marks.unseen)):
            if unseen:
                painter.drawLine(x, [first, *more][-1].geometry().bottom(), x, first.y())

    def _follow_focus(self) -> None:
        """Repaints when the application's focus moves. If a row lost it, this widget gets no event of its own."""
        if self.current:
            self._mark()

    def _whole(self, first: RowIndex | None, last: RowIndex | None) -> TextSelection | None:
        return TextSelection(TextPosition(first, 0), TextPosition(last, END)) if first and last else None

    def _furthest(self, place: RowIndex, step: int) -> RowIndex:
        for _ in range(MOST_ROWS_AROUND):
            if (further := self.source.step(place, step)) is None:
                break
            place = further
        return place

    def _toggle(self, toggle: Toggle) -> None:
        """Expands or collapses a part. The clicked row stays where it is, unless what collapses lies above it."""
        self.arrange()
        for place, widget in self.placed.items():
            if widget.action() == toggle:
                self.anchor = (place, widget.y()) if widget.row.top else self._above(place, toggle)
        self.source.toggle(toggle)
        self.request()

    def _above(self, footer: RowIndex, toggle: Toggle) -> tuple[RowIndex, int]:
        place = footer
        while place.row and not self.source.row(place).top:
            place = RowIndex(place.section, place.row - 1)
        first = min(self.placed)
        if toggle.open or place in self.placed:
            return first, self.placed[first].y()
        return place, self.height() // 4

    def _activate(self) -> None:
        widget = self.placed[self.current] if self.current else None
        if widget and (action := widget.action()):
            self.action_triggered.emit(action)
        elif isinstance(widget, TextWidget):
            self._follow_link(widget.first_link())

    def _text_at(self, point: QPoint) -> tuple[TextWidget, QPoint] | None:
        widget = self.placed[place] if (place := self.place_at(point.y())) else None
        if isinstance(widget, TextWidget) and self.box(widget).contains(point):
            return widget, point - self.box(widget).topLeft()
        return None

    def _position(self, point: QPoint) -> TextPosition | None:
        if (place := self.place_at(point.y())) is None:
            return None
        widget = self.placed[place]
        if point.y() < widget.y():
            return TextPosition(place, 0)
        if isinstance(widget, TextWidget) and point.y() <= widget.geometry().bottom():
            return TextPosition(place, widget.position_at(point - self.box(widget).topLeft()))
        return TextPosition(place, END)

    def _point(self, point: QPoint) -> None:
        shape, link = Qt.CursorShape.ArrowCursor, ""
        if found := self._text_at(point):
            link = found[0].link_at(found[1])
            hand = link or found[0].in_gutter(found[1])
            shape = Qt.CursorShape.PointingHandCursor if hand else Qt.CursorShape.IBeamCursor
        self.setCursor(shape)
        place = path_and_line(link)
        about = f"Open {place[0]}" + f":{place[1]}" * bool(place[1]) if place else link
        self.setToolTip(link and f"<nobr>{escape(about)}</nobr>")

    def _click(self, point: QPoint) -> None:
        if self.has_selection() or (found := self._text_at(point)) is None:
            return
        widget, inside = found
        self._follow_link(widget.link_at(inside))
        line = widget.line_at(inside) if widget.in_gutter(inside) else None
        if line and line.sign != "@" and isinstance(widget.row, DiffRow) and widget.row.path:
            self.open_path.emit(widget.row.path, line.new or line.old)

    def _follow_link(self, link: str) -> None:
        if is_web(link):
            QDesktopServices.openUrl(QUrl(link))
        elif place := path_and_line(link):
            self.open_path.emit(*place)

    def _extend(self) -> None:
        if self._pressed is not None and self.selection and self._mouse is not None:
            self.selection = TextSelection(self.selection.held, self._position(self._mouse) or self.selection.moved)
            self._mark()

    def _drag_past_edge(self) -> None:
        if self._mouse is not None:
            y = self._mouse.y()
            self.scroll_by(min(y, 0) + max(0, y - self.height()))
            self._extend()

    def _mark(self) -> None:
        for place, widget in self.placed.items():
            current = self.match[1] if self.match and self.match[0] == place else -1
            selected = self.selection.within(place) if self.selection else None
            widget.mark(RowHighlights(selected, self.query, current, self.source.unseen(place)))
        self.update(max(0, self.canvas.x() - GUTTER), 0, GUTTER - 8, self.height())
        self.active_row_changed.emit()
