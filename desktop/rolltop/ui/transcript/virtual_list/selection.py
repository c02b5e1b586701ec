"""A text selection across rows. It is kept as two positions, since the rows between need not be in view."""

from collections.abc import Iterator
from typing import NamedTuple

from shiboken6 import isValid

from rolltop.ui.transcript.rows.row import ButtonRow, LineRow, ProseRow, TextRow, VersionsRow
from rolltop.ui.transcript.virtual_list.layout import VirtualList
from rolltop.ui.transcript.virtual_list.source import RowIndex, RowSource
from rolltop.ui.transcript.virtual_list.text_widget import TextWidget

END = 1 << 30
RENDERED_ROWS = 100  # further prose is copied as the Markdown that it is


class TextPosition(NamedTuple):
    place: RowIndex
    character: int


class TextSelection(NamedTuple):
    held: TextPosition
    moved: TextPosition

    def within(self, place: RowIndex) -> tuple[int, int] | None:
        start, stop = sorted(self)
        if start == stop or not start.place <= place <= stop.place:
            return None
        return start.character if place == start.place else 0, stop.character if place == stop.place else END

    def pieces(self, column: VirtualList) -> Iterator[str]:
        """Yields the selected text row by row, each piece with the line breaks that go before it."""
        source, (start, stop) = column.source, sorted(self)
        scratch = TextWidget(column.row_style, column)
        try:
            yield from self._pieces(source, start.place, stop.place, scratch, column.row_width)
        finally:
            if isValid(scratch):
                scratch.deleteLater()

    def _pieces(
        self, source: RowSource, first: RowIndex, last: RowIndex, scratch: TextWidget, width: int
    ) -> Iterator[str]:
        for number, place in enumerate(source.between(first, last)):
            row, span = source.row(place), self.within(place)
            # A button and the frame of a message's code are not part of what was said.
            is_frame = isinstance(row, LineRow) and (row.message or not row.top)
            if span is None or is_frame or isinstance(row, ButtonRow | VersionsRow):
                continue
            rendered = span != (0, END) or (isinstance(row, ProseRow) and number < RENDERED_ROWS)
            if rendered and isinstance(row, TextRow):
                scratch.show_row(row, width)
                text = scratch.text_between(*span)
            else:
                text = row.plain()
            yield ("\n\n" if row.gap >= 8 else "\n") + text
