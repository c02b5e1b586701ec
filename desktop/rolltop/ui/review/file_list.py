"""The list of changed files, beside the diffs."""

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from rolltop.ui.review.painting import STAGED, count_facts
from rolltop.ui.review.sheet import Sheet
from rolltop.ui.widgets.choice_list import Index
from rolltop.ui.widgets.controls import ENTER, draw_background, draw_icon, draw_text

ICONS = {"created": "plus", "deleted": "minus", "renamed": "chevron-right", "modified": "edit"}
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Home, Qt.Key.Key_End, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class FileList(QListWidget):
    picked = Signal(int)
    entered_file = Signal()

    def __init__(self, sheet: Sheet) -> None:
        super().__init__()
        self.labels: list[str] = []
        self.setAccessibleName("Changed files")
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_FileDelegate(self, sheet))
        self.pressed.connect(lambda index: self.picked.emit(index.row()))
        self._sheet = sheet

    def show_files(self) -> None:
        if (labels := [file.listed.label for file in self._sheet.files]) != self.labels:
            self.labels, scrolled = labels, self.verticalScrollBar().value()
            self.clear()
            self.addItems(labels)
            self.verticalScrollBar().setValue(scrolled)
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Other keys are the review's."""
        if event.key() in _MOVES and self.labels:
            super().keyPressEvent(event)
            self.picked.emit(self.currentRow())
        elif event.key() in ENTER and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.entered_file.emit()
        else:
            event.ignore()


class _FileDelegate(QStyledItemDelegate):
    def __init__(self, view: FileList, sheet: Sheet) -> None:
        super().__init__(view)
        self._view, self._sheet = view, sheet

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, self._sheet.style.size + 14)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if index.row() >= len(self._sheet.files):
            return
        file, style, colours = self._sheet.files[index.row()], self._sheet.style, self._sheet.style.palette
        painter.save()
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
            chosen = colours.selection if self._view.hasFocus() else colours.selected
            selected = option.state & QStyle.StateFlag.State_Selected
            draw_background(painter, option.rect.adjusted(0, 1, 0, -1), chosen if selected else colours.hover)
        room = option.rect.adjusted(8, 0, -8, 0)
        icon = "check" if file.seen else "chat" if file.comments else ICONS[file.listed.change]
        draw_icon(painter, QRect(room.x(), room.y(), 14, room.height()), icon, colours.dim, 14)
        room.setLeft(room.left() + 22)
        painter.setFont(style.small)
        facts = [("Reverted", colours.dim)] if file.reverted else count_facts(file, style)
        for text, colour in reversed(facts):
            room.setRight(room.right() - draw_text(painter, room, text, colour, right=True) - 5)
        if (staged := file.stage_state(None)) in STAGED:
            dot = QRect(room.right() - 12, room.y(), 12, room.height())
            draw_icon(painter, dot, "staged" if staged == "staged" else "partly-staged", colours.accent, 12)
            room.setRight(room.right() - 16)
        folder, _, name = file.listed.label.rpartition("/")
        painter.setFont(style.plain)
        done = file.seen or file.reverted
        room.setLeft(room.left() + draw_text(painter, room, name, colours.dim if done else colours.text) + 8)
        painter.setFont(style.small)
        if room.width() > 30:
            folder = painter.fontMetrics().elidedText(folder, Qt.TextElideMode.ElideLeft, room.width() - 4)
            draw_text(painter, room, folder, colours.dim)
        painter.restore()
