"""The controls that only the settings use: a switch, fields with a unit or a list, and a recorder of keys."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPushButton,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from rolltop.ui.widgets.choice_list import Index
from rolltop.ui.widgets.controls import Dropdown, IconButton, field, key_name, label
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.theme import Theme

MODIFIERS = (Qt.Key.Key_Control, Qt.Key.Key_Shift, Qt.Key.Key_Alt, Qt.Key.Key_Meta, Qt.Key.Key_AltGr)
STEPS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
ENDS = (Qt.Key.Key_Home, Qt.Key.Key_End)
SUPER = (Qt.Key.Key_Super_L, Qt.Key.Key_Super_R)


class Switch(QCheckBox):
    def __init__(self, theme: Theme, name: str) -> None:
        super().__init__()
        self._theme = theme
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setFixedSize(38, 24)

    def hitButton(self, point: QPoint) -> bool:
        return self.rect().contains(point)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, track, on = self._theme.palette, QRectF(3, 3, 32, 18), self.isChecked()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.45)
            if self.hasFocus():
                painter.setPen(QPen(QColor(colours.accent), 1.5))
                painter.drawRoundedRect(track.adjusted(-2.2, -2.2, 2.2, 2.2), 11.2, 11.2)
            painter.setPen(QColor(colours.accent if on else colours.outline))
            painter.setBrush(QColor(colours.accent if on else colours.selected))
            painter.drawRoundedRect(track.adjusted(0.5, 0.5, -0.5, -0.5), 8.5, 8.5)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.on_accent if on else colours.dim))
            painter.drawEllipse(QRectF(20 if on else 6, 6, 12, 12))


class RemoveButton(IconButton):
    """Ignores the second half of a double click, which would hit the row that has moved up."""

    def __init__(self, theme: Theme, name: str, clicked: Callable[[], object]) -> None:
        super().__init__(theme, "trash", name, clicked=clicked)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()


def unit_field(name: str, unit: str) -> QLineEdit:
    """Makes a field that shows a unit at its right end."""
    line = field(name)
    if unit:
        mark = label(unit, "small")
        line.setLayout(row(None, mark, margins=(0, 0, 9, 0)))
        line.setTextMargins(0, 0, mark.fontMetrics().horizontalAdvance(unit) + 4, 0)
    return line


class _RoomyDelegate(QStyledItemDelegate):
    """Gives items room. With padding from the style sheet, a list is measured too short when it first opens."""

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(super().sizeHint(option, index).width(), option.fontMetrics.height() + 12)


class ChoiceMenu(Dropdown):
    """A dropdown in which a key opens the list. Otherwise each value on the way, Full access too, would be saved."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setItemDelegate(_RoomyDelegate(self))
        self.setMaxVisibleItems(16)

    def showPopup(self) -> None:
        # Qt made the list before the style sheet applied, with margins that would cut off its last item.
        QApplication.sendEvent(self, QEvent(QEvent.Type.StyleChange))
        super().showPopup()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        picks = not self.isEditable() and (event.key() in ENDS or (event.text() and event.text().isprintable()))
        if picks or event.key() in STEPS:
            self.showPopup()
        else:
            super().keyPressEvent(event)


class ComboField(ChoiceMenu):
    """A field whose list offers values. Typing completes one, or with `narrows` lists those that hold the text."""

    def __init__(self, name: str, narrows: bool = False) -> None:
        super().__init__(name)
        self.line = QLineEdit()
        self.line.setAccessibleName(name)
        self.setLineEdit(self.line)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        if narrows and (completer := self.completer()):
            completer.setCompletionMode(completer.CompletionMode.PopupCompletion)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            if popup := completer.popup():
                popup.setObjectName("completions")
                popup.setItemDelegate(_RoomyDelegate(popup))

    def offer(self, values: list[str]) -> None:
        """Replaces the list, and leaves what is typed as it is."""
        text, modified, cursor = self.line.text(), self.line.isModified(), self.line.cursorPosition()
        self.clear()
        self.addItems(values)
        self.setCurrentIndex(self.findText(text))
        self.line.setText(text)
        self.line.setModified(modified)
        self.line.setCursorPosition(cursor)


class KeyRecorder(QPushButton):
    """Shows a key combination. After a click, it emits `recorded` with the next one that is pressed."""

    recorded = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__()
        self._keys = ""
        self.setAccessibleName(name)
        self.setAutoDefault(False)
        self.setCheckable(True)
        self.toggled.connect(lambda: self.show_keys(self._keys))

    def show_keys(self, keys: str) -> None:
        self._keys = keys
        self.setText("Press the keys…" if self.isChecked() else (key_name(keys) or keys or "None").replace("&", "&&"))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self.isChecked():
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.isChecked():
            super().keyPressEvent(event)
        elif event.key() not in (*MODIFIERS, *SUPER):
            self.setChecked(False)
            if event.key() != Qt.Key.Key_Escape:
                self.recorded.emit(QKeySequence(event.keyCombination()).toString())

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.setChecked(False)
        super().focusOutEvent(event)
