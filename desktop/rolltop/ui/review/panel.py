"""The review's panel: its bar, the file list and the diffs, for the session in view."""

from functools import partial

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QKeyEvent, QKeySequence, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from rolltop.agent.review.files import Scope
from rolltop.agent.review.notes import Comment
from rolltop.agent.session import Session
from rolltop.core.entries import Entry, Rewound, ToolResult, User
from rolltop.core.errors import RolltopError
from rolltop.core.events import Appended, Event, HeadMoved, Idle
from rolltop.ui.panels.panel import ContentOrHint, Panel
from rolltop.ui.review.bar import ReviewBar
from rolltop.ui.review.comment_editor import CommentEditor
from rolltop.ui.review.diff_view import DiffsView
from rolltop.ui.review.edits import ReviewEdits
from rolltop.ui.review.file_list import ICONS, FileList
from rolltop.ui.review.find_bar import ReviewFindBar
from rolltop.ui.review.keys import ACTIONS
from rolltop.ui.review.row_actions import RowActions
from rolltop.ui.review.scopes import EMPTY, ask_scope
from rolltop.ui.review.sheet import Mark, Position
from rolltop.ui.review.state import ReviewState
from rolltop.ui.review.watching import keep_fresh
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.chooser import Chooser
from rolltop.ui.widgets.controls import ENTER
from rolltop.ui.widgets.layouts import column, framed
from rolltop.ui.widgets.tasks import LatestTask, spawn
from rolltop.ui.widgets.theme import Theme

LIST_WIDTH, ROOM_FOR_LIST, ROOM_FOR_SIDES = 270, 780, 640
FOLLOW_MS = 60  # the list follows the scroll less often than each frame
RELEASE_MS = 120_000
_IN_MENU = ("comment", "", "stage", "revert", "undo", "more", "", "stage-file", "revert-file", "seen", "all", "open")
_BY_KEY = {QKeySequence(keys).toString(): name for name, (_, keys) in ACTIONS.items()}
_FINDS = (QKeySequence.StandardKey.Find, QKeySequence.StandardKey.FindNext, QKeySequence.StandardKey.FindPrevious)


