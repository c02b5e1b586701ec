"""All the files' rows as one sheet: their sizes and their lines' layouts, and the way from one row to the next."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFontMetrics

from rolltop.agent.review.notes import Comment
from rolltop.ui.review.code_line import CodeLine, CodeStyle
from rolltop.ui.review.decorations import Decorations
from rolltop.ui.review.rows import FileRows, Row
from rolltop.ui.review.shown_file import ShownFile

MOST_LAYOUTS = 800
WIDEST_COMMENT, PAD = 720, 10
WRAPPED = Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextExpandTabs
_ENDS = {"\r\n": "CRLF", "\n": "LF", "\r": "CR"}


class Position(NamedTuple):
    file: int
    row: int


class Mark(NamedTuple):
    """A row by what it shows, so that it can be found again after the rows have changed."""

    label: str
    row: Row
    nearby: list[str]  # its line and the next ones


class Pane(NamedTuple):
    """Where a row shows one version's line: from `left` to `right`, with the text from `text` on."""

    old: bool
    left: int
    text: int
    right: int


class Sheet:
    def __init__(self, style: CodeStyle, decorations: Decorations) -> None:
        self.style, self.decorations = style, decorations
        self.files: list[ShownFile] = []
        self.width, self.split = 0, False
        self.editing: Comment | None = None
        self.editor_height = 0
        self._lines: dict[tuple[int, bool, int, int], tuple[object, CodeLine]] = {}

    def forget_layouts(self) -> None:
        self._lines.clear()

    def rows(self, file: int) -> FileRows:
        shown = self.files[file]
        return shown.rows(self.is_split(shown))

    def is_split(self, file: ShownFile) -> bool:
        """A new or deleted file has only one side."""
        return self.split and file.listed.change not in ("created", "deleted")

    def __getitem__(self, at: Position) -> Row:
        return self.rows(at.file)[at.row]

    def walk(self, at: Position, step: int = 1) -> Iterator[Position]:
        """Yields this position, and then those below it, or above it with a `step` of -1."""
        for file in range(at.file, len(self.files) if step > 0 else -1, step) if self.files else ():
            count = len(self.rows(file))
            first = at.row if file == at.file else 0 if step > 0 else count - 1
            yield from (Position(file, row) for row in range(first, count if step > 0 else -1, step))

    @property
    def last(self) -> Position:
        return Position(len(self.files) - 1, len(self.rows(len(self.files) - 1)) - 1)

    @property
    def header_height(self) -> int:
        return self.style.size + 22

    def height(self, file: ShownFile, row: Row) -> int:
        if row.is_code:
            lines = (self.line(file, row, pane) for pane in self.panes(file, row))
            return max(line.height for line in lines if line)
        if row.comment:
            return 2 * 6 + (self.editor_height if row.comment is self.editing else self._comment_height(file, row))
        return self.header_height if row.kind == "header" else 14 if row.kind == "end" else self.style.size + 14

    def number_width(self, file: ShownFile) -> int:
        return round(file.digits * self.style.em) + 10

    def panes(self, file: ShownFile, row: Row) -> tuple[Pane, ...]:
        numbers, sign = self.number_width(file), round(2.5 * self.style.em)
        if self.is_split(file):
            half, gutter = self.width // 2, 6 + numbers + sign
            return Pane(True, 0, gutter, half), Pane(False, half, half + gutter, self.width)
        return (Pane(row.new < 0, 0, 6 + 2 * numbers + sign, self.width),)

    def line(self, file: ShownFile, row: Row, pane: Pane) -> CodeLine | None:
        read, index, width = file.comparison, row.line(pane.old), max(40, pane.right - pane.text - 8)
        if not read or index < 0:
            return None
        key, decoration = (id(read.changes), pane.old, index, width), self.decorations.of(read, pane.old, index)
        if (found := self._lines.get(key)) and (found[1].decoration is decoration or not decoration):
            return found[1]
        line = CodeLine(self.style, file.text(pane.old, index), _remark(file, row, pane.old), width, decoration)
        self._lines[key] = read, line  # holding the comparison keeps its id in use
        if len(self._lines) > MOST_LAYOUTS:
            del self._lines[next(iter(self._lines))]
        return line

    def comment_box(self, file: ShownFile, row: Row, y: int, height: int) -> QRect:
        on_line = row.comment and max(row.old, row.new) >= 0
        pane = self.panes(file, row)[0 if row.comment and row.comment.old else -1]
        left, right = (pane.text, pane.right) if on_line else (14, self.width)
        return QRect(left, y + 6, min(WIDEST_COMMENT, right - left - 14), height - 12)

    def mark(self, at: Position) -> Mark:
        file, row = self.files[at.file], self[at]
        old, side = row.new < 0, file.side(row.new < 0)
        return Mark(file.listed.label, row, side.text[row.line(old) : row.line(old) + 3] if side else [])

    def find(self, mark: Mark) -> Position:
        """The row that a mark was made of, or the nearest. If its file is gone, that is the start of the next."""
        labels = [file.listed.label for file in self.files]
        if mark.label not in labels:
            return Position(next((at for at, label in enumerate(labels) if label > mark.label), len(labels) - 1), 0)
        number, row = labels.index(mark.label), mark.row
        rows, old = self.rows(number), row.new < 0
        for index, other in rows.firsts() if not row.is_code else ():
            if other.kind == row.kind and other.comment is row.comment and (row.comment or other.old == row.old):
                return Position(number, index)
        line, side = row.line(old), self.files[number].side(old)
        if line < 0 or not side:
            return Position(number, 0)
        if mark.nearby and side.text[line : line + 3] != mark.nearby:
            alike = [at for at, text in enumerate(side.text) if text == mark.nearby[0]]
            line = min(alike, key=lambda at: (side.text[at : at + 3] != mark.nearby, abs(at - line)), default=line)
        return Position(number, rows.index_near(old, line))

    def _comment_height(self, file: ShownFile, row: Row) -> int:
        assert row.comment
        room = QRect(0, 0, self.comment_box(file, row, 0, 0).width() - 2 * PAD, 0)
        text = QFontMetrics(self.style.plain).boundingRect(room, WRAPPED, row.comment.text or " ")
        return self.style.size + 16 + text.height() + PAD


def _remark(file: ShownFile, row: Row, old: bool) -> str:
    """Names a changed line's end, if it has none or if that differs from the other version's."""
    side, other = file.side(old), file.side(not old)
    if not (row.change and side and other):
        return ""
    here, there, line = row.change[not old], row.change[old], row.line(old)
    if not (end := _end(side.text[line])):
        return "No newline at the end"
    theirs = _end(other.text[there[line - here.start]]) if line - here.start < len(there) else ""
    return _ENDS[end] if theirs and theirs != end and not (side.converted or other.converted) else ""


def _end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
