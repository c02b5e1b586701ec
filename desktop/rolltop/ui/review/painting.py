"""Paints the rows of the review."""

import re

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QPainter

from rolltop.core.text import counted
from rolltop.ui.review.buttons import RowButton, buttons_of
from rolltop.ui.review.code_line import CodeLine, CodeStyle
from rolltop.ui.review.rows import Row
from rolltop.ui.review.selection import WHOLE, Selection
from rolltop.ui.review.sheet import PAD, WRAPPED, Pane, Position, Sheet
from rolltop.ui.review.shown_file import ShownFile
from rolltop.ui.widgets.controls import draw_background, draw_icon, draw_text

CENTRED = Qt.AlignmentFlag.AlignCenter
STAGED = {"staged": "Staged", "partly": "Partly staged"}
_KINDS = {"created": "New", "deleted": "Deleted", "renamed": "Renamed"}
_DEFINITION = re.compile(r"\s*(async |export |pub |public |private |static )*(def|class|fn|func|function|impl) |#+ \w")
_LOOK_BACK = 200


class RowPainter:
    """Paints one frame. `pointer` is where the mouse is, and the cursor shows only if the view is `focused`."""

    def __init__(
        self, painter: QPainter, sheet: Sheet, selection: Selection, pointer: QPoint | None, focused: bool
    ) -> None:
        self._painter, self._sheet, self._style = painter, sheet, sheet.style
        self._selection, self._pointer, self._focused = selection, pointer, focused
        self._hunks: dict[tuple[int, int], tuple[bool, bool]] = {}

    def paint(self, at: Position, row: Row, y: int, height: int) -> None:
        file, box = self._sheet.files[at.file], QRect(0, y, self._sheet.width, height)
        if row.is_code:
            self._code(at, file, row, box)
        elif row.kind != "end":
            buttons = buttons_of(self._sheet, file, row, y, height)
            room = QRect(14, y, (buttons[-1].box.left() if buttons else box.right()) - 22, height)
            if row.kind == "header":
                self._header(file, box, room)
            elif row.kind == "bar":
                self._bar(file, row, box, room)
            elif row.kind == "comment":
                self._comment(file, row, box)
            else:
                self._painter.setFont(self._style.small)
                draw_text(self._painter, room, row.text, self._style.palette.dim)
            for button in buttons:
                self._button(file, button)
        if at == self._selection.cursor and self._focused:
            split = row.is_code and self._sheet.is_split(file) and not self._selection.old
            self._fill(QRect(self._sheet.width // 2 * split, y, 2, height), "accent")

    def _fill(self, box: QRect | QRectF, colour: str) -> None:
        self._painter.fillRect(box, self._style.colour(colour))

    def _is_under_pointer(self, box: QRect) -> bool:
        return self._pointer is not None and box.contains(self._pointer)

    def _code(self, at: Position, file: ShownFile, row: Row, box: QRect) -> None:
        if (key := (at.file, row.hunk)) not in self._hunks:
            self._hunks[key] = file.revert_state(row.hunk) == "reverted", file.stage_state(row.hunk) == "staged"
        (reverted, staged), panes = self._hunks[key], self._sheet.panes(file, row)
        for pane in panes:
            whole = QRect(pane.left, box.y(), pane.right - pane.left, box.height())
            if not (line := self._sheet.line(file, row, pane)):
                self._fill(whole, "surface")
                continue
            if row.change and not reverted:
                self._fill(whole, "error_soft" if pane.old else "added_soft")
                for word in line.words:
                    self._fill(word.translated(pane.text, box.y()), "removed_word" if pane.old else "added_word")
            if (len(panes) == 1 or pane.old == self._selection.old) and (span := self._selection.span(at)):
                self._selected(line, span, pane, whole)
            self._gutter(file, row, pane, whole, len(panes) == 1, staged and bool(row.change))
            self._painter.setPen(self._style.colour("text"))
            line.draw(self._painter, pane.text, box.y())
            if row.change and reverted and not pane.old:
                for part in line.boxes(len(line.text) - len(line.text.lstrip()), WHOLE):
                    self._fill(QRectF(pane.text + part.x(), box.y() + part.center().y(), part.width(), 1), "dim")
        if len(panes) > 1:
            self._fill(QRect(panes[1].left, box.y(), 1, box.height()), "border")

    def _selected(self, line: CodeLine, span: tuple[int, int], pane: Pane, whole: QRect) -> None:
        if not self._selection.columns:
            self._fill(whole, "selection")
            return
        for part in line.boxes(*span) or [QRectF(0, 0, 4 * (not line.text), self._style.leading)]:
            self._fill(part.translated(pane.text, whole.y()), "selection")

    def _gutter(self, file: ShownFile, row: Row, pane: Pane, whole: QRect, both: bool, staged: bool) -> None:
        painter, style, width, line = self._painter, self._style, self._sheet.number_width(file), row.line(pane.old)
        base, sign = whole.y() + style.rise + style.ascent, pane.text - 1.7 * style.em
        if any(one.old == pane.old and 0 <= line - one.start < len(one.checksums) for one in file.comments):
            self._fill(QRect(pane.left, whole.y(), round(sign) - pane.left - 4, whole.height()), "selection")
        if staged:
            self._fill(QRect(pane.text - 4, whole.y(), 2, whole.height()), "accent")
        painter.setFont(style.mono)
        painter.setPen(style.colour("dim"))
        for place, index in enumerate((row.old, row.new) if both else (line,), 1):
            if index >= 0:
                number = str(index + 1)
                painter.drawText(QPointF(pane.left + 2 + place * width - len(number) * style.em, base), number)
        if self._is_under_pointer(whole):
            plus = QRect(round(sign) - 5, whole.y() + (style.leading - 16) // 2, 16, 16)
            draw_background(painter, plus, style.palette.accent)
            draw_icon(painter, plus, "plus", style.palette.on_accent, 12)
        elif row.change:
            painter.setPen(style.colour("error" if pane.old else "added"))
            painter.drawText(QPointF(sign, base), "−" if pane.old else "+")

    def _header(self, file: ShownFile, box: QRect, room: QRect) -> None:
        painter, style, colours = self._painter, self._style, self._style.palette
        self._fill(box, "panel")
        for edge in (box.top() - 1, box.bottom()):
            self._fill(QRect(0, edge, box.width(), 1), "border")
        chevron = "chevron-right" if file.folded else "chevron-down"
        draw_icon(painter, QRect(10, box.y(), 14, box.height()), chevron, colours.dim, 14)
        room.setLeft(32)
        folder, slash, name = file.listed.label.rpartition("/")
        painter.setFont(style.strong)
        spare = room.width() - painter.fontMetrics().horizontalAdvance(name) - 6 * style.size
        painter.setFont(style.plain)
        folder = painter.fontMetrics().elidedText(folder + slash, Qt.TextElideMode.ElideLeft, spare)
        room.setLeft(room.left() + draw_text(painter, room, folder, colours.dim))
        painter.setFont(style.strong)
        room.setLeft(room.left() + draw_text(painter, room, name, colours.dim if file.seen else colours.text) + 12)
        painter.setFont(style.small)
        changed = file.comparison and file.comparison.state == "changed" and not file.undos
        facts = [
            *count_facts(file, style),
            (_KINDS.get(file.listed.change, ""), colours.dim),
            (STAGED.get(file.stage_state(None), ""), colours.accent),
            ("Changed since" if changed else "", colours.dim),
            (counted(len(file.comments), "comment") if file.comments and file.folded else "", colours.dim),
        ]
        for text, colour in facts:
            if text and painter.fontMetrics().horizontalAdvance(text) <= room.width():
                room.setLeft(room.left() + draw_text(painter, room, text, colour) + 8)

    def _bar(self, file: ShownFile, row: Row, box: QRect, room: QRect) -> None:
        painter, style, colours = self._painter, self._style, self._style.palette
        lit = bool(row.hidden) and self._is_under_pointer(room)
        self._fill(box, "surface")
        painter.setFont(style.small)
        if row.hidden:
            draw_icon(painter, QRect(10, box.y(), 14, box.height()), "unfold", colours.text if lit else colours.dim, 14)
            room.setLeft(32)
            text = counted(len(row.hidden), "unchanged line")
            room.setLeft(room.left() + draw_text(painter, room, text, colours.text if lit else colours.dim) + 14)
        else:
            draw_text(painter, room.adjusted(18, 0, 0, 0), f"From line {row.new + 1}", colours.dim)
        if row.hunk >= 0 and (staged := STAGED.get(file.stage_state(row.hunk))):
            room.setRight(room.right() - draw_text(painter, room, staged, colours.accent, right=True) - 14)
        if row.hidden and row.hunk >= 0 and room.width() > 80:
            above = (file.text(True, line) for line in reversed(row.hidden[-_LOOK_BACK:]))
            painter.setFont(style.mono)
            draw_text(painter, room, next(filter(_DEFINITION.match, above), "").strip()[:200], colours.dim)

    def _comment(self, file: ShownFile, row: Row, box: QRect) -> None:
        painter, style, comment = self._painter, self._style, row.comment
        if not comment or comment is self._sheet.editing:
            return
        card = self._sheet.comment_box(file, row, box.y(), box.height())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(style.colour("outline"))
        painter.setBrush(style.colour("raised"))
        painter.drawRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        lost = comment.checksums and max(row.old, row.new) < 0
        title = f"On what was {comment.place}" if lost else f"On {comment.place or 'the file'}"
        painter.setFont(style.small)
        top = QRect(card.x() + PAD, card.y() + 2, card.width() - 8 * style.size, style.size + 14)
        draw_text(painter, top, title, style.palette.dim)
        painter.setFont(style.plain)
        painter.setPen(style.colour("text"))
        painter.drawText(card.adjusted(PAD, style.size + 16, -PAD, 0), WRAPPED, comment.text)

    def _button(self, file: ShownFile, button: RowButton) -> None:
        painter, style, box = self._painter, self._style, button.box
        if lit := bool(button.action) and self._is_under_pointer(box):
            draw_background(painter, box, style.palette.selected)
        if button.action == "seen":
            tick = QRect(box.x() + 8, box.center().y() - 6, 14, 14)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(style.colour("accent" if file.seen else "dim"))
            painter.setBrush(style.colour("accent" if file.seen else "raised"))
            painter.drawRoundedRect(QRectF(tick).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            if file.seen:
                draw_icon(painter, tick, "check", style.palette.on_accent, 12)
            box = box.adjusted(20, 0, 0, 0)
        painter.setFont(style.small)
        painter.setPen(style.colour("text" if button.action and (lit or button.colour == "dim") else button.colour))
        painter.drawText(box, CENTRED, button.text)


def count_facts(file: ShownFile, style: CodeStyle) -> list[tuple[str, str]]:
    """The file's counts of added and removed lines, each with its colour."""
    signed = zip("+−", file.counts, (style.palette.added, style.palette.error), strict=True)
    return [(f"{sign}{count:,}", colour) for sign, count, colour in signed if count]
