"""Draws a one-line row: a tool call, a turn's summary, or the header of code or of a diff."""

from PySide6.QtCore import QEvent, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QEnterEvent, QFont, QFontMetrics, QIcon, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolButton, QWidget

from rolltop.render.text import escape
from rolltop.ui.transcript.rows.row import CopyText, LineRow, OpenFile, RowAction, RunCommand, UndoFold
from rolltop.ui.transcript.virtual_list.row_widget import RowWidget
from rolltop.ui.transcript.virtual_list.style import PADDING, RowStyle
from rolltop.ui.widgets import icons
from rolltop.ui.widgets.controls import restyle
from rolltop.ui.widgets.formatting import join_facts, timestamp

ICON, SPACE, BUTTON = 16, 8, 24
TONES = {"calm": "dim", "busy": "accent", "failed": "error"}
BUTTONS: dict[type, tuple[str, str]] = {
    CopyText: ("copy", "Copy"),
    OpenFile: ("file", "Open the file"),
    UndoFold: ("undo", "Undo the fold"),
}
TICK_MS = 1200


class LineWidget(RowWidget):
    row: LineRow

    def __init__(self, style: RowStyle, parent: QWidget) -> None:
        super().__init__(style, parent)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self._button: QToolButton | None = None

    def fill(self) -> None:
        row = self.row
        super().fill()
        self.setCursor(Qt.CursorShape.PointingHandCursor if row.click else Qt.CursorShape.ArrowCursor)
        self._update_button()
        self._show_button(self.underMouse())

    def enterEvent(self, event: QEnterEvent) -> None:
        self._show_button(True)

    def leaveEvent(self, event: QEvent) -> None:
        self._show_button(False)

    def _show_button(self, hovered: bool) -> None:
        if self._button:
            self._button.setVisible(self.row.button is not None and (hovered or not self.row.on_hover))

    def state(self) -> str:
        click = self.row.click
        return "" if click is None else "Collapsed; Enter expands" if click.open else "Expanded; Enter collapses"

    def height_at(self, width: int) -> int:
        height = self.row_style.size + (12 if self.row.look == "plain" else 18)
        if self._button:
            self._button.move(width - self._button.width() - 5 * (self.row.look != "plain"), (height - BUTTON) // 2)
        cut = self.row_style.mono_metrics.horizontalAdvance(self.row.plain()) > width - 80
        self.setToolTip(f"<p>{escape(self.row.plain())}</p>" if cut else "")
        return height

    def action(self) -> RowAction | None:
        return self.row.click or self.row.button

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.setAccepted(event.button() == Qt.MouseButton.LeftButton and self.row.click is not None)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if event.isAccepted() and self.rect().contains(event.position().toPoint()):
            self.action_triggered.emit(self.row.click)

    def paintEvent(self, event: QPaintEvent | QEvent) -> None:
        row, style = self.row, self.row_style
        inset = 0 if row.look == "plain" else PADDING
        right_inset = self._button.width() + SPACE if row.button and self._button else inset
        room = self.rect().adjusted(inset, 0, -right_inset, 0)
        with QPainter(self) as painter:
            self.paint_frame(painter)
            if row.look == "box" and row.counts and not row.bottom:
                painter.fillRect(1, self.height() - 1, self.width() - 2, 1, style.colour("border"))
            self._paint_detail(painter, room)
            if row.icon:
                self._paint_icon(painter, room, row.icon, "accent" if row.look == "fold" else TONES[row.tone])
            self._paint_words(painter, room)

    def _paint_detail(self, painter: QPainter, room: QRect) -> None:
        row, style = self.row, self.row_style
        shortened = "shortened" if self.marks.unseen == "shortened" and row.ts else ""
        detail = join_facts(timestamp(row.ts) if row.ts and self.underMouse() else "", shortened, row.detail)
        detail = style.small_metrics.elidedText(detail, Qt.TextElideMode.ElideRight, room.width() // 2)
        painter.setFont(style.small)
        painter.setPen(style.colour(TONES[row.tone]))
        painter.drawText(room, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, detail)
        room.adjust(0, 0, -style.small_metrics.horizontalAdvance(detail) - SPACE, 0)

    def _paint_words(self, painter: QPainter, room: QRect) -> None:
        row, style = self.row, self.row_style
        lit = "text" if row.click and self.underMouse() else "dim"
        banners = zip("+−", row.counts or (), ("added", "error"), strict=False)
        counts = [(f"{sign}{count:,}", foreground) for sign, count, foreground in banners if count]
        after = sum(style.mono_metrics.horizontalAdvance(text) + SPACE for text, _ in counts) + ICON * bool(row.click)
        room.adjust(0, 0, -after, 0)
        self._paint_text(painter, room, row.title, style.small, "error" if row.look == "fault" else lit)
        self._paint_text(painter, room, row.text, style.mono, "dim" if self.marks.unseen else "text")
        room.adjust(0, 0, after + SPACE, 0)
        for text, foreground in counts:
            self._paint_text(painter, room, text, style.mono, foreground)
        if row.click:
            opened = "chevron-down" if row.top else "chevron-up"
            closed = "chevron-right" if row.top else "chevron-down"
            self._paint_icon(painter, room.adjusted(-5, 0, 0, 0), closed if row.click.open else opened, lit)

    def _paint_text(self, painter: QPainter, room: QRect, text: str, font: QFont, foreground: str) -> None:
        """Draws elided text at the left of `room`, and shrinks `room` by its width."""
        if not text:
            return
        metrics = QFontMetrics(font)
        path = self.row.counts is not None and font is self.row_style.mono
        elision = Qt.TextElideMode.ElideLeft if path else Qt.TextElideMode.ElideRight
        text = metrics.elidedText(text, elision, room.width())
        baseline = (self.height() + self.row_style.small_metrics.capHeight() + 1) // 2
        if self.marks.query and (found := text.lower().find(self.marks.query.lower())) >= 0:
            left, right = (metrics.horizontalAdvance(text[:end]) for end in (found, found + len(self.marks.query)))
            box = QRect(room.left() + left, baseline - metrics.ascent(), right - left, metrics.height())
            painter.fillRect(box, self.row_style.colour("selection"))
        painter.setFont(font)
        painter.setPen(self.row_style.colour(foreground))
        painter.drawText(room.left(), baseline, text)
        room.adjust(metrics.horizontalAdvance(text) + SPACE, 0, 0, 0)

    def _paint_icon(self, painter: QPainter, room: QRect, name: str, foreground: str) -> None:
        picture = icons.pixmap(name, getattr(self.row_style.palette, foreground), ICON, self.devicePixelRatioF())
        painter.drawPixmap(room.left(), (self.height() - ICON) // 2, picture)
        room.adjust(ICON + SPACE, 0, 0, 0)

    def _update_button(self, icon: str = "") -> None:
        if self.row.button is None:  # by the time that a tick has shown, this widget may hold another row
            return
        if self._button is None:
            self._button = QToolButton(self)
            self._button.setIconSize(QSize(14, 14))
            self._button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self._button.setCursor(Qt.CursorShape.PointingHandCursor)
            self._button.clicked.connect(self._press)
        word = self.row.button.word if isinstance(self.row.button, RunCommand) else ""
        restyle(self._button, "look", "word" if word else "")
        self._button.setText(word)
        self._button.setFixedSize(self.row_style.small_metrics.horizontalAdvance(word) + 20 if word else BUTTON, BUTTON)
        usual, name = BUTTONS.get(type(self.row.button), ("", ""))
        self._button.setIcon(QIcon() if word else icons.icon(icon or usual, self.row_style.palette.dim, 14))
        self._button.setToolTip("" if word else name)
        self._button.setAccessibleName(word or name)

    def _press(self) -> None:
        if isinstance(self.row.button, CopyText):
            self._update_button("check")
            QTimer.singleShot(TICK_MS, self, self._update_button)
        self.action_triggered.emit(self.row.button)
