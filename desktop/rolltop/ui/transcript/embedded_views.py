"""Widgets that show diffs, or a text of any length, outside the transcript but drawn as it draws them."""

from collections.abc import Sequence

from PySide6.QtCore import QMargins, QSize, Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from rolltop.core.diffs import FileDiff
from rolltop.ui.transcript.rows.diffs import diff_rows
from rolltop.ui.transcript.rows.expansion import EntryExpansion, Expansion
from rolltop.ui.transcript.rows.row import Rows, Toggle
from rolltop.ui.transcript.rows.tool_calls import box_rows
from rolltop.ui.transcript.virtual_list.row_view import RowView
from rolltop.ui.transcript.virtual_list.source import HeightEstimates, RowIndex, RowSource
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.widgets.layouts import column
from rolltop.ui.widgets.theme import Theme

TALLEST_HINT = 320


class _DiffSource(RowSource):
    def __init__(self, diffs: Sequence[FileDiff]) -> None:
        self._diffs, self._expansion = diffs, Expansion()
        self._made: dict[int, Rows] = {}
        self.heights = HeightEstimates()
        self.heights.set(0, [diff.patch.count("\n") + 2.0 for diff in diffs])

    def rows(self, section: int) -> Rows:
        if section not in self._made:
            self._made[section] = diff_rows(self._diffs[section], EntryExpansion(self._expansion, section), whole=True)
            self.heights.set(section, [self._made[section].size()])
        return self._made[section]

    def toggle(self, toggle: Toggle) -> None:
        self._expansion.set(toggle)
        self._made.pop(toggle.entry, None)


class DiffView(QWidget):
    """Shows file diffs. It asks for their height, up to a limit, and scrolls when it gets less."""

    open_path = Signal(str, int)

    def __init__(self, theme: Theme, diffs: FileDiff | Sequence[FileDiff] = (), parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.row_view = RowView(RowStyle(theme, self), QMargins(), None, self)
        self.row_view.setAccessibleName("Changes")
        self.row_view.open_path.connect(self.open_path)
        self.setLayout(column(self.row_view))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.show_diffs(diffs)

    def show_diffs(self, diffs: FileDiff | Sequence[FileDiff]) -> None:
        self._diffs = [diffs] if isinstance(diffs, FileDiff) else diffs
        self.row_view.forget_places()
        self.row_view.show_source(_DiffSource(self._diffs), (RowIndex(0, 0), 0))
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        style = self.row_view.row_style
        lines = sum(diff.patch.removesuffix("\n").count("\n") for diff in self._diffs)
        height = lines * style.mono_leading + len(self._diffs) * (style.size + 31) - 8
        return QSize(40 * style.size, max(0, min(height, TALLEST_HINT)))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, min(self.sizeHint().height(), TALLEST_HINT // 4))


class _TextSource(RowSource):
    def __init__(self, text: str) -> None:
        self._rows = box_rows(text, "")
        self.heights = HeightEstimates()
        self.heights.set(0, [self._rows.size()])

    def rows(self, section: int) -> Rows:
        return self._rows


class TextView(QWidget):
    def __init__(self, theme: Theme, name: str) -> None:
        super().__init__()
        self.text = ""
        self.row_view = RowView(RowStyle(theme, self), QMargins(), None, self)
        self.row_view.setAccessibleName(name)
        self.setLayout(column(self.row_view))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.row_view.forget_places()
            self.row_view.show_source(_TextSource(text), (RowIndex(0, 0), 0))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, 3 * self.row_view.row_style.mono_leading)
