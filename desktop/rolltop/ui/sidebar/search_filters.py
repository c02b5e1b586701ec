"""The project and the span of time that the sidebar's search keeps to, and the buttons that show them."""

import math
from datetime import date, datetime, time, timedelta

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from rolltop.core.record import Record
from rolltop.store.sessions import SessionRecord
from rolltop.ui.state.session_catalog import SessionCatalog
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.controls import IconButton, Pill
from rolltop.ui.widgets.formatting import short_path, workspace_name
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.theme import Theme

ALL_PROJECTS, ANY_TIME = "All projects", "Any time"
LAST_MOMENT = 32_000_000_000  # in the year 2984; an imported session may claim any time


class SearchFilter(Record, frozen=True):
    """It is false if it lets everything through. A `project` of "" stands for the chats."""

    project: str | None = None
    period: str = ANY_TIME
    since: float = 0
    before: float = math.inf

    def __bool__(self) -> bool:
        return self != SearchFilter()

    def sessions(self, catalog: SessionCatalog) -> dict[str, SessionRecord]:
        """The sessions of the project, with its worktrees, that were going on in the period."""
        if not self:
            return catalog.records
        records = catalog.records.values()
        folders = {
            one for one in {record.workspace for record in records} if self.project in (None, catalog.project(one))
        }
        return {
            one.id: one
            for one in records
            if one.workspace in folders and one.updated >= self.since and one.created < self.before
        }


class SearchFilters(QWidget):
    """A row under the search field. It shows during a search, or once `button` is pressed."""

    changed = Signal()

    def __init__(self, theme: Theme, catalog: SessionCatalog) -> None:
        super().__init__()
        self._catalog = catalog
        self.filter = SearchFilter()
        self.project = _Narrow(theme, "folder", "Project", ALL_PROJECTS)
        self.date = _Narrow(theme, "clock", "Date", ANY_TIME)
        self.button = IconButton(theme, "filter", "Search by project and date", 22, self._toggle)
        self.button.setCheckable(True)
        self.setLayout(row(self.project, self.date, None, gap=0, margins=(0, 0, 0, 4)))
        self.hide()

    def show_for(self, searching: bool) -> None:
        self.setVisible(searching or self.button.isChecked())

    def show_filter(self, chosen: SearchFilter) -> None:
        self.filter = chosen
        self.project.show_text(ALL_PROJECTS if chosen.project is None else _project_name(chosen.project))
        self.date.show_text(chosen.period)
        self.button.setChecked(bool(chosen))
        self.changed.emit()

    def clear(self) -> None:
        self.show_filter(SearchFilter())

    def project_choices(self) -> list[ListChoice]:
        chats = [""] * any(not record.workspace for record in self._catalog.records.values())
        return [
            self._choice(
                ALL_PROJECTS if folder is None else _project_name(folder),
                replace(self.filter, project=folder),
                short_path(folder) if folder else "",
            )
            for folder in (None, *self._catalog.workspaces(), *chats)
        ]

    def date_choices(self) -> list[ListChoice]:
        """Lists the recent periods, and then each month in which a session began or was last used."""
        today = date.today()
        spans = {ANY_TIME: (0, math.inf), "Today": (_start(today), math.inf)}
        spans["Yesterday"] = _start(today - timedelta(1)), _start(today)
        for name, days in (("Past week", 7), ("Past month", 31), ("Past year", 365)):
            spans[name] = _start(today - timedelta(days)), math.inf
        moments = (moment for one in self._catalog.records.values() for moment in (one.created, one.updated))
        months = {date.fromtimestamp(moment).replace(day=1) for moment in moments if 86400 * 40 < moment < LAST_MOMENT}
        for month in sorted(months, reverse=True):
            spans[f"{month:%b %Y}"] = _start(month), _start((month + timedelta(32)).replace(day=1))
        return [self._choice(name, SearchFilter(self.filter.project, name, *span)) for name, span in spans.items()]

    def _choice(self, title: str, value: SearchFilter, detail: str = "") -> ListChoice:
        return ListChoice(title, value, detail, current=value == self.filter)

    def _toggle(self) -> None:
        if self.button.isChecked():
            self.show()
        else:
            self.clear()


class _Narrow(Pill):
    NARROWEST = 60

    def __init__(self, theme: Theme, icon: str, name: str, value: str) -> None:
        super().__init__(theme, icon, name, value, opens=False)


def _project_name(folder: str) -> str:
    return workspace_name(folder) if folder else "Chats"


def _start(day: date) -> float:
    return datetime.combine(day, time()).timestamp()
