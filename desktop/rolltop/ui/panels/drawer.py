"""The pinned messages."""

import asyncio
import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame

from rolltop.agent.services import Services
from rolltop.agent.session import Session
from rolltop.core.commands import SetPin
from rolltop.core.entries import Assistant, Entry, Pin, ToolResult, User
from rolltop.core.events import Appended, Event, HeadMoved
from rolltop.core.text import one_line
from rolltop.ui.choices import STEPS
from rolltop.ui.composer.editor import ENTER
from rolltop.ui.controls import Glyph, IconButton, column, empty, label, row, scrolling
from rolltop.ui.panels.panel import Panel
from rolltop.ui.tasks import Latest
from rolltop.ui.theme import Theme

EMPTY = "Nothing is pinned. Point at a message and click its thumbtack, and the model keeps it in view."
ABOUT = "The model keeps these in view, word for word."
EXCERPT = 150
MARKS = re.compile(r"`|\*\*|#+ ")  # of Markdown, which would only clutter an excerpt


class PinCard(QFrame):
    """A click or Enter jumps to the message, and Delete unpins it."""

    opened = Signal(int)
    removed = Signal(int)

    def __init__(self, theme: Theme, id: int, author: str, excerpt: str) -> None:
        super().__init__()
        self._id = id
        self.setAccessibleName(f"Pin of {author}: {excerpt}")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.unpin = IconButton(theme, "close", "Unpin", 22)
        self.unpin.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.unpin.clicked.connect(lambda: self.removed.emit(id))
        heading = row(Glyph(theme, "pin-filled", "pin", 13), label(author, "small"), None, self.unpin)
        self.setLayout(column(heading, label(excerpt, wrap=True), gap=2, margins=(11, 6, 6, 10)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.opened.emit(self._id)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER, Qt.Key.Key_Space):
            self.opened.emit(self._id)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.removed.emit(self._id)
        elif event.key() in STEPS:
            self.focusNextPrevChild(STEPS[event.key()] > 0)
        else:
            super().keyPressEvent(event)


class Drawer(Panel):
    name, title, icon, keys = "drawer", "Drawer", "pin", "Ctrl+D"

    def __init__(self, theme: Theme, services: Services) -> None:
        super().__init__(theme, services)
        self.cards: list[PinCard] = []
        self._session: Session | None = None
        self._loading = Latest()
        self._about = label(look="small", wrap=True)
        self._list = column()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setLayout(
            column(scrolling(column(row(4, self._about), self._list, None, gap=10, margins=(10, 0, 10, 10))))
        )

    def show_session(self, session: Session) -> None:
        if session is not self._session:
            self._show([])
        self._session = session
        self._loading.start(self._load(session))

    def hear(self, event: Event) -> None:
        match event:
            case Appended(Entry(body=Pin())) | HeadMoved() if self._session:
                self.show_session(self._session)

    async def _load(self, session: Session) -> None:
        self._show(await asyncio.to_thread(lambda: [_summary(e) for id in session.pins() if (e := session.entry(id))]))

    def _show(self, pins: list[tuple[int, str, str]]) -> None:
        focused = self.hasFocus() or self.isAncestorOf(self.window().focusWidget() or self.window())
        empty(self._list)
        self.cards = [PinCard(self.theme, *pin) for pin in pins]
        self._about.setText(ABOUT if pins else EMPTY)
        for card in self.cards:
            card.opened.connect(self.entry_requested)
            card.removed.connect(self._unpin)
            self._list.addWidget(card)
            card.show()
        if focused:
            (self.cards[0] if self.cards else self).setFocus()

    def _unpin(self, id: int) -> None:
        if self._session:
            self._session.tell(SetPin(id, pinned=False))


def _summary(entry: Entry) -> tuple[int, str, str]:
    body = entry.body
    author = "You" if isinstance(body, User) else body.name if isinstance(body, ToolResult) else "Model"
    excerpt = one_line(body.text, EXCERPT)
    return entry.id, author, MARKS.sub("", excerpt) if isinstance(body, Assistant) else excerpt
