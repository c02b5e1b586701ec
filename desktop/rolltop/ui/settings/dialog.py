"""The settings dialog: a list of pages, each made when it is first shown. A change is saved as soon as it is made."""

from collections.abc import Iterable, Iterator
from functools import cmp_to_key
from importlib import import_module

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from rolltop.core.errors import RolltopError
from rolltop.ui.settings.page import Page
from rolltop.ui.settings.parts import PageParts
from rolltop.ui.settings.search import SettingsSearch
from rolltop.ui.widgets.choice_list import ChoiceList, ListChoice
from rolltop.ui.widgets.controls import Pill
from rolltop.ui.widgets.dialogs import show_dialog
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.notices import NoticeList

# Each page's icon, and the module whose `create_page` makes it.
PAGES = {
    "Accounts": ("key", "accounts"),
    "Models": ("chip", "models"),
    "Permissions": ("shield", "permissions"),
    "MCP servers": ("server", "servers"),
    "Tools": ("tool", "tools"),
    "Context": ("fold", "context"),
    "Appearance": ("desk", "appearance"),
}


class SettingsDialog(QDialog):
    file_requested = Signal()

    def __init__(self, parts: PageParts, parent: QWidget) -> None:
        super().__init__(parent)
        self._parts, self._preferences = parts, parts.editor.preferences
        self._pages: dict[str, Page] = {}
        self._stack, self._fault = QStackedWidget(), ""
        self.faults = NoticeList(parts.theme)
        self.contents = ChoiceList(parts.theme, "Pages of settings")
        self.contents.set_choices([ListChoice(name, icon=icon) for name, (icon, _) in PAGES.items()])
        self.contents.currentRowChanged.connect(self._show_page)
        self.search = SettingsSearch(parts.theme, list(PAGES), self._page_named)
        self.search.found.connect(self._reveal)
        self.search.toggled.connect(self.contents.setHidden)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.field.setFocus)
        self._lay_out()
        self.setWindowTitle("Settings — Rolltop")
        self.resize(min(900, parent.width() - 40), min(700, parent.height() - 40))
        self._preferences.changed.connect(self._follow_settings)
        for number, name in enumerate(PAGES, 1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self).activated.connect(lambda name=name: self.turn_to(name))

    @property
    def page(self) -> Page:
        return self._page_named(list(PAGES)[self.contents.currentRow()])

    def enter(self, page: str = "") -> None:
        """Opens the dialog at the page whose name starts with `page`, or else where it was left."""
        names = [name for name in PAGES if name.lower().startswith(page.lower())]
        if not names:
            raise RolltopError(f"The settings have no page {page!r}. They have: {', '.join(PAGES)}.")
        self._preferences.reload()
        self._parts.notices.clear()
        self.turn_to(names[0 if page else self.contents.currentRow()])
        self._show_fault()
        show_dialog(self)

    def turn_to(self, name: str) -> None:
        self.search.field.clear()
        self.contents.setFocus()
        self.contents.setCurrentRow(list(PAGES).index(name))
        self._show_page()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self._preferences.reload()  # the user may have been in an editor

    def hideEvent(self, event: QHideEvent) -> None:
        self.contents.setFocus()  # so that the field being edited is saved

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Moves the focus in the order on the screen. Qt's is that of creation, and rows come and go."""
        parts = (self.search, self.contents, self.faults, self.page, self._parts.notices, self._file)
        order, now = [one for part in parts for one in _widgets(part)], self.focusWidget()
        place = order.index(now) if now and now in order else order.index(self.contents)
        return self._focus_first((order[place + 1 :] + order[:place])[:: 1 if forward else -1])

    def _page_named(self, name: str) -> Page:
        """Returns a page, which is made on first use."""
        if name not in self._pages:
            self._pages[name] = import_module(f"{__package__}.pages.{PAGES[name][1]}").create_page(self._parts)
            self._stack.addWidget(self._pages[name])
        return self._pages[name]

    def _reveal(self, found: tuple[str, QWidget]) -> None:
        """Turns to what a search found, and gives its control the focus."""
        name, target = found
        self.turn_to(name)
        QTimer.singleShot(30, target, lambda: self._focus_first(_widgets(target), 150))  # once it is laid out

    def _focus_first(self, widgets: Iterable[QWidget], margin: int = 70) -> bool:
        stops = (one for one in widgets if one.focusPolicy() & Qt.FocusPolicy.TabFocus and one.isVisible())
        if stop := next((one for one in stops if one.isEnabled()), None):
            stop.setFocus(Qt.FocusReason.TabFocusReason)
            self.page.area.ensureWidgetVisible(stop, 0, margin)
        return stop is not None

    def _lay_out(self) -> None:
        theme, notices = self._parts.theme, self._parts.notices
        self._file = Pill(theme, "file", "Open config.toml", opens=False)
        self._file.clicked.connect(self.file_requested)
        self._side = framed(column(self.search, self.contents, self._file, gap=8, margins=(8, 20, 8, 8)), "side")
        self._fit_side()
        theme.changed.connect(self._fit_side)
        self.faults.setContentsMargins(26, 12, 26, 0)
        notices.setContentsMargins(26, 6, 26, 12)
        self.setLayout(row(self._side, column(self.faults, self._stack, notices, gap=0), gap=0))

    def _fit_side(self) -> None:
        self._side.setFixedWidth(self._parts.theme.text_size * 8 + 78)

    def _show_page(self) -> None:
        if self._stack.currentWidget() is not self.page:
            self._parts.notices.clear()
        self._stack.setCurrentWidget(self.page)

    def _follow_settings(self) -> None:
        if self.isVisible():
            self._show_fault()
            self.page.refresh()

    def _show_fault(self) -> None:
        fault = self._preferences.fault
        if fault != self._fault or not self.faults.shown:
            self._fault = fault
            self.faults.clear()
            if fault:
                text = f"{fault} Until then, nothing is saved to it."
                self.faults.warn(text, ("Open the file", self.file_requested.emit))


def _widgets(within: QWidget) -> Iterator[QWidget]:
    """Yields a widget and those inside it that are shown or have the focus, in reading order."""
    yield within
    if within.focusPolicy() == Qt.FocusPolicy.NoFocus:  # what is inside a control is its own affair
        children = within.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
        focus = within.window().focusWidget()
        shown = [one for one in children if one.isVisible() or one is focus or (focus and one.isAncestorOf(focus))]
        for child in sorted(shown, key=cmp_to_key(_reading_order)):
            yield from _widgets(child)


def _reading_order(one: QWidget, other: QWidget) -> int:
    """Compares by height, and from left to right if one stands beside the other."""
    a, b = one.geometry(), other.geometry()
    beside = a.top() <= b.bottom() and b.top() <= a.bottom()
    return a.left() - b.left() if beside else a.top() - b.top()
