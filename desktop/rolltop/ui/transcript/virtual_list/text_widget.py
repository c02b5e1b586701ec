"""Draws a row of rich text (prose, code, output or a diff), and makes up for what Qt's rich text lacks."""

import re
from collections.abc import Iterator
from typing import cast

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QPainter,
    QPaintEvent,
    QPalette,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextLine,
    QTextListFormat,
    QTextOption,
)
from PySide6.QtWidgets import QWidget

from rolltop.render.diffs import DiffLine, line_background
from rolltop.ui.transcript.rows.row import DiffRow, ProseRow, TextRow, TranscriptRow
from rolltop.ui.transcript.virtual_list.direction import set_directions
from rolltop.ui.transcript.virtual_list.row_widget import RowWidget
from rolltop.ui.transcript.virtual_list.style import ASIDE_INDENT, PADDING, RowStyle

SIGNS = {"+": ("+", "added"), "-": ("−", "error"), "@": ("⋯", "dim")}
SURE_TO_FIT, DEEPEST_HANG = 30, 18  # columns
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# Qt sizes real headings by its own steps, whatever the style sheet says.
HEADING = re.compile(r"<(/?)h([1-6])>")
# Inline code can have no padding, so the spaces beside it are widened.
BESIDE_CODE = re.compile(r" (?=<code>)|(?<=</code>) ")
BULLETS = (QTextListFormat.Style.ListDisc, QTextListFormat.Style.ListCircle, QTextListFormat.Style.ListSquare)


