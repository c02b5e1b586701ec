"""The field that finds a setting on any page, by its words or by its key in `config.toml`."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from rolltop.ui.settings.page import SECTION, Page, Row
from rolltop.ui.widgets.choice_list import ChoiceList, ListChoice
from rolltop.ui.widgets.controls import IconLabel, field, label
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme


class SettingsSearch(QWidget):
    """Emits `found` with a page's name and a widget on it, and `toggled` with whether its list is shown."""

    found = Signal(object)
    toggled = Signal(bool)

    def __init__(self, theme: Theme, names: Sequence[str], page_named: Callable[[str], Page]) -> None:
        super().__init__()
        self._names, self._page_named, self._searching = names, page_named, LatestTask()
        self.field, self.hits = field("Search the settings", "Search"), ChoiceList(theme, "Settings found", True)
        self._none = label("Nothing found. Try another word.", "small", wrap=True)
        self._none.setContentsMargins(10, 4, 10, 0)
        self.hits.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        box = framed(row(IconLabel(theme, "search", size=14), self.field, gap=3, margins=(10, 0, 0, 0)), "search")
        self.setLayout(column(box, self._none, self.hits, gap=8))
        self._none.hide()
        self.hits.hide()
        self.hits.chosen.connect(self.found)
        self.field.textChanged.connect(self._follow)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.field.text() and event.key() == Qt.Key.Key_Escape:
            self.field.clear()
        elif not self.hits.handle_key(event):
            super().keyPressEvent(event)

    def _follow(self, typed: str) -> None:
        words = _plain(typed).split()
        self._searching.cancel()
        self._none.hide()
        self.hits.setVisible(bool(words))
        self.toggled.emit(bool(words))
        if words:
            self._searching.start(self._search(words))
        else:
            self.hits.set_choices([])

    async def _search(self, words: list[str]) -> None:
        hits = []
        for name in self._names:
            while not self._page_named(name).complete:
                await asyncio.sleep(0.002)
            for title, more, widget in _entries(name, self._page_named(name)):
                if all(word in _plain(f"{title} {more}") for word in words):
                    hits.append(ListChoice(title, (name, widget), "" if title == name else name))
        hits.sort(key=lambda hit: not all(word in _plain(hit.title) for word in words))
        self.hits.set_choices(hits)
        self._none.setVisible(not hits)


def _entries(name: str, page: Page) -> Iterator[tuple[str, str, QWidget]]:
    """Yields the title, the other words and the widget of the page, and of each of its sections and settings."""
    yield name, page.accessibleDescription(), page
    for one in page.findChildren(QWidget, SECTION):
        untitled = (row.key for row in one.findChildren(Row) if not row.accessibleDescription())
        yield one.accessibleName(), " ".join([one.accessibleDescription(), *untitled]), one
    for setting in page.findChildren(Row):
        title, _, about = setting.accessibleDescription().partition("\n")
        if title and setting.key:
            yield title, f"{about} {setting.key}", setting


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.casefold())
