"""The transcript of the session in view. Each public method is an action that the window can bind."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QMargins, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent
from PySide6.QtWidgets import QToolButton, QVBoxLayout, QWidget

from rolltop.agent.session import Session
from rolltop.core.commands import BringBack, Continue, Drop, SetPin, Unfold
from rolltop.core.entries import Assistant, Entry, Fold, Pin, Restore, ToolResult, TurnEnd, User
from rolltop.core.events import Appended, Event, HeadMoved, Idle, TurnStarted
from rolltop.ui import icons
from rolltop.ui.pane import COLUMN_EMS, MARGIN
from rolltop.ui.tasks import Latest, spawn
from rolltop.ui.theme import Theme
from rolltop.ui.transcript.badges import Badges
from rolltop.ui.transcript.column import Anchor
from rolltop.ui.transcript.empty import FILTERED, NO_ROWS, EmptyState
from rolltop.ui.transcript.expansion import Expansion
from rolltop.ui.transcript.find_bar import FindBar
from rolltop.ui.transcript.finder import Finder
from rolltop.ui.transcript.folds import read_folds
from rolltop.ui.transcript.message_rows import REASONING
from rolltop.ui.transcript.other_widgets import PicturesWidget
from rolltop.ui.transcript.outline import Outline
from rolltop.ui.transcript.reader import Reader
from rolltop.ui.transcript.rows import Action, Ask, Copy, Line, Pictures, Resume, UndoFold
from rolltop.ui.transcript.scan import Kind
from rolltop.ui.transcript.source import Place, Source
from rolltop.ui.transcript.style import Style
from rolltop.ui.transcript.tool_rows import card_name

MOST_BOOKMARKS = 200
MARGINS = QMargins(MARGIN, 20, MARGIN, 20)


@dataclass
class _Bookmark:
    """How a session was left."""

    expansion: Expansion = field(default_factory=Expansion)
    anchor: Anchor | None = None


@dataclass
class _Shown:
    session: Session
    outline: Outline
    finder: Finder
    unsubscribe: Callable[[], None]


class Transcript(QWidget):
    open_path = Signal(str, int)
    menu_requested = Signal(int, QPoint)  # an entry's id, and where on the screen
    asked = Signal(str, object)  # an `Ask`'s name, and what it is about
    attended = Signal(object, QPoint)  # as the badges say

    def __init__(self, theme: Theme, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._look = Style(theme, self)
        self._shown: _Shown | None = None
        self._bookmarks: dict[str, _Bookmark] = {}
        self._bar: FindBar | None = None
        self._folding = Latest()
        self.reader = Reader(self._look, MARGINS, COLUMN_EMS, self)
        self.reader.setAccessibleName("Transcript")
        self.reader.sheet.setAutoFillBackground(True)  # only an opaque widget scrolls without repainting
        self.reader.makers[Pictures] = partial(PicturesWidget, read=self._read_blob)
        self.reader.open_path.connect(self.open_path)
        self.reader.acted.connect(self._act)
        self.reader.arranged.connect(self._arranged)
        self._badges = Badges(self.reader)
        self._badges.pin_asked.connect(self._set_pin)
        self._badges.attended.connect(self.attended)
        self._empty = EmptyState(self._look, self.reader)
        self._latest = QToolButton(self.reader)
        self._latest.setObjectName("latest")
        self._latest.setToolTip("Jump to the latest")
        self._latest.hide()
        self._latest.setAccessibleName("Jump to the latest")
        self._latest.clicked.connect(self.scroll_to_end)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)
        self._layout.addWidget(self.reader, 1)
        self.setFocusProxy(self.reader)

    def show_session(self, session: Session | None) -> None:
        if self._shown and self._shown.session is session:
            return
        self.close_find()
        self._leave()
        if session is None:
            self.reader.show_source(Source(), None)
        else:
            self._enter(session)

    def jump_to(self, entry_id: int, sought: str = "") -> None:
        """If the entry holds the words that were `sought`, or one of them, they are found in it."""
        if shown := self._shown:
            shown.outline.refresh()
            if (index := shown.outline.pages.branch.index(entry_id)) is not None:
                self._drop_filter()
                shown.finder.jump(index)
                text = shown.outline.pages[index].body.text.lower()
                if words := next((one for one in (sought.strip(), *sought.split()) if one.lower() in text), ""):
                    self._open_bar().field.setText(words)
                    shown.finder.find(words, index)

    def open_find(self) -> None:
        bar = self._open_bar()
        bar.field.selectAll()
        bar.field.setFocus()

    def find_next(self) -> None:
        self._step(1)

    def find_previous(self) -> None:
        self._step(-1)

    def close_find(self) -> None:
        """Also ends the filter, so that nothing stays hidden with no sign of it."""
        if self._bar and not self._bar.isHidden():
            self._bar.field.clear()
            self._bar.set_kind("all")
            if self._bar.isAncestorOf(self.window().focusWidget() or self):
                self.reader.setFocus()
            self._bar.hide()

    def set_filter(self, kind: Kind) -> None:
        self._open_bar().set_kind(kind)

    def next_error(self) -> None:
        if self._shown:
            self._drop_filter()
            self._shown.finder.next_error()

    def expand_all(self) -> None:
        self._set_all(True)

    def collapse_all(self) -> None:
        self._set_all(False)

    def scroll_to_start(self) -> None:
        self.reader.put(Place(0, 0), MARGINS.top())

    def scroll_to_end(self) -> None:
        self.reader.follow()

    def page_up(self) -> None:
        self.reader.turn_page(-1)

    def page_down(self) -> None:
        self.reader.turn_page(1)

    def copy(self) -> None:
        self.reader.copy()

    def has_selection(self) -> bool:
        return self.reader.has_selection()

    def current_entry(self) -> Entry | None:
        """The message that the keys are on, else the one under the mouse, else the last in sight."""
        reader = self.reader
        places = [reader.focused, reader.pointed, *sorted(reader.placed, reverse=True)]
        entries = filter(None, map(self._entry_at, places))
        return next((entry for entry in entries if isinstance(entry.body, User | Assistant | ToolResult)), None)

    def copy_message(self) -> None:
        if entry := self.current_entry():
            self.reader.act(Copy(entry.body.text))

    def toggle_pin(self) -> None:
        if entry := self.current_entry():
            self._set_pin(entry.id, entry.id not in self._badges.pins)

    def is_unseen(self, entry_id: int) -> bool:
        outline = self._shown.outline if self._shown else None
        return outline is not None and outline.pages.branch.index(entry_id) in outline.folds.unseen

    def current_fold(self) -> int | None:
        """The fold that the keys are on, or else the latest."""
        widget = self.reader.placed.get(self.reader.focused) if self.reader.focused else None
        if widget and isinstance(widget.row, Line) and isinstance(widget.row.button, UndoFold):
            return widget.row.button.fold
        return self._shown.outline.folds.latest() if self._shown else None

    def propose(self, change: Drop | BringBack | Unfold) -> None:
        from rolltop.ui.context.changes import propose

        if self._shown:
            spawn(propose(self, self._shown.session, change))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._bar and not self._bar.isHidden():
            self.close_find()
        else:
            event.ignore()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        reader, point = self.reader, event.globalPos()
        place = reader.place_at(reader.mapFromGlobal(point).y())
        if event.reason() == QContextMenuEvent.Reason.Keyboard and reader.current in reader.placed:
            place = reader.current
            point = reader.placed[place].mapToGlobal(QPoint(0, self._look.leading))
        if entry := self._entry_at(place):
            self.menu_requested.emit(entry.id, point)

    def _enter(self, session: Session) -> None:
        bookmark = self._bookmarks[session.id] = self._bookmarks.pop(session.id, _Bookmark())
        if len(self._bookmarks) > MOST_BOOKMARKS:
            del self._bookmarks[next(iter(self._bookmarks))]
        outline = Outline(session, bookmark.expansion, self._look.background, self.reader.request)
        finder = Finder(self.reader, outline)
        finder.said.connect(self._say)
        self._shown = _Shown(session, outline, finder, session.subscribe(partial(self._hear, session)))
        self.destroyed.connect(self._shown.unsubscribe)
        self._badges.pins = set(session.pins())
        self.reader.show_source(outline, bookmark.anchor)
        self._folding.start(self._show_folds(self._shown))

    async def _show_folds(self, shown: _Shown) -> None:
        shown.outline.show_folds(await read_folds(shown.session))

    def _leave(self) -> None:
        if shown := self._shown:
            self._bookmarks[shown.session.id].anchor = self.reader.anchor
            self.destroyed.disconnect(shown.unsubscribe)
            shown.unsubscribe()
            self._folding.cancel()
            shown.finder.close()
            shown.outline.close()
        self._shown = None
        self.reader.forget_places()

    def _hear(self, session: Session, event: Event) -> None:
        """Only takes note. The work is done in the next frame, once for all events."""
        if self._shown is None or self._shown.session is not session:
            return  # an earlier listener to this very event has switched sessions
        match event:
            case Appended(entry):
                self._appended(self._shown, entry)
            case TurnStarted() | Idle():
                self._shown.outline.note(None)
            case HeadMoved():
                self._leave()
                self._enter(session)
                self._search()
        self.reader.request()

    def _appended(self, shown: _Shown, entry: Entry) -> None:
        outline = shown.outline
        match entry.body:
            case Pin(entries=ids, pinned=pinned):
                self._badges.pins = self._badges.pins.union(ids) if pinned else self._badges.pins.difference(ids)
            case Assistant():
                outline.expansion.settle(REASONING, entry.id)
            case ToolResult(call=call):
                outline.expansion.settle(card_name(call), entry.id)
            case TurnEnd() if self.reader.anchor:
                outline.keep_open(max(self.reader.placed, default=Place(0, 0)).section)
        if isinstance(entry.body, Fold | Restore | Pin):
            self._folding.start(self._show_folds(shown))
        outline.note(entry)
        shown.finder.note(entry)

    def _arranged(self) -> None:
        reader, latest = self.reader, self._latest
        self._empty.setVisible(not reader.placed)
        if not reader.placed:
            self._empty.setGeometry(reader.rect())
            filtered = self._bar is not None and self._bar.kind != "all"
            self._empty.say(*(FILTERED if filtered else NO_ROWS))
        elif self._shown:
            self._shown.outline.look_around(min(reader.placed).section)
        if reader.anchor:
            latest.setIcon(icons.icon("arrow-down", self._look.palette.text))
            # Beside the column it covers no text, and does not keep the column from scrolling by its pixels.
            left = min(reader.sheet.geometry().right() + 12, reader.width() - 44)
            latest.setGeometry(left, reader.height() - 42, 30, 30)
        latest.setVisible(reader.anchor is not None)

    def _entry_at(self, place: Place | None) -> Entry | None:
        pages = self._shown.outline.pages if self._shown else None
        return pages[place.section] if pages and place and place.section < len(pages) else None

    def _open_bar(self) -> FindBar:
        if self._bar is None:
            self._bar = FindBar(self._look, self)
            self._bar.changed.connect(self._search)
            self._bar.stepped.connect(self._step)
            self._bar.closed.connect(self.close_find)
            self._layout.insertWidget(0, self._bar)
        self._bar.show()
        return self._bar

    def _search(self) -> None:
        if self._shown and self._bar:
            self._shown.finder.filter(self._bar.kind)
            self._shown.finder.find(self._bar.field.text())

    def _drop_filter(self) -> None:
        if self._bar and self._bar.kind != "all":
            self.close_find()

    def _step(self, step: int) -> None:
        if self._shown and self._shown.finder.query:
            self._shown.finder.step(step)
        else:
            self.open_find()

    def _say(self, text: str) -> None:
        if self._bar:
            self._bar.count.setText(text)

    def _set_all(self, open: bool) -> None:
        if self._shown:
            self._shown.outline.expansion.set_all(open)
            self._shown.outline.forget()
            self.reader.request()

    def _set_pin(self, entry: int, pinned: bool) -> None:
        if self._shown:
            self._shown.session.tell(SetPin(entry, pinned))

    def _act(self, action: Action) -> None:
        if isinstance(action, UndoFold):
            self.propose(Unfold(action.fold))
        if isinstance(action, Ask):
            self.asked.emit(action.name, action.about)
        if isinstance(action, Resume) and self._shown:
            self._shown.session.tell(Continue())
            self.reader.follow()

    def _read_blob(self, digest: str) -> bytes:
        shown = self._shown
        return shown.session.blobs.get(digest) if shown else b""