class TextWidget(RowWidget):
    row: TextRow

    def __init__(self, style: RowStyle, parent: QWidget) -> None:
        super().__init__(style, parent)
        # The list takes the mouse, since a selection outlasts the widget in which it began.
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.document = QTextDocument(self)
        self.document.setDocumentMargin(0)
        self.document.setUndoRedoEnabled(False)
        self.document.setIndentWidth(26)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(4 * style.mono_metrics.horizontalAdvance(" "))
        self.document.setDefaultTextOption(option)
        self._sheet = ""
        self._origin = QPointF()
        self._chips: list[QRectF] | None = None

    def version_of(self, row: TranscriptRow) -> object:
        return self.row_style.version, isinstance(row, TextRow) and self.row_style.can_highlight(row.language)

    def markup(self) -> str:
        return self.row.html(self.row_style.palette, self.row_style.can_highlight(self.row.language))

    def fill(self) -> None:
        row, style = self.row, self.row_style
        if self._sheet != style.sheet:
            self._sheet = style.sheet
            self.document.setDefaultStyleSheet(style.sheet)
        # Laying out waits for `height_at`, which knows the width.
        self.document.setLayoutEnabled(False)
        self.document.setDefaultFont(style.small if row.look == "aside" else style.font)
        set_markup(self.document, self.markup())
        if isinstance(row, DiffRow):
            _hang_lines(self.document, style.mono_metrics.horizontalAdvance(" "))
        set_directions(self.document, code=type(row) not in (TextRow, ProseRow))
        self.setAccessibleName(self.document.toPlainText())

    def height_at(self, width: int) -> int:
        left, top, right, bottom = self._insets()
        # A line of fixed height sets its text low.
        self._origin, self._chips = QPointF(left, top - 1), None
        self.document.setTextWidth(max(40, width - left - right))
        self.document.setLayoutEnabled(True)
        return round(self.document.size().height()) + top + bottom

    def position_at(self, point: QPoint) -> int:
        inside = point.toPointF() - self._origin
        return max(0, self.document.documentLayout().hitTest(inside, Qt.HitTestAccuracy.FuzzyHit))

    def link_at(self, point: QPoint) -> str:
        return self.document.documentLayout().anchorAt(point.toPointF() - self._origin)

    def first_link(self) -> str:
        links = (span.format.anchorHref() for block in blocks_of(self.document) for span in block.textFormats())
        return next(filter(None, links), "")

    def line_at(self, point: QPoint) -> DiffLine | None:
        if not isinstance(self.row, DiffRow):
            return None
        return self.row.lines[self.document.findBlock(self.position_at(point)).blockNumber()]

    def in_gutter(self, point: QPoint) -> bool:
        return isinstance(self.row, DiffRow) and point.x() < self._origin.x()

    def around(self, position: int, unit: QTextCursor.SelectionType) -> tuple[int, int]:
        cursor = self._cursor(position, position)
        cursor.select(unit)
        return cursor.selectionStart(), cursor.selectionEnd()

    def text_between(self, start: int, stop: int) -> str:
        return self._cursor(start, stop).selection().toPlainText()

    def matches(self, query: str) -> Iterator[QTextCursor]:
        cursor = QTextCursor(self.document)
        while query and not (cursor := self.document.find(query, cursor)).isNull():
            yield cursor

    def depth_of(self, cursor: QTextCursor) -> int:
        """Returns how many pixels down the row a cursor lies."""
        line = cursor.block().layout().lineForTextPosition(cursor.positionInBlock())
        return round(self._origin.y() + self._rect(cursor.block()).top() + line.y())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint_frame(painter)
            if isinstance(self.row, DiffRow):
                self._paint_gutter(painter, self.row)
            painter.translate(self._origin)
            if isinstance(self.row, ProseRow):
                self._paint_decorations(painter)
            context = QAbstractTextDocumentLayout.PaintContext()
            palette = QPalette()
            dimmed = self.row.look in ("aside", "fold") or self.marks.unseen
            palette.setColor(QPalette.ColorRole.Text, self.row_style.colour("dim" if dimmed else "text"))
            context.palette = palette
            context.selections = list(self._selections())
            self.document.documentLayout().draw(painter, context)

    def _insets(self) -> tuple[int, int, int, int]:
        row = self.row
        if isinstance(row, DiffRow):
            return self._number_width(row) + 26, 0, PADDING, 5 * row.bottom
        if row.look == "plain":
            return 0, 0, 0, 0
        if row.look == "aside":
            return ASIDE_INDENT, 3 * row.top, 0, 3 * row.bottom
        return PADDING, 9 * row.top, PADDING, 9 * row.bottom

    def _number_width(self, row: DiffRow) -> int:
        return row.digits and row.digits * self.row_style.mono_metrics.horizontalAdvance("0") + 14

    def _cursor(self, start: int, stop: int) -> QTextCursor:
        end = self.document.characterCount() - 1
        cursor = QTextCursor(self.document)
        cursor.setPosition(min(start, end))
        cursor.setPosition(min(stop, end), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _selections(self) -> Iterator[QAbstractTextDocumentLayout.Selection]:
        found = list(self.matches(self.marks.query))
        for number, cursor in enumerate(found):
            current = number == min(self.marks.current, len(found) - 1)
            yield self._selection(cursor, *(("accent", "on_accent") if current else ("selection", "text")))
        if self.marks.selected:
            yield self._selection(self._cursor(*self.marks.selected), "selection", "text")

    def _selection(
        self, cursor: QTextCursor, background: str, foreground: str
    ) -> QAbstractTextDocumentLayout.Selection:
        selection, colours = QAbstractTextDocumentLayout.Selection(), QTextCharFormat()
        colours.setBackground(self.row_style.colour(background))
        colours.setForeground(self.row_style.colour(foreground))
        selection.cursor, selection.format = cursor, colours
        return selection

    def _rect(self, block: QTextBlock) -> QRectF:
        return self.document.documentLayout().blockBoundingRect(block)

    def _paint_gutter(self, painter: QPainter, row: DiffRow) -> None:
        """Paints a diff's line numbers and signs. They are not text, so that copying takes the code alone."""
        style, width = self.row_style, self._number_width(row)
        painter.setFont(style.mono)
        tops = [round(block.layout().position().y()) for block in blocks_of(self.document)]
        for line, top, bottom in zip(row.lines, tops, [*tops[1:], self.height() - 5 * row.bottom], strict=True):
            if background := line_background(line.sign, style.palette):
                painter.fillRect(1, top, self.width() - 2, bottom - top, QColor(background))
            painter.setPen(style.colour("dim"))
            if width and (number := line.new or line.old):
                painter.drawText(0, top, width, style.mono_leading, RIGHT, str(number))
            if line.sign in SIGNS and (width or line.sign != "@"):
                sign, foreground = SIGNS[line.sign]
                painter.setPen(style.colour(foreground))
                painter.drawText(width, top, 19, style.mono_leading, RIGHT, sign)

    def _paint_decorations(self, painter: QPainter) -> None:
        """Paints what Qt's rich text cannot: rounded backgrounds for inline code, and a rule beside quotes."""
        if self._chips is None:
            has_code = type(self.row) is not TextRow and "`" in self.row.text
            self._chips = list(code_chips(self.document, self.row_style)) if has_code else []
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.row_style.colour("hover"))
        for chip in self._chips:
            painter.drawRoundedRect(chip, 4, 4)
        if self.row.text.startswith(">"):
            painter.fillRect(0, 1, 3, self.height(), self.row_style.colour("outline"))


