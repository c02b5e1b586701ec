"""Shows a text document with colours and line numbers, in the transcript's virtual list."""

from bisect import bisect_right
from functools import lru_cache
from itertools import chain, count

from PySide6.QtCore import QMargins, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QTextBlockFormat, QTextCursor
from PySide6.QtWidgets import QWidget

from rolltop.render.code import runs_by_line, runs_html
from rolltop.render.diffs import DiffLine
from rolltop.render.palette import Palette
from rolltop.ui.transcript.rows.row import CopyText, DiffRow, Rows, TextRow
from rolltop.ui.transcript.virtual_list.row_view import RowView
from rolltop.ui.transcript.virtual_list.selection import END, TextPosition, TextSelection
from rolltop.ui.transcript.virtual_list.source import HeightEstimates, RowIndex, RowSource
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.transcript.virtual_list.text_widget import TextWidget, blocks_of
from rolltop.ui.viewer.document import TextDocument
from rolltop.ui.widgets.choice_list import ARROW_STEPS

MARGINS = QMargins(0, 6, 0, 12)
KEPT_CHUNKS = 64
DEEPEST_INDENT = 32
UNINDENTED = ("md", "markdown", "txt", "rst")


class FileRow(DiffRow, frozen=True, kw_only=True):
    """A chunk of a file, drawn as a diff with no changes is. The lines in `marked` are those that were asked for."""

    marked: range

    def html(self, palette: Palette, highlight: bool) -> str:
        runs = runs_by_line(self.text, self.language if highlight else "", self.before)
        lines = (runs_html(line, palette) for line in runs)
        return "".join(f'<p class="listing{"" if line else " blank"}">{line}</p>' for line in lines)


class FileRowWidget(TextWidget):
    row: FileRow

    def fill(self) -> None:
        """Also indents the rest of a wrapped line beyond its start, so that the code keeps its shape."""
        super().fill()
        space = self.row_style.mono_metrics.horizontalAdvance(" ")
        for line, block in zip(self.row.lines, blocks_of(self.document), strict=False):
            spaces = len(text := line.text.expandtabs(4)) - len(text.lstrip(" "))
            if len(text) > DEEPEST_INDENT and len(self.row.lines) > 1:
                indent = space * min(spaces + 2 * (self.row.language not in UNINDENTED), DEEPEST_INDENT)
                hanging = QTextBlockFormat()
                hanging.setLeftMargin(indent)
                hanging.setTextIndent(-indent)
                QTextCursor(block).mergeBlockFormat(hanging)

    def tops(self) -> list[int]:
        """Returns the top of each line, and the bottom of the last."""
        return [*(round(block.layout().position().y()) for block in blocks_of(self.document)), self.wanted_height]

    def paint_frame(self, painter: QPainter) -> None:
        tops, colour = self.tops(), self.row_style.colour("accent_soft")
        for line, top, bottom in zip(self.row.lines, tops, tops[1:], strict=False):
            if line.new in self.row.marked:
                painter.fillRect(0, top, self.width(), bottom - top, colour)


class _DocumentRows(RowSource):
    def __init__(self, document: TextDocument, marked: range) -> None:
        self._document, self._marked = document, marked
        self._made = lru_cache(KEPT_CHUNKS)(self._make)
        self.heights = HeightEstimates(len(document))  # chunks are of about one size

    def rows(self, section: int) -> Rows:
        return self._made(section)

    def _make(self, number: int) -> Rows:
        document = self._document
        text, first, continues = document.chunk(number), document.lines[number], document.continues(number)
        numbers = chain([0 if continues else first], count(first + 1))
        lines = (DiffLine(" ", line, 0, at) for line, at in zip(text.split("\n"), numbers, strict=False))
        row = FileRow(
            text=text,
            lines=tuple(lines),
            digits=max(2, len(str(document.line_count))),
            language=document.language,
            before=document.openings[number],
            path="file",
            marked=self._marked,
            bottom=False,
        )
        return Rows(row)