class ReviewPanel(Panel):
    asked = Signal(str)  # "commit", "fill" or "split", which are not the panel's own to do
    refused = Signal(str)
    commented = Signal(str)  # a prompt
    focus_moved = Signal(QWidget, QWidget)  # the application's own signal, passed on for as long as the panel lives
    own_header = True

    def __init__(self, theme: Theme, chooser: Chooser) -> None:
        super().__init__(theme)
        self.state: ReviewState | None = None
        self._edits: ReviewEdits | None = None
        self._left: dict[str, tuple[Scope | None, tuple[Mark, ...]]] = {}  # where each session's review was
        self._latest_prompts: dict[str, int] = {}  # of each session, when its scope was chosen
        self._chooser, self._watching, self._wants_split = chooser, LatestTask(), False
        self.bar, self.view = ReviewBar(theme, self.run), DiffsView(theme)
        self.files, self.editor = FileList(self.view.sheet), CommentEditor(self.view)
        self.find_bar = ReviewFindBar(theme, self.view)
        self._side = framed(column(self.files, margins=(6, 6, 2, 6)))
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        splitter.addWidget(self._side)
        splitter.addWidget(framed(column(self.find_bar, self.view, gap=0)))
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([LIST_WIDTH, ROOM_FOR_LIST])
        self.body = ContentOrHint(column(splitter))
        self.body.hint.setContentsMargins(0, 14, 0, 0)
        self.setLayout(column(self.bar, self.body, gap=0, grow=self.body))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._release = QTimer(self, singleShot=True, interval=RELEASE_MS)
        self._release.timeout.connect(self._leave)
        self._returning = QTimer(self, singleShot=True, interval=0)
        self._returning.timeout.connect(lambda: self.show_session(self._session) if self._session else None)
        self.view.asked.connect(self.run)
        following = QTimer(self, singleShot=True, interval=FOLLOW_MS)
        following.timeout.connect(self._follow_view)
        self.view.moved.connect(lambda: following.isActive() or following.start())
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.view.customContextMenuRequested.connect(self._show_menu)
        self.files.picked.connect(lambda file: self.view.jump_to(Position(file, 0)))
        self.files.entered_file.connect(self.view.setFocus)
        self.editor.typed.connect(self._comment_typed)
        self.editor.closed.connect(self._comment_closed)

    def show_session(self, session: Session) -> None:
        self._release.stop()
        self._returning.stop()
        self._session = session
        if not self.state or self.state.session is not session:
            self._leave()
            scope, self.view.marks = self._left.pop(session.id, (None, ()))
            if not session.workspace:
                self.bar.show_state(None)
                self.body.show_hint("A chat has no files to review. Open a folder, with Ctrl+O.")
                return
            self.state = state = ReviewState(session)
            self._edits = ReviewEdits(state)
            state.scope, state.scope_was_chosen = scope or Scope(), bool(scope)
            state.in_view = self.view.marks[0].label if self.view.marks else ""
            state.changing.connect(self.view.note_place)
            state.changed.connect(self._show_state)
        self._show_state()
        if self.state.scope.turn and self._latest_prompts.get(session.id) != _latest_prompt(session):
            self.show_scope(None)  # the conversation has gone on since that turn was chosen
        self.state.refresh()
        self._watching.start(keep_fresh(self.state))

    def show_scope(self, scope: Scope | None) -> None:
        """With None, the review takes the session, or what is uncommitted if the session has changed nothing."""
        if state := self.state:
            state.scope_was_chosen = scope is not None
            self._latest_prompts[state.session.id] = _latest_prompt(state.session)
            if (scope := scope or Scope()) != state.scope:
                self.editor.finish()
                state.show_scope(scope)
                self.view.marks = ()
            state.refresh()

    def show_split(self, wanted: bool) -> None:
        """Side by side needs room, and gives way to the unified form while there is none."""
        self._wants_split, sheet = wanted, self.view.sheet
        self.bar.show_split(wanted, self.width() >= ROOM_FOR_SIDES)
        if (split := wanted and self.width() >= ROOM_FOR_SIDES) != sheet.split:
            self.view.note_place()
            sheet.split = split
            self.view.show_files(sheet.files)

    def point_at(self, about: str) -> None:
        self.show_scope(Scope("turn", int(about)))

    def on_event(self, event: Event) -> None:
        match event:
            case HeadMoved() if (
                self.state and (turn := self.state.scope.turn) and turn not in self.state.session.branch()
            ):
                self.show_scope(None)
            case Appended(Entry(body=ToolResult(diffs=(_, *_)) | Rewound())) | Idle() | HeadMoved() if self.state:
                self.state.refresh()

    def run(self, name: str) -> None:
        """Runs one of `ACTIONS`, or what a button asks for."""
        state, edits = self.state, self._edits
        if name == "close":
            self.close_requested.emit()
        elif name in ("commit", "fill", "split"):
            self.asked.emit(name)
        elif state and edits and name in ("scope", "file", "send"):
            spawn({"scope": self._pick_scope, "file": self._pick_file, "send": self._send}[name]())
        elif state and state.files and name == "find":
            self.find_bar.open()
        elif state and edits and state.files:
            try:
                RowActions(state, edits, self.view, self.editor, self.open_path.emit).run(name)
            except RolltopError as error:  # raised through a Qt event, its message would be rewritten
                self.refused.emit(str(error))

    def event(self, event: QEvent) -> bool:
        """The keys that search the transcript search the review while it has the focus."""
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and any(map(event.matches, _FINDS))
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        pressed = "/" if event.text() == "/" else QKeySequence(event.keyCombination()).toString().replace("Num+", "")
        if event.matches(_FINDS[0]):
            self.run("find")
        elif any(map(event.matches, _FINDS)):
            self.find_bar.find_next(1 if event.matches(_FINDS[1]) else -1)
        elif name := _BY_KEY.get(pressed.replace("Enter", "Return")):
            if not event.isAutoRepeat() or name.startswith(("next", "previous", "more")):
                self.run(name)
        elif event.key() in ENTER and self.view.hasFocus():
            self.run("enter")
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._side.setVisible(self.width() >= ROOM_FOR_LIST)
        self.show_split(self._wants_split)

    def showEvent(self, event: QShowEvent) -> None:
        if self._session and not event.spontaneous():  # as when the window comes back from the tray
            self._returning.start()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._watching.cancel()
            self._returning.stop()
            self._release.start()

    def _leave(self) -> None:
        """Lets go of the session's review, and remembers the place in it."""
        self._watching.cancel()
        if state := self.state:
            self.editor.finish()
            state.release()
            self._left[state.session.id] = state.scope if state.scope_was_chosen else None, self.view.marks
            state.changing.disconnect(self.view.note_place)
            state.changed.disconnect(self._show_state)
            self.state = self._edits = None

    def _show_state(self) -> None:
        if not (state := self.state):
            return
        self.view.show_files(state.files)
        self.files.show_files()
        self._follow_view()
        self.bar.show_state(state)
        hint = "Looking for changes…" if state.listing is None else state.trouble or EMPTY[state.scope.kind]
        if (hint := "" if state.files else hint) != self.body.hint.text() or (state.files and self.hasFocus()):
            focused = self.hasFocus()
            self.body.show_hint(hint)
            if focused and state.files:
                self.view.setFocus()

    def _follow_view(self) -> None:
        if self.state and self.state.files and self.view.sheet.files is self.state.files:
            if self.files.currentRow() != self.view.current.file:
                self.files.setCurrentRow(self.view.current.file)
            self.state.look_at(self.state.files[self.view.place[0].file].listed.label)

    def _show_menu(self, point: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy", QKeySequence.StandardKey.Copy, self.view.copy).setShortcutVisibleInContextMenu(True)
        for name in _IN_MENU:
            if name:
                action = menu.addAction(ACTIONS[name][0], QKeySequence(ACTIONS[name][1]), partial(self.run, name))
                action.setShortcutVisibleInContextMenu(True)
            else:
                menu.addSeparator()
        menu.popup(self.view.viewport().mapToGlobal(point))

    def _comment_typed(self) -> None:
        if self.state:
            self.state.save_notes()
            self.bar.show_state(self.state)

    def _comment_closed(self, comment: Comment) -> None:
        if self._edits:
            self._edits.remove_comments([] if comment.text else [comment])

    async def _pick_scope(self) -> None:
        if (state := self.state) and (scope := await ask_scope(state, self._chooser, self.bar.scope)):
            self.show_scope(scope if state is self.state else None)
            (self.view if self.view.isVisible() else self).setFocus()

    async def _pick_file(self) -> None:
        listed = [file.listed for file in self.view.sheet.files]
        choices = [ListChoice(one.label, one.label, icon=ICONS[one.change]) for one in listed]
        if (label := await self._chooser.ask("Go to a changed file", choices)) in self.files.labels:
            self.view.jump_to(Position(self.files.labels.index(label), 0))
            self.view.setFocus()

    async def _send(self) -> None:
        self.editor.finish()
        if (state := self.state) and self._edits:
            await self._edits.quoted()
            if state is self.state and self._edits:
                self.commented.emit(self._edits.take_message())


def _latest_prompt(session: Session) -> int:
    return max(session.branch().ids_of(User), default=0)
