"""Lays out one line of code, so that where it wraps it keeps its indent, and maps between columns and points."""

from typing import cast

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QTextCharFormat, QTextLayout, QTextLine, QTextOption

from rolltop.ui.review.decorations import Decoration
from rolltop.ui.widgets.theme import Theme

LONGEST, TAB, HANG = 2000, 4, 2
# Characters that show as nothing, break the line or reorder it could hide what a change does.
_VISIBLE = {code: 0x2400 + code for code in range(32) if code != 9} | dict.fromkeys(
    (0x7F, 0x85, 0x200B, 0x2028, 0x2029, 0xFEFF, *range(0x202A, 0x202F), *range(0x2066, 0x206A)), 0x2426
)


class CodeStyle:
    """The fonts, sizes and formats of one theme."""

    def __init__(self, theme: Theme) -> None:
        self.palette, self.mono = theme.palette, theme.mono
        self.plain, self.small, self.strong = QFont(theme.font), QFont(theme.font), QFont(theme.font)
        self.plain.setPixelSize(theme.text_size - 1)
        self.small.setPixelSize(theme.text_size - 2)
        self.strong.setPixelSize(theme.text_size - 1)
        self.strong.setWeight(QFont.Weight.DemiBold)
        metrics = QFontMetricsF(self.mono)
        self.em, self.leading = metrics.horizontalAdvance("0"), round(theme.mono.pixelSize() * 1.6)
        self.rise, self.ascent = (self.leading - metrics.height()) / 2, metrics.ascent()
        self.size = theme.text_size
        self.option = QTextOption()
        self.option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.option.setTabStopDistance(TAB * self.em)
        self.option.setTextDirection(Qt.LayoutDirection.LeftToRight)
        self._colours: dict[str, QColor] = {}
        self._formats: dict[str, QTextCharFormat] = {}

    def colour(self, name: str) -> QColor:
        """A colour of the palette, or of its syntax."""
        if name not in self._colours:
            self._colours[name] = QColor(getattr(self.palette, name, None) or getattr(self.palette.syntax, name))
        return self._colours[name]

    def format(self, name: str) -> QTextCharFormat:
        if name not in self._formats:
            self._formats[name] = QTextCharFormat()
            self._formats[name].setForeground(self.colour(name))
        return self._formats[name]


class CodeLine:
    """Columns count the characters of `text`. The `remark` is drawn after it, dimmed, and cannot be selected."""

    def __init__(self, style: CodeStyle, text: str, remark: str, width: int, decoration: Decoration | None) -> None:
        if len(text) > LONGEST:
            text, remark = text[:LONGEST], f"… {len(text) - LONGEST:,} more characters"
        self.text, self.decoration, self._style = text, decoration, style
        self._narrow = text.isascii() or max(text) <= "\uffff"  # Qt counts any other character twice
        shown = text if text.isprintable() else text.translate(_VISIBLE)
        self._layout = layout = QTextLayout(f"{shown}  {remark}" if remark else shown, style.mono)
        layout.setTextOption(style.option)
        layout.setCacheEnabled(True)
        formats, at = [], 0
        for piece, name in decoration.runs if decoration else ():
            formats += [self._format(at, at + len(piece), name)] if name else []
            at += len(piece)
        if remark:
            formats.append(self._format(len(text), len(text) + len(remark) + 2, "dim"))
        if formats:
            layout.setFormats(formats)
        self.height = self._wrap(width) * style.leading
        self.words = [box for span in decoration.words for box in self.boxes(*span)] if decoration else []

    def draw(self, painter: QPainter, x: float, y: float) -> None:
        self._layout.draw(painter, QPointF(x, y))

    def boxes(self, start: int, stop: int) -> list[QRectF]:
        """The boxes around some columns, one for each line that they wrap over."""
        start, stop, boxes = self._unit(start), self._unit(min(stop, len(self.text))), []
        for number in range(self._layout.lineCount()):
            line = self._layout.lineAt(number)
            first, last = max(start, line.textStart()), min(stop, line.textStart() + line.textLength())
            if first < last:
                left, right = sorted(_x(line, unit) for unit in (first, last))
                boxes.append(QRectF(left, number * self._style.leading, right - left, self._style.leading))
        return boxes

    def column_at(self, x: float, y: float) -> int:
        number = max(0, min(self._layout.lineCount() - 1, int(y // self._style.leading)))
        unit = self._layout.lineAt(number).xToCursor(x)
        if not self._narrow:
            unit = len(self.text.encode("utf-16-le")[: 2 * unit].decode("utf-16-le", "ignore"))
        return min(unit, len(self.text))

    def _wrap(self, width: int) -> int:
        style, layout, count, indent = self._style, self._layout, 0, 0.0
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            if count == 1:
                margin = self.text[: len(self.text) - len(self.text.lstrip())].expandtabs(TAB)
                indent = min((len(margin) + HANG) * style.em, width * 0.6)
            line.setLineWidth(width - indent)
            line.setPosition(QPointF(indent, count * style.leading + style.rise + style.ascent - line.ascent()))
            count += 1
        layout.endLayout()
        return count

    def _unit(self, column: int) -> int:
        return column if self._narrow else column + sum(one > "\uffff" for one in self.text[:column])

    def _format(self, start: int, stop: int, name: str) -> QTextLayout.FormatRange:
        span = QTextLayout.FormatRange()
        span.start, span.format = self._unit(start), self._style.format(name)
        span.length = self._unit(stop) - span.start
        return span


def _x(line: QTextLine, unit: int) -> float:
    return cast("tuple[float, int]", line.cursorToX(unit))[0]
