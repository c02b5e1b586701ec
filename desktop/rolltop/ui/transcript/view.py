"""The transcript widget of a session. Each public method is an action that a command can run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QMargins, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QToolButton, QWidget

from rolltop.agent.session import Session
from rolltop.core.commands import BringBack, Continue, Drop, SetPin, StopShell, Unfold
from rolltop.core.entries import Assistant, Entry, Fold, Pin, Restore, ToolResult, TurnEnd, User
from rolltop.core.events import Appended, Event, HeadMoved, Idle, TurnStarted
from rolltop.ui.transcript.empty_state import FILTERED, NO_ROWS, EmptyState
from rolltop.ui.transcript.file_links import FileLinks, LinkedTextWidget
from rolltop.ui.transcript.find_bar import TranscriptSearch
from rolltop.ui.transcript.finder import TranscriptFinder
from rolltop.ui.transcript.images import ImagesWidget
from rolltop.ui.transcript.outline_rail import OutlineRail
from rolltop.ui.transcript.pin_badges import PinBadges
from rolltop.ui.transcript.rows.entries import REASONING
from rolltop.ui.transcript.rows.expansion import Expansion
from rolltop.ui.transcript.rows.folds import read_folds
from rolltop.ui.transcript.rows.row import (
    ContinueTurn,
    CopyText,
    ImagesRow,
    LineRow,
    OpenImages,
    RowAction,
    RunCommand,
    TextRow,
    UndoFold,
    VersionsRow,
)
from rolltop.ui.transcript.rows.tool_calls import card_name
from rolltop.ui.transcript.rows.user_shell import STOP_SHELL
from rolltop.ui.transcript.session_rows import SessionRows
from rolltop.ui.transcript.versions_widget import VersionsWidget
from rolltop.ui.transcript.virtual_list.layout import Anchor
from rolltop.ui.transcript.virtual_list.row_view import RowView
from rolltop.ui.transcript.virtual_list.source import RowIndex, RowSource
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.widgets import icons
from rolltop.ui.widgets.layouts import column
from rolltop.ui.widgets.tasks import LatestTask, spawn
from rolltop.ui.widgets.theme import COLUMN_EMS, MARGIN, Theme

MOST_BOOKMARKS = 200
AFTER_REQUEST_SECONDS = 0.1
MARGINS = QMargins(MARGIN, 20, MARGIN, 20)


@dataclass
class _SavedView:
    """The expansion and scroll position that a session had when the user left it."""

    expansion: Expansion = field(default_factory=Expansion)
    anchor: Anchor | None = None


@dataclass
class _ShownSession:
    session: Session
    model: SessionRows
    finder: TranscriptFinder
    unsubscribe: Callable[[], None]


class TranscriptView(QWidget):
    open_path = Signal(str, int)
    images_opened = Signal(object, int)  # a message's images, and which to show first
    menu_requested = Signal(int, QPoint)  # an entry's id, and where on the screen
    asked = Signal(str, object)  # an `Ask`'s name, and what it is about
    active_message_changed = Signal(object, QPoint)  # as the badges say

    def __init__(self, theme: Theme, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._style = RowStyle(theme, self)
        self._shown: _ShownSession | None = None
        self._bookmarks: dict[str, _SavedView] = {}
        self._folding, self._outlining = LatestTask(), LatestTask()
        self.row_view = RowView(self._style, MARGINS, COLUMN_EMS, self)
        self.row_view.setAccessibleName("Transcript")
        self.row_view.canvas.setAutoFillBackground(True)  # only an opaque widget scrolls without repainting
        self.row_view.widget_types[ImagesRow] = partial(ImagesWidget, read=self._read_blob)
        self._links = FileLinks(self, self.row_view.request)
        self.row_view.widget_types[TextRow] = partial(LinkedTextWidget, links=self._links)
        self.row_view.widget_types[VersionsRow] = partial(VersionsWidget, theme)
        self.row_view.open_path.connect(self.open_path)
        self.row_view.action_triggered.connect(self._act)
        self.row_view.arranged.connect(self._arranged)
        self._badges = PinBadges(self.row_view)
        self._badges.pin_asked.connect(self._set_pin)
        self._badges.active_message_changed.connect(self.active_message_changed)
        self.rail = OutlineRail(self.row_view)
        self._empty = EmptyState(self._style, self.row_view)
        self._latest = QToolButton(self.row_view)
        self._latest.setObjectName("latest")
        self._latest.setToolTip("Jump to the latest")
        self._latest.setAccessibleName("Jump to the latest")
        self._latest.hide()
        self._latest.clicked.connect(self.scroll_to_end)
        layout = column(self.row_view, gap=0, grow=self.row_view)
        self.setLayout(layout)
        self.search = TranscriptSearch(self, layout, self.row_view, self._style)
        self.setFocusProxy(self.row_view)

    def show_session(self, session: Session | None) -> None:
        if self._shown and self._shown.session is session:
            return
        self.search.close()
        self._leave()
        if session is None:
            self.row_view.show_source(RowSource(), None)
        else:
            self._links.show_workspace(session.workspace)
            self._enter(session)

    def jump_to(self, entry_id: int, sought: str = "") -> None:
        """Scrolls to an entry, and highlights the words `sought`, or one of them, if the entry holds them."""
        if shown := self._shown:
            shown.model.refresh()
            if (index := shown.model.entries.branch.index(entry_id)) is not None:
                self.search.drop_filter()
                shown.finder.jump(index)
                text = shown.model.entries[index].body.text.lower()
                if words := next((one for one in (sought.strip(), *sought.split()) if one.lower() in text), ""):
                    self.search.show_words(words)
                    shown.finder.find(words, index)

    def expand_all(self) -> None:
        self._set_all(True)

    def collapse_all(self) -> None:
        self._set_all(False)

    def scroll_to_start(self) -> None:
        self.row_view.put(RowIndex(0, 0), MARGINS.top())

    def scroll_to_end(self) -> None:
        self.row_view.follow()

    def page_up(self) -> None:
        self.row_view.turn_page(-1)

    def page_down(self) -> None:
        self.row_view.turn_page(1)

    def copy(self) -> None:
        self.row_view.copy()

    def has_selection(self) -> bool:
        return self.row_view.has_selection()

    def files_in_sight(self) -> list[str]:
        return self._links.in_sight()

    def current_entry(self) -> Entry | None:
        """Returns the focused message, else the one under the mouse, else the last in view."""
        row_view = self.row_view
        places = [row_view.focused, row_view.pointed, *sorted(row_view.placed, reverse=True)]
        entries = filter(None, map(self._entry_at, places))
        return next((entry for entry in entries if isinstance(entry.body, User | Assistant | ToolResult)), None)

    def copy_message(self) -> None:
        if entry := self.current_entry():
            self.row_view.act(CopyText(entry.body.text))

    def toggle_pin(self) -> None:
        if entry := self.current_entry():
            self._set_pin(entry.id, entry.id not in self._badges.pins)

    def is_unseen(self, entry_id: int) -> bool:
        model = self._shown.model if self._shown else None
        return model is not None and model.entries.branch.index(entry_id) in model.folds.unseen

    def current_fold(self) -> int | None:
        """Returns the id of the focused fold, or else of the latest."""
        widget = self.row_view.placed.get(self.row_view.focused) if self.row_view.focused else None
        if widget and isinstance(widget.row, LineRow) and isinstance(widget.row.button, UndoFold):
            return widget.row.button.fold
        return self._shown.model.folds.latest() if self._shown else None

    def propose(self, change: Drop | BringBack | Unfold) -> None:
        from rolltop.ui.widgets.context_change import confirm_change  # loads the planner of folds

        if self._shown:
            spawn(confirm_change(self, self._shown.session, change))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.search.is_open:
            self.search.close()
        else:
            event.ignore()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        row_view, point = self.row_view, event.globalPos()
        place = row_view.place_at(row_view.mapFromGlobal(point).y())
        if event.reason() == QContextMenuEvent.Reason.Keyboard and row_view.current in row_view.placed:
            place = row_view.current
            point = row_view.placed[place].mapToGlobal(QPoint(0, self._style.leading))
        if entry := self._entry_at(place):
            self.menu_requested.emit(entry.id, point)

    def _enter(self, session: Session) -> None:
        bookmark = self._bookmarks[session.id] = self._bookmarks.pop(session.id, _SavedView())
        if len(self._bookmarks) > MOST_BOOKMARKS:
            del self._bookmarks[next(iter(self._bookmarks))]
        model = SessionRows(session, bookmark.expansion, self._style.workers, self.row_view.request)
        finder = TranscriptFinder(self.row_view, model)
        self.search.use(finder)
        self._shown = _ShownSession(session, model, finder, session.subscribe(partial(self._on_event, session)))
        self.destroyed.connect(self._shown.unsubscribe)
        self._badges.pins = set(session.pins())
        self.row_view.show_source(model, bookmark.anchor)
        self._folding.start(self._show_folds(self._shown))
        self.rail.show_prompts([])
        self._outlining.start(self._show_prompts(self._shown, 0))

    async def _show_prompts(self, shown: _ShownSession, delay: float) -> None:
        await asyncio.sleep(delay)
        self.rail.show_prompts(await asyncio.to_thread(lambda: shown.session.branch().ids_of(User)))
        shown.model.show_versions(await shown.session.prompt_versions())

    async def _show_folds(self, shown: _ShownSession) -> None:
        shown.model.show_folds(await read_folds(shown.session))

    def _leave(self) -> None:
        if shown := self._shown:
            self._bookmarks[shown.session.id].anchor = self.row_view.anchor
            self.destroyed.disconnect(shown.unsubscribe)
            shown.unsubscribe()
            self._folding.cancel()
            self._outlining.cancel()
            shown.finder.close()
            shown.model.close()
        self._shown = None
        self.search.use(None)
        self.row_view.forget_places()

    def _on_event(self, session: Session, event: Event) -> None:
        """Records an event of the session. The next frame does the work, once for all events."""
        if self._shown is None or self._shown.session is not session:
            return  # an earlier listener to this very event has switched sessions
        match event:
            case Appended(entry):
                self._appended(self._shown, entry)
            case TurnStarted() | Idle():
                self._shown.model.note(None)
            case HeadMoved():
                self._leave()
                self._enter(session)
                self.search.run()
        if isinstance(event, Appended | Idle | HeadMoved):
            self._links.check_again(thorough=not isinstance(event, Appended))
        self.row_view.request()

    def _appended(self, shown: _ShownSession, entry: Entry) -> None:
        model = shown.model
        match entry.body:
            case Pin(entries=ids, pinned=pinned):
                self._badges.pins = self._badges.pins.union(ids) if pinned else self._badges.pins.difference(ids)
            case User():
                self._outlining.start(self._show_prompts(shown, AFTER_REQUEST_SECONDS))
            case Assistant():
                model.expansion.carry_over(REASONING, entry.id)
            case ToolResult(call=call):
                model.expansion.carry_over(card_name(call), entry.id)
            case TurnEnd() if self.row_view.anchor:
                model.keep_open(max(self.row_view.placed, default=RowIndex(0, 0)).section)
        if isinstance(entry.body, Fold | Restore | Pin):
            self._folding.start(self._show_folds(shown))
        model.note(entry)
        shown.finder.note(entry)

    def _arranged(self) -> None:
        row_view, latest = self.row_view, self._latest
        self._empty.setVisible(not row_view.placed)
        if not row_view.placed:
            self._empty.setGeometry(row_view.rect())
            self._empty.show_text(*(FILTERED if self.search.is_filtered else NO_ROWS))
        elif self._shown:
            self._shown.model.prefetch_above(min(row_view.placed).section)
        if row_view.anchor:
            latest.setIcon(icons.icon("arrow-down", self._style.palette.text))
            # Beside the column it covers no text, and does not keep the column from scrolling by its pixels.
            left = min(row_view.canvas.geometry().right() + 12, row_view.width() - 44)
            latest.setGeometry(left, row_view.height() - 42, 30, 30)
        latest.setVisible(row_view.anchor is not None)

    def _entry_at(self, place: RowIndex | None) -> Entry | None:
        entries = self._shown.model.entries if self._shown else None
        return entries[place.section] if entries and place and place.section < len(entries) else None

    def _set_all(self, open: bool) -> None:
        if self._shown:
            self._shown.model.expansion.set_all(open)
            self._shown.model.forget()
            self.row_view.request()

    def _set_pin(self, entry: int, pinned: bool) -> None:
        if self._shown:
            self._shown.session.tell(SetPin(entry, pinned))

    def _act(self, action: RowAction) -> None:
        if isinstance(action, OpenImages):
            self.images_opened.emit(action.images, action.number)
        if isinstance(action, UndoFold):
            self.propose(Unfold(action.fold))
        if isinstance(action, RunCommand) and action.name == STOP_SHELL and self._shown:
            self._shown.session.tell(StopShell(str(action.about)))
        elif isinstance(action, RunCommand):
            self.asked.emit(action.name, action.about)
        if isinstance(action, ContinueTurn) and self._shown:
            self._shown.session.tell(Continue())
            self.row_view.follow()

    def _read_blob(self, digest: str) -> bytes:
        shown = self._shown
        return shown.session.blobs.get(digest) if shown else b""
