"""The bar above the transcript in which the user searches and filters a session."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QComboBox, QFrame, QLabel, QLineEdit, QToolButton, QWidget

from rolltop.ui.transcript.finder import FILTERS, EntryFilter, TranscriptFinder
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.widgets import icons
from rolltop.ui.widgets.controls import ENTER
from rolltop.ui.widgets.layouts import row


class FindBar(QFrame):
    changed = Signal()
    stepped = Signal(int)  # -1 for the match above, 1 for the one below
    closed = Signal()

    def __init__(self, style: RowStyle, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("find")
        self._style = style
        self.field = QLineEdit(placeholderText="Find in this session")
        self.field.setAccessibleName("Find in this session")
        self.count = QLabel(textFormat=Qt.TextFormat.PlainText)
        self._kinds = QComboBox()
        self._kinds.setAccessibleName("Show only")
        for kind, (label, _) in FILTERS.items():
            self._kinds.addItem(label, kind)
        self._buttons = {
            "chevron-up": _button("Match above (Enter)", lambda: self.stepped.emit(-1)),
            "chevron-down": _button("Match below (Shift+Enter)", lambda: self.stepped.emit(1)),
            "close": _button("Close (Esc)", self.closed.emit),
        }
        parts = (self.field, self.count, self._kinds, *self._buttons.values())
        self.setLayout(row(*parts, gap=4, margins=(12, 6, 8, 6), grow=self.field))
        self.field.textChanged.connect(self.changed)
        self._kinds.currentIndexChanged.connect(self.changed)
        style.changed.connect(self._tint)
        self._tint()

    @property
    def kind(self) -> EntryFilter:
        return list(FILTERS)[self._kinds.currentIndex()]

    def set_kind(self, kind: EntryFilter) -> None:
        self._kinds.setCurrentIndex(list(FILTERS).index(kind))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.closed.emit()
        elif event.key() in ENTER:
            self.stepped.emit(1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else -1)
        else:
            event.ignore()

    def _tint(self) -> None:
        for name, button in self._buttons.items():
            button.setIcon(icons.icon(name, self._style.palette.dim))


class TranscriptSearch(QObject):
    """Joins the find bar, which is made on first use, to the finder of the session in view."""

    def __init__(self, view: QWidget, layout: QBoxLayout, rows: QWidget, style: RowStyle) -> None:
        super().__init__(view)
        self._view, self._layout, self._rows, self._style = view, layout, rows, style
        self._bar: FindBar | None = None
        self._finder: TranscriptFinder | None = None

    @property
    def is_open(self) -> bool:
        return self._bar is not None and not self._bar.isHidden()

    @property
    def is_filtered(self) -> bool:
        return self._bar is not None and self._bar.kind != "all"

    def use(self, finder: TranscriptFinder | None) -> None:
        self._finder = finder
        if finder:
            finder.status_changed.connect(self._show_status)

    def open(self) -> None:
        bar = self._shown_bar()
        bar.field.selectAll()
        bar.field.setFocus()

    def close(self) -> None:
        """Closes the find bar and ends its filter, so that nothing stays hidden with no sign of it."""
        if self._bar and self.is_open:
            self._bar.field.clear()
            self._bar.set_kind("all")
            if self._bar.isAncestorOf(self._view.window().focusWidget() or self._view):
                self._rows.setFocus()
            self._bar.hide()

    def run(self) -> None:
        if self._finder and self._bar:
            self._finder.filter(self._bar.kind)
            self._finder.find(self._bar.field.text())

    def show_words(self, words: str) -> None:
        self._shown_bar().field.setText(words)

    def set_filter(self, kind: EntryFilter) -> None:
        self._shown_bar().set_kind(kind)

    def drop_filter(self) -> None:
        if self.is_filtered:
            self.close()

    def next_match(self) -> None:
        self._step(1)

    def previous_match(self) -> None:
        self._step(-1)

    def next_error(self) -> None:
        if self._finder:
            self.drop_filter()
            self._finder.next_error()

    def _shown_bar(self) -> FindBar:
        if self._bar is None:
            self._bar = FindBar(self._style, self._view)
            self._bar.changed.connect(self.run)
            self._bar.stepped.connect(self._step)
            self._bar.closed.connect(self.close)
            self._layout.insertWidget(0, self._bar)
        self._bar.show()
        return self._bar

    def _step(self, step: int) -> None:
        if self._finder and self._finder.query:
            self._finder.step(step)
        else:
            self.open()

    def _show_status(self, text: str) -> None:
        if self._bar:
            self._bar.count.setText(text)


def _button(name: str, clicked: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setToolTip(name)
    button.setAccessibleName(name)
    button.clicked.connect(lambda: clicked())
    return button
