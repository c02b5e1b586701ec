"""The review's cursor and what is selected with it: some text, or whole lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from rolltop.agent.review.notes import Quoted
from rolltop.ui.review.rows import Row
from rolltop.ui.review.sheet import Position, Sheet

WHOLE = 1 << 30


@dataclass
class Selection:
    """It runs from the `anchor` to the `cursor`, and without `columns` holds whole lines. `old` is its side."""

    anchor: Position
    cursor: Position
    columns: tuple[int, int] | None = None  # at the anchor and at the cursor
    old: bool = False

    @property
    def is_empty(self) -> bool:
        return self.anchor == self.cursor and (not self.columns or self.columns[0] == self.columns[1])

    def span(self, at: Position) -> tuple[int, int] | None:
        """The selected columns of a row."""
        if self.is_empty or not min(self.anchor, self.cursor) <= at <= max(self.anchor, self.cursor):
            return None
        if not self.columns:
            return 0, WHOLE
        first, last = sorted(zip((self.anchor, self.cursor), self.columns, strict=True))
        return first[1] if at == first[0] else 0, last[1] if at == last[0] else WHOLE

    def text(self, sheet: Sheet) -> str:
        """With nothing selected, the cursor's line, or the path or comment that it is on."""
        row, file = sheet[self.cursor], sheet.files[self.cursor.file]
        if self.is_empty and not row.is_code:
            return row.comment.text if row.comment else file.listed.label
        lines = self._lines(sheet, self.old)
        return "\n".join(
            sheet.files[at.file].text(old, row.line(old))[slice(*self.span(at) or (0, WHOLE))] for at, row, old in lines
        )

    def quoted(self, sheet: Sheet) -> list[Quoted]:
        """The selected lines of the cursor's file."""
        lines = list(self._lines(sheet, self.old)) or list(self._lines(sheet, not self.old))
        return [
            (" ", row.new) if row.kind == "same" else ("-" if old else "+", row.line(old))
            for at, row, old in lines
            if at.file == self.cursor.file
        ]

    def _lines(self, sheet: Sheet, side: bool) -> Iterator[tuple[Position, Row, bool]]:
        first, last = sorted((self.anchor, self.cursor))
        for at in takewhile(last.__ge__, sheet.walk(first)):
            row = sheet[at]
            old = side if sheet.is_split(sheet.files[at.file]) else row.new < 0
            if row.is_code and row.line(old) >= 0:
                yield at, row, old