class CodeView(RowView):
    """A click on a line's number emits `open_path` with that line."""

    def __init__(self, style: RowStyle, parent: QWidget) -> None:
        super().__init__(style, MARGINS, None, parent)
        self.document, self.marked = TextDocument(""), range(0)
        self.widget_types[TextRow] = FileRowWidget
        self.canvas.setAutoFillBackground(True)
        self.setAutoFillBackground(True)
        self.setAccessibleName("Text of the file")

    def show_document(self, document: TextDocument, in_place: bool = False) -> None:
        """`in_place` keeps the scroll position, as for a newer version. A view at the end stays there, as in a log."""
        if document is self.document:
            return
        top = RowIndex(0, 0), MARGINS.top()
        here = self.anchor or (None if self.position_bar.isVisible() else top)
        self.document, self.marked = document, self.marked if in_place else range(0)
        self.forget_places()
        self.show_source(_DocumentRows(document, self.marked), here if in_place else top)

    def go_to(self, line: int, last: int = 0) -> None:
        """Marks some lines, and scrolls to the first. One past the end stands for the last."""
        line = max(1, min(line, self.document.line_count))
        self.marked, place = range(line, max(line, last) + 1), RowIndex(self.document.chunk_of(line), 0)
        self.show_source(_DocumentRows(self.document, self.marked), (place, 0))
        self.arrange()
        widget = self.widget(place)
        assert isinstance(widget, FileRowWidget)
        self.put(place, self.height() // 4 - widget.tops()[line - self.document.lines[place.section]])
        self.arrange()

    def line_in_sight(self) -> int:
        """Returns the marked line if it is in sight, and otherwise the top one."""
        widgets = [widget for _, widget in sorted(self.placed.items()) if isinstance(widget, FileRowWidget)]
        lines = [
            line.new
            for widget in widgets
            for line, top in zip(widget.row.lines, widget.tops(), strict=False)
            if line.new and 0 <= widget.y() + top < self.height()
        ]
        return self.marked.start if self.marked.start in lines else min(lines, default=1)

    def first_match_in_sight(self, before: list[int]) -> int:
        """Returns the number of the first match from the top of the view on. `before` is as the document counts it."""
        if (top := min(self.placed, default=None)) is None or not isinstance(widget := self.placed[top], TextWidget):
            return 0
        return before[top.section] + sum(widget.y() + widget.depth_of(one) < 0 for one in widget.matches(self.query))

    def show_match(self, before: list[int], number: int) -> None:
        place = RowIndex(bisect_right(before, number) - 1, 0)
        self.match = place, (within := number - before[place.section])
        widget = self.widget(place)
        assert isinstance(widget, TextWidget)
        found = list(widget.matches(self.query))
        self.reveal(place, widget.depth_of(found[within]) if within < len(found) else widget.wanted_height)
        self.request()

    def select_more(self) -> None:
        if last := self.source.last():
            self.selection = TextSelection(TextPosition(RowIndex(0, 0), 0), TextPosition(last, END))
            self.request()

    def copy(self) -> None:
        """Copies from the document, where a long line is whole and a control character is itself."""
        if self.selection and self.has_selection():
            start, stop = map(self._offset, sorted(self.selection))
            self.act(CopyText(self.document.text[start:stop]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROW_STEPS:
            self.scroll_by(ARROW_STEPS[event.key()] * self.row_style.mono_leading)
        elif event.key() == Qt.Key.Key_Space:
            self.turn_page(1)
        else:
            super().keyPressEvent(event)

    def _offset(self, position: TextPosition) -> int:
        number = position.place.section
        if position.character == END:
            return self.document.starts[number + 1]
        units = self.document.chunk(number).encode("utf-16-le")[: 2 * position.character]  # as Qt counts
        return self.document.starts[number] + len(units.decode("utf-16-le", "ignore"))