def set_markup(document: QTextDocument, markup: str) -> None:
    markup = HEADING.sub(lambda h: "</p>" if h[1] else f'<p class="{"title" if h[2] in "12" else "heading"}">', markup)
    document.setHtml(BESIDE_CODE.sub('<span class="air"> </span>', markup))
    _trim_margins(document)
    if "<ul>" in markup:
        _space_bullets(document)


def blocks_of(document: QTextDocument) -> Iterator[QTextBlock]:
    return map(document.findBlockByNumber, range(document.blockCount()))


def code_chips(document: QTextDocument, style: RowStyle) -> Iterator[QRectF]:
    """Yields the background rectangle of each piece of inline code, line by line."""
    for block in blocks_of(document):
        layout, corner = block.layout(), document.documentLayout().blockBoundingRect(block).topLeft()
        for span in block.textFormats():
            if style.mono_family not in (span.format.fontFamilies() or ()):
                continue
            start, stop = span.start, span.start + span.length
            first, last = layout.lineForTextPosition(start), layout.lineForTextPosition(stop - 1)
            for line in map(layout.lineAt, range(first.lineNumber(), last.lineNumber() + 1)):
                left = _x_of(line, max(start, line.textStart()))
                right = _x_of(line, min(stop, line.textStart() + line.textLength()))
                top = line.y() + line.ascent() - style.size + 1
                yield QRectF(left - 2, top, right - left + 4, style.size + 4).translated(corner)


def _hang_lines(document: QTextDocument, em: float) -> None:
    """Makes each line of code go on a little beyond its own indent where it wraps."""
    for block in blocks_of(document):
        if len(text := block.text().expandtabs(4)) > SURE_TO_FIT:
            shape, indent = block.blockFormat(), min(len(text) - len(text.lstrip()) + 2, DEEPEST_HANG) * em
            shape.setLeftMargin(indent)
            shape.setTextIndent(-indent)
            QTextCursor(block).setBlockFormat(shape)


def _x_of(line: QTextLine, position: int) -> float:
    return cast(tuple[float, int], line.cursorToX(position))[0]


def _space_bullets(document: QTextDocument) -> None:
    """Widens the space after each bullet, by stretching the font that Qt draws the bullet in."""
    wide = QTextCharFormat()
    wide.setFontStretch(220)
    for block in blocks_of(document):
        cursor = QTextCursor(block)
        if (items := cursor.currentList()) and items.format().style() in BULLETS:
            cursor.mergeBlockCharFormat(wide)


def _trim_margins(document: QTextDocument) -> None:
    """Removes the first paragraph's top margin, since the list sets the gaps between rows."""
    shape = document.firstBlock().blockFormat()
    shape.setTopMargin(0)
    QTextCursor(document).setBlockFormat(shape)
