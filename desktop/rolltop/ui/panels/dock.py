"""Holds the panels, one at a time."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from rolltop.agent.desk import Desk
from rolltop.agent.session import Session
from rolltop.core.events import Event
from rolltop.ui.controls import IconButton, Line, column, framed, key_name, row
from rolltop.ui.frame import HEADER_HEIGHT
from rolltop.ui.panels.deferred import DEFERRED
from rolltop.ui.panels.drawer import Drawer
from rolltop.ui.panels.panel import Panel
from rolltop.ui.theme import Theme

PANELS: tuple[type[Panel], ...] = (
    *DEFERRED,
    Drawer,
)


class Dock(QWidget):
    toggled = Signal(bool)
    entry_requested = Signal(int)
    open_path = Signal(str, int)
    text_offered = Signal(str)
    skill_chosen = Signal(str)

    def __init__(self, theme: Theme, desk: Desk) -> None:
        super().__init__()
        self._theme, self._desk = theme, desk
        self.panel: Panel | None = None
        self.buttons = {kind: self._button(kind) for kind in PANELS if kind.in_header}
        self._panels: dict[type[Panel], Panel] = {}
        self._session: Session | None = None
        self._title, self._stack = Line(look="strong"), QStackedWidget()
        close = IconButton(theme, "close", "Close the panel")
        close.clicked.connect(lambda: self.show_panel(None))
        header = framed(row(self._title, None, close, margins=(14, 0, 9, 0)))
        header.setFixedHeight(HEADER_HEIGHT)
        self.setLayout(column(header, self._stack, gap=0))
        desk.listeners.append(self._hear)

    def show_session(self, session: Session) -> None:
        self._session = session
        if self.panel:
            self.panel.show_session(session)

    def toggle(self, kind: type[Panel]) -> None:
        self.show_panel(None if isinstance(self.panel, kind) else kind)

    def show_panel(self, kind: type[Panel] | None) -> None:
        self.panel = self._made(kind) if kind else None
        for other, button in self.buttons.items():
            button.setChecked(other is kind)
        self.toggled.emit(kind is not None)
        if self.panel and self._session:
            self._title.say(self.panel.title)
            self._stack.setCurrentWidget(self.panel)
            self.panel.setFocus()
            self.panel.show_session(self._session)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.show_panel(None)

    def _made(self, kind: type[Panel]) -> Panel:
        if kind not in self._panels:
            panel = self._panels[kind] = kind.make(self._theme, self._desk)
            panel.setAccessibleName(kind.title)
            panel.entry_requested.connect(self.entry_requested)
            panel.open_path.connect(self.open_path)
            panel.text_offered.connect(self.text_offered)
            panel.skill_chosen.connect(self.skill_chosen)
            self._stack.addWidget(panel)
        return self._panels[kind]

    def _button(self, kind: type[Panel]) -> IconButton:
        button = IconButton(self._theme, kind.icon, f"{kind.title} ({key_name(kind.keys)})")
        button.setCheckable(True)
        button.clicked.connect(lambda: self.toggle(kind))
        return button

    def _hear(self, session: Session, event: Event) -> None:
        if self.panel and session is self._session:
            self.panel.hear(event)
