"""The base class of the widgets that draw a row, and the widget for a row with a button."""

from abc import abstractmethod

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from rolltop.core.record import Record
from rolltop.ui.transcript.rows.row import ButtonRow, ContinueTurn, RowAction, TranscriptRow
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.widgets.controls import restyle, set_caption

UNSEEN = {"folded": "The model no longer sees this", "shortened": "The model sees only a note of this"}


class RowHighlights(Record, frozen=True):
    """A row's selected characters, the search query, its current match, and why the model does not see the row."""

    selected: tuple[int, int] | None = None
    query: str = ""
    current: int = -1
    unseen: str = ""


class RowWidget(QLabel):
    """Draws one row, and is reused for others. It is a label so that screen readers read its accessible name."""

    action_triggered = Signal(object)

    def __init__(self, style: RowStyle, parent: QWidget) -> None:
        super().__init__(parent)
        self.row_style = style
        self.row = TranscriptRow()
        self.marks = RowHighlights()
        self.wanted_height = self._width = 0
        self._version: object = None
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setMouseTracking(True)

    def show_row(self, row: TranscriptRow, width: int) -> None:
        """Fills the widget with a row and sets `wanted_height`. The list sets the geometry."""
        version = self.version_of(row)
        changed = row != self.row or version != self._version
        if changed:
            self.row, self._version = row, version
            self.fill()
            self._describe()
            self.update()
        if changed or width != self._width:
            self._width, self.wanted_height = width, self.height_at(width)

    def mark(self, marks: RowHighlights) -> None:
        if marks != self.marks:
            self.marks = marks
            self._describe()
            self.update()

    def version_of(self, row: TranscriptRow) -> object:
        """Returns a value that changes when the same row must be drawn again, as after a change of theme."""
        return self.row_style.version

    def fill(self) -> None:
        self.setAccessibleName(self.row.plain())

    def state(self) -> str:
        """Returns what a screen reader says after the row's text."""
        return ""

    @abstractmethod
    def height_at(self, width: int) -> int: ...

    def action(self) -> RowAction | None:
        """Returns the action that Enter triggers on this row."""
        return None

    def paint_frame(self, painter: QPainter) -> None:
        self.row_style.paint_frame(painter, self.row, self.width(), self.height())

    def _describe(self) -> None:
        self.setAccessibleDescription(". ".join(filter(None, (UNSEEN.get(self.marks.unseen), self.state()))))


class ButtonWidget(RowWidget):
    row: ButtonRow

    def __init__(self, style: RowStyle, parent: QWidget) -> None:
        super().__init__(style, parent)
        self._button = QPushButton(self)
        self._button.setCursor(Qt.CursorShape.PointingHandCursor)
        self._button.clicked.connect(self._press)

    def fill(self) -> None:
        super().fill()
        restyle(self._button, "kind", "primary" if isinstance(self.row.action, ContinueTurn) else "")
        set_caption(self._button, self.row.text)
        self._button.adjustSize()

    def height_at(self, width: int) -> int:
        return self._button.height()

    def action(self) -> RowAction:
        return self.row.action

    def _press(self) -> None:
        self.action_triggered.emit(self.row.action)
