"""The rail beside a long transcript: a mark for each prompt, with the one in view lit. A click opens the outline."""

from bisect import bisect_right

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton

from rolltop.ui.transcript.session_rows import SessionRows
from rolltop.ui.transcript.virtual_list.row_view import RowView

FEWEST_PROMPTS, MOST_MARKS = 4, 24
WIDTH, PITCH = 16, 7


class OutlineRail(QAbstractButton):
    def __init__(self, row_view: RowView) -> None:
        super().__init__(row_view)
        self._row_view = row_view
        self.prompts: list[int] = []
        self._marks = self._lit = 0
        self.setAccessibleName("Outline")
        self.setToolTip("Outline of the prompts")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys have the command
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.hide()
        row_view.arranged.connect(self._place)

    def show_prompts(self, ids: list[int]) -> None:
        self.prompts = ids
        self._row_view.request()

    def entry_in_view(self) -> int:
        """Returns the id of the entry being read: the focused one, the last, or when scrolled up the top one."""
        view, model = self._row_view, self._row_view.source
        if not (isinstance(model, SessionRows) and model.entries):
            return 0
        top = view.place_at(view.height() // 4) if view.anchor else None
        place = view.focused if view.focused in view.placed else top
        return model.entries.branch.ids[min(place.section, len(model.entries) - 1) if place else -1]

    def paintEvent(self, event: QPaintEvent) -> None:
        style, hovered = self._row_view.row_style, self.underMouse()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for mark in range(self._marks):
                lit = mark == self._lit
                painter.setBrush(style.colour("accent" if lit else "dim" if hovered else "outline"))
                painter.drawRoundedRect(QRectF(5, PITCH * mark + 2, 9 if lit else 6, 2), 1, 1)

    def _place(self) -> None:
        view, count = self._row_view, len(self.prompts)
        self.setVisible(count >= FEWEST_PROMPTS and view.position_bar.isVisible())
        if self.isVisible():
            marks = min(count, MOST_MARKS, (view.height() - 24) // PITCH)
            lit = max(0, bisect_right(self.prompts, self.entry_in_view()) - 1) * (marks - 1) // (count - 1)
            self.setGeometry(0, (view.height() - marks * PITCH) // 2, WIDTH, marks * PITCH)
            if (marks, lit) != (self._marks, self._lit):
                self._marks, self._lit = marks, lit
                self.update()
