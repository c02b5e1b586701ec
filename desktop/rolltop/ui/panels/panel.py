"""The base class of the panels, and the widgets that several of them use."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QLayout, QWidget

from rolltop.agent.session import Session
from rolltop.core.events import Event
from rolltop.ui.widgets.choice_list import ARROW_STEPS
from rolltop.ui.widgets.controls import ENTER, label
from rolltop.ui.widgets.layouts import column, framed
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme

T = TypeVar("T")
AT_ONCE = 8  # cards that can be made and laid out in a frame or two


class Panel(QWidget):
    """A panel of the dock, listed in `catalog.PANELS`. It is told only of the session in view, and only while open."""

    entry_requested = Signal(int)
    open_path = Signal(str, int)
    images_opened = Signal(object, int)
    skill_chosen = Signal(str)
    close_requested = Signal()
    own_header = False  # it has a bar of its own, with a button for `close_requested`

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self._session: Session | None = None
        self._loading = LatestTask()

    def show_session(self, session: Session) -> None:
        self._session = session
        self._reload()

    def point_at(self, about: str) -> None:
        """Shows the item that a row of the transcript asked for, such as a sub-agent."""

    def on_event(self, event: Event) -> None:
        """Handles an event of the session in view."""

    def _reload(self) -> None:
        if self._session:
            self._loading.start(self._load(self._session))

    async def _load(self, session: Session) -> None:
        """Reads from the session what the panel shows, and shows it."""


class ContentOrHint(QWidget):
    def __init__(self, content: QLayout) -> None:
        super().__init__()
        self.hint = label(look="small", wrap=True)
        self._content, self._instead = framed(content), framed(column(self.hint, None, margins=(14, 0, 14, 0)))
        self.setLayout(column(self._content, self._instead, gap=0))
        self._content.hide()

    def show_hint(self, hint: str) -> None:
        """Shows a hint in place of the content, or the content if the hint is empty. The focus stays in the panel."""
        panel, focus = self.parentWidget(), self.window().focusWidget()
        if hint and panel and focus and self._content.isAncestorOf(focus):
            panel.setFocus()
        self.hint.setText(hint)
        self._instead.setVisible(bool(hint))
        self._content.setVisible(not hint)
        if not hint and panel and focus is panel:
            panel.focusNextChild()
            if not panel.isAncestorOf(self.window().focusWidget() or panel):
                panel.setFocus()


class PanelCard(QFrame):
    """An item of a panel. A click or Enter opens it, Delete removes it, and the arrows go to its neighbours."""

    opened = Signal()
    removed = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.opened.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER, Qt.Key.Key_Space):
            self.opened.emit()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.removed.emit()
        elif event.key() in ARROW_STEPS:
            self.focusNextPrevChild(ARROW_STEPS[event.key()] > 0)
        else:
            super().keyPressEvent(event)


class CardColumn(Generic[T]):
    """A column with a card for each item. Items keep their order, and one that stays keeps its card."""

    def __init__(self, make: Callable[[T], PanelCard]) -> None:
        self.layout = column()
        self.shown: list[PanelCard] = []
        self._make = make
        self._by_item: dict[T, PanelCard] = {}

    def keep_only(self, items: Sequence[T]) -> None:
        for item in self._by_item.keys() - items:
            card = self._by_item.pop(item)
            self.shown.remove(card)
            self.layout.removeWidget(card)
            card.hide()
            card.deleteLater()

    async def show(self, items: Sequence[T]) -> None:
        self.keep_only(items)
        missing = [(place, item) for place, item in enumerate(items) if item not in self._by_item]
        for made, (place, item) in enumerate(missing):
            if made and made % AT_ONCE == 0:
                await asyncio.sleep(0)
            card = self._by_item[item] = self._make(item)
            self.shown.insert(place, card)
            self.layout.insertWidget(place, card)
            card.show()
        for before, after in pairwise(self.shown):
            QFrame.setTabOrder(before, after)
