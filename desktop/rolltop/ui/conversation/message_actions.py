"""The actions on a message of the transcript: the buttons shown over it on hover, and its context menu."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QFrame

from rolltop.core.commands import BringBack, Drop, SetPin
from rolltop.core.entries import Assistant, Entry, ToolResult, User
from rolltop.ui.conversation.view import ConversationView
from rolltop.ui.transcript.rows.row import CopyText, LineRow
from rolltop.ui.transcript.virtual_list.line_widget import TICK_MS
from rolltop.ui.transcript.virtual_list.source import RowIndex
from rolltop.ui.widgets.controls import IconButton, button
from rolltop.ui.widgets.dialogs import show_context_menu
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.theme import Theme

MenuItems = dict[str, Callable[[], object]]
SIZE = 22
COPY = "Copy the message"
# A command's icon and name, and whether it is for prompts or for replies. None is for both.
ACTIONS = {
    "edit": ("edit", "Edit and resend", True),
    "retry": ("retry", "Retry", None),
    "rewind": ("undo", "Rewind to before this prompt", True),
    "fork": ("branch", "Fork from here", False),
}
MENU_ACTIONS = {
    "Retry": "retry",
    "Rewind to before the prompt…": "rewind",
    "Fork from here": "fork",
    "Fork into a parallel session": "parallel",
}


class MessageActions(QFrame):
    def __init__(self, theme: Theme, view: ConversationView) -> None:
        super().__init__(view.transcript.row_view)
        self._view, self._entry = view, 0
        self._buttons = {name: IconButton(theme, icon, title, SIZE) for name, (icon, title, _) in ACTIONS.items()}
        for name, one in self._buttons.items():
            one.clicked.connect(lambda _=False, name=name: view.transcript.asked.emit(name, self._entry))
        more = IconButton(theme, "more", "More", SIZE)
        more.clicked.connect(lambda: self._show_menu(self._entry, more.mapToGlobal(QPoint(0, SIZE))))
        self._copy = IconButton(theme, "copy", COPY, SIZE, self._copy_message)
        self._copy_code = button("Copy the code", self._copy_code_block, "quiet")
        self._copy_code.setFixedHeight(SIZE)
        self._code: RowIndex | None = None
        self._ticked = QTimer(self, singleShot=True, interval=TICK_MS)
        self._ticked.timeout.connect(lambda: self._copy.show_icon("copy", COPY))
        buttons = (self._copy_code, self._copy, *self._buttons.values(), more)
        for each in buttons:
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys have the menu and the commands
        self.setLayout(row(*buttons, gap=0))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.hide()
        view.transcript.active_message_changed.connect(self._show_over)
        view.transcript.menu_requested.connect(self._show_menu)

    def _show_over(self, entry: Entry | None, corner: QPoint) -> None:
        """Shows the buttons that fit a message, with their bottom right at `corner` or else at the top edge."""
        if entry is None:
            self.hide()
            return
        self._entry, idle = entry.id, not self._view.session.running
        for name, (*_, for_prompts) in ACTIONS.items():
            self._buttons[name].setVisible(idle and for_prompts in (None, isinstance(entry.body, User)))
        self._code = self._code_without_header()
        self._copy_code.setVisible(self._code is not None)
        self.adjustSize()
        self.move(corner.x() - self.width(), max(2, corner.y() - self.height()))
        self.show()
        self.raise_()

    def _code_without_header(self) -> RowIndex | None:
        """Returns the hovered row of code, if its block's header, with its own Copy, has scrolled out of sight."""
        rows = self._view.transcript.row_view
        if (pointed := rows.pointed) is None:
            return None
        above = [widget for place, widget in rows.placed.items() if place <= pointed]
        is_cut = all(one.row.look == "box" and (not one.row.top or one.y() < -SIZE // 2) for one in above)
        return pointed if is_cut and rows.placed[pointed].row.message else None

    def _copy_message(self) -> None:
        if entry := self._view.session.entry(self._entry):
            self._put_on_clipboard(CopyText(entry.body.text))

    def _copy_code_block(self) -> None:
        rows = self._view.transcript.row_view
        if (place := self._code) and place in rows.placed:
            above = (rows.source.row(RowIndex(place.section, number)) for number in range(place.row, -1, -1))
            header = next((one for one in above if one.top), None)
            if isinstance(header, LineRow) and isinstance(header.button, CopyText):
                self._put_on_clipboard(header.button)

    def _put_on_clipboard(self, copy: CopyText) -> None:
        self._view.transcript.row_view.act(copy)
        self._copy.show_icon("check", COPY, "accent")
        self._ticked.start()

    def _show_menu(self, id: int, point: QPoint) -> None:
        transcript = self._view.transcript
        groups: list[MenuItems] = [{"Copy": transcript.copy} if transcript.has_selection() else {}]
        if (entry := self._view.session.entry(id)) and isinstance(entry.body, User | Assistant | ToolResult):
            groups[0][COPY] = partial(self._put_on_clipboard, CopyText(entry.body.text))
            groups += self._menu_groups(entry)
        show_context_menu(self.window(), point, *groups, {"Find…": transcript.search.open})

    def _menu_groups(self, entry: Entry) -> list[MenuItems]:
        session, transcript, id = self._view.session, self._view.transcript, entry.id
        pinned = id in session.pins()
        items: MenuItems = {"Unpin" if pinned else "Pin": lambda: session.tell(SetPin(id, not pinned))}
        if not pinned and transcript.is_unseen(id):
            items["Bring back into the context…"] = lambda: transcript.propose(BringBack((id,)))
        elif not pinned:
            items["Drop from the context…"] = lambda: transcript.propose(Drop((id,)))
        actions = ({"Edit and resend…": "edit"} if isinstance(entry.body, User) else {}) | MENU_ACTIONS
        return [items, {title: partial(transcript.asked.emit, name, id) for title, name in actions.items()}]
