"""The pinned messages."""

import asyncio
import re
from functools import partial

from PySide6.QtCore import Qt

from rolltop.agent.services import Services
from rolltop.agent.session import Session
from rolltop.core.commands import Compact, SetPin
from rolltop.core.entries import Assistant, Entry, Fold, Pin, Restore, ToolResult, TurnEnd, User
from rolltop.core.events import Appended, Event, HeadMoved
from rolltop.core.text import one_line
from rolltop.ui.controls import Glyph, IconButton, column, empty, framed, label, row, scrolling
from rolltop.ui.panels.card import Card
from rolltop.ui.panels.panel import Panel
from rolltop.ui.tasks import Latest
from rolltop.ui.theme import Theme

EMPTY = "Nothing is pinned. Point at a message and click its thumbtack, and the model keeps it in view."
ABOUT = "The model keeps these in view, word for word."
NO_FOLD = "Nothing to fold yet. Earlier turns can leave the context here, and pins stay."
EXCERPT = 150
MARKS = re.compile(r"`|\*\*|#+ ")  # of Markdown, which would only clutter an excerpt


class PinCard(Card):
    def __init__(self, theme: Theme, author: str, excerpt: str) -> None:
        super().__init__(f"Pin of {author}: {excerpt}")
        self.unpin = IconButton(theme, "close", "Unpin", 22)
        self.unpin.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.unpin.clicked.connect(self.removed)
        heading = row(Glyph(theme, "pin-filled", "pin", 13), label(author, "small"), None, self.unpin)
        self.setLayout(column(heading, label(excerpt, wrap=True), gap=2, margins=(11, 6, 6, 10)))


class Drawer(Panel):
    name, title, icon, keys = "drawer", "Drawer", "pin", "Ctrl+D"

    def __init__(self, theme: Theme, services: Services) -> None:
        from rolltop.ui.context.offers import PricedButton

        super().__init__(theme, services)
        self.fold = PricedButton(NO_FOLD)
        self.cards: list[PinCard] = []
        self._session: Session | None = None
        self._loading = Latest()
        self._about = label(look="small", wrap=True)
        self._list = column()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        pins = scrolling(column(row(4, self._about), self._list, None, gap=10, margins=(10, 0, 10, 10)))
        layout = column(pins, framed(column(self.fold, margins=(12, 10, 12, 10)), "foot"), gap=0)
        layout.setStretchFactor(pins, 1)
        self.setLayout(layout)

    def show_session(self, session: Session) -> None:
        if session is not self._session:
            self._show([])
        self._session = session
        self._loading.start(self._load(session))
        self.fold.offer("Fold now", session, Compact())

    def hear(self, event: Event) -> None:
        match event:
            case Appended(Entry(body=Pin())) | HeadMoved() if self._session:
                self.show_session(self._session)
            case Appended(Entry(body=Fold() | Restore() | TurnEnd())) if self._session:
                self.fold.offer("Fold now", self._session, Compact())

    async def _load(self, session: Session) -> None:
        self._show(await asyncio.to_thread(lambda: [_summary(e) for id in session.pins() if (e := session.entry(id))]))

    def _show(self, pins: list[tuple[int, str, str]]) -> None:
        focused = self.hasFocus() or self.isAncestorOf(self.window().focusWidget() or self.window())
        empty(self._list)
        self.cards = [PinCard(self.theme, author, excerpt) for _, author, excerpt in pins]
        self._about.setText(ABOUT if pins else EMPTY)
        for card, (id, _, _) in zip(self.cards, pins, strict=True):
            card.opened.connect(partial(self.entry_requested.emit, id))
            card.removed.connect(partial(self._unpin, id))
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
