"""The sidebar widget, which shows the list of sessions, or search results while a query is typed."""

import asyncio
import re

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from rolltop.store.search import SearchIndex, SearchScope, match_pattern
from rolltop.store.sessions import SessionRecord
from rolltop.ui.sidebar.search_filters import SearchFilter, SearchFilters
from rolltop.ui.sidebar.session_list import SessionList, SidebarGroups, SidebarRow
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.choice_list import ChoiceList, ListChoice
from rolltop.ui.widgets.controls import IconButton, IconLabel, Pill, field, label
from rolltop.ui.widgets.formatting import age, session_name, workspace_name
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme
from rolltop.ui.window.frame import HEADER_HEIGHT

TYPING_SECONDS = 0.08
MOST_BY_NAME, MOST_LISTED = 10, 200
NO_HITS = "No session holds these words. Try fewer, or press Esc."
NONE_WITHIN = "Nothing matches within these filters. Widen them, or press Esc."


class Sidebar(QWidget):
    opened = Signal(str, int)  # a session's id, and the entry to jump to or 0
    left = Signal()

    def __init__(self, theme: Theme, catalog: SessionCatalog, index: SearchIndex) -> None:
        super().__init__()
        self._catalog, self._index = catalog, index
        self._outline = SidebarGroups()
        self._current: SessionRecord | None = None
        self._searching = LatestTask()
        self.field = field("Search all sessions", "Search")
        self.sessions = SessionList(theme)
        self.hits = ChoiceList(theme, "Search results", stacked=True)
        self.new_button = IconButton(theme, "plus", "New session")
        self.open_button = Pill(theme, "folder", "Open a folder", opens=False)
        self.settings_button = IconButton(theme, "settings", "Settings")
        self._no_hits = label(NO_HITS, "small", wrap=True)
        self.filters = SearchFilters(theme, catalog)
        self._lay_out(theme)
        self.field.textChanged.connect(self._follow_query)
        self.filters.changed.connect(self._follow_query)
        self.field.installEventFilter(self)
        self.sessions.picked.connect(self._pick)
        self.hits.chosen.connect(lambda place: self.opened.emit(*place))
        catalog.changed.connect(self._show_sessions)
        catalog.changed.connect(self._drop_deleted_hits)

    def show_current(self, record: SessionRecord) -> None:
        self._current = record
        self._show_sessions()

    def end_search(self) -> None:
        self.field.clear()
        self.filters.clear()

    def neighbour(self, step: int) -> str:
        ids = [row.key for row in self.sessions.rows if row.kind == "session"]
        return ids[(ids.index(self.sessions.open_session) + step) % len(ids)]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        if self._pages.currentWidget() is self.hits:
            return self.hits.handle_key(event)
        if event.key() == Qt.Key.Key_Down:
            self.sessions.setFocus()
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.end_search()
            self.left.emit()

    def _lay_out(self, theme: Theme) -> None:
        search = framed(
            row(IconLabel(theme, "search", size=14), self.field, self.filters.button, gap=0, margins=(7, 0, 3, 0)),
            "search",
        )
        top = framed(row(column(None, search, None), self.new_button, gap=4))
        top.setFixedHeight(HEADER_HEIGHT)
        self._no_hits.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._no_hits.setMargin(8)
        self._pages = QStackedWidget()
        for page in (self.sessions, self.hits, self._no_hits):
            self._pages.addWidget(page)
        bottom = row(self.open_button, None, self.settings_button, margins=(0, 6, 0, 5))
        self.setLayout(column(top, self.filters, self._pages, bottom, gap=0, margins=(8, 0, 8, 0)))

    def _show_sessions(self) -> None:
        if self._current:
            self.sessions.show_rows(self._outline.rows(self._current, self._catalog), self._current.id)

    def _drop_deleted_hits(self) -> None:
        kept = [hit for hit in self.hits.choices if hit.value[0] in self._catalog.records]
        if len(kept) < len(self.hits.choices):
            self.hits.set_choices(kept)
            self._follow_query()

    def _pick(self, row: SidebarRow) -> None:
        if row.kind == "session":
            self.opened.emit(row.key, 0)
        elif row.kind == "group":
            self._outline.fold(row.key)
        else:
            self._outline.show_more(row.key)
        self._show_sessions()

    def _follow_query(self) -> None:
        query, within = self.field.text().strip(), self.filters.filter
        self.filters.show_for(bool(query))
        if query or within:
            self._searching.start(self._search(query, within))
        else:
            self._searching.cancel()
            self._pages.setCurrentWidget(self.sessions)

    async def _search(self, query: str, within: SearchFilter) -> None:
        await asyncio.sleep(TYPING_SECONDS)
        records = within.sessions(self._catalog)
        choices, self.hits.highlighted = await asyncio.to_thread(self._find, query, within, records)
        self.hits.set_choices(choices)
        self._no_hits.setText(NONE_WITHIN if within else NO_HITS)
        self._pages.setCurrentWidget(self.hits if choices else self._no_hits)

    def _find(
        self, query: str, within: SearchFilter, records: dict[str, SessionRecord]
    ) -> tuple[list[ListChoice], re.Pattern[str]]:
        """Finds sessions by title, and then messages in the search index, which holds no titles."""
        named = [one for one in records.values() if one.name and query.casefold() in one.title.casefold()]
        choices = [
            ListChoice(session_name(one), (one.id, 0), self._project_name(one), age(one.updated))
            for one in named[: MOST_BY_NAME if query else MOST_LISTED]
        ]
        words, scope = match_pattern(query), SearchScope(tuple(records), within.since, within.before)
        for hit in self._index.find(query, scope=scope if within else None):
            if record := records.get(hit.session):
                place = hit.session, hit.entry
                choices.append(ListChoice(session_name(record), place, _near(hit.excerpt, words), age(hit.ts)))
        return choices, words

    def _project_name(self, record: SessionRecord) -> str:
        return workspace_name(self._catalog.project(record.workspace))


def _near(excerpt: str, words: re.Pattern[str]) -> str:
    """Cuts an excerpt to start just before the match, since the sidebar is narrow."""
    match = found.start() if (found := words.search(excerpt)) else 0
    start = excerpt.find(" ", max(0, match - 12), match) + 1 or match
    return f"…{excerpt[start:]}" if match > 12 else excerpt
