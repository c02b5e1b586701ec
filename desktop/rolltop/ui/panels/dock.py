"""The dock, which shows one panel at a time and creates each when it is first opened."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from rolltop.agent.session import Session
from rolltop.core.events import Event
from rolltop.ui.panels.catalog import PANELS
from rolltop.ui.panels.panel import Panel
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, key_name
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.theme import Theme
from rolltop.ui.window.frame import HEADER_HEIGHT


class Dock(QWidget):
    toggled = Signal(bool)
    entry_requested = Signal(int)
    open_path = Signal(str, int)
    images_opened = Signal(object, int)
    skill_chosen = Signal(str)

    def __init__(self, theme: Theme, create_panel: Callable[[str], Panel]) -> None:
        super().__init__()
        self._theme, self._create_panel = theme, create_panel
        self.current: str | None = None  # the open panel's name in `PANELS`
        self.panel: Panel | None = None
        self.buttons = {name: self._button(name) for name, info in PANELS.items() if info.in_header}
        self.creators: dict[str, Callable[[], Panel]] = {}  # of the panels that have a package of their own
        self._panels: dict[str, Panel] = {}
        self._session: Session | None = None
        self._title, self._stack = ElidedLabel(look="strong"), QStackedWidget()
        close = IconButton(theme, "close", "Close the panel", clicked=lambda: self.show_panel(None))
        self._header = header = framed(row(self._title, None, close, margins=(14, 0, 9, 0)))
        header.setFixedHeight(HEADER_HEIGHT)
        self.setLayout(column(header, self._stack, gap=0))

    def show_session(self, session: Session) -> None:
        self._session = session
        if self.panel:
            self.panel.show_session(session)

    def toggle(self, name: str) -> None:
        self.show_panel(None if name == self.current else name)

    def show_panel(self, name: str | None) -> None:
        self.current, self.panel = name, self._panel(name) if name else None
        for other, button in self.buttons.items():
            button.setChecked(other == name)
        self.toggled.emit(name is not None)
        if self.panel and self._session:
            self._title.show_text(self.panel.accessibleName())
            self._header.setVisible(not self.panel.own_header)
            self._stack.setCurrentWidget(self.panel)
            self.panel.setFocus()
            self.panel.show_session(self._session)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.show_panel(None)

    def _panel(self, name: str) -> Panel:
        if name not in self._panels:
            panel = self._panels[name] = self.creators[name]() if name in self.creators else self._create_panel(name)
            panel.setAccessibleName(PANELS[name].title)
            panel.entry_requested.connect(self.entry_requested)
            panel.open_path.connect(self.open_path)
            panel.images_opened.connect(self.images_opened)
            panel.close_requested.connect(lambda: self.show_panel(None))
            panel.skill_chosen.connect(self.skill_chosen)
            self._stack.addWidget(panel)
        return self._panels[name]

    def _button(self, name: str) -> IconButton:
        info = PANELS[name]
        button = IconButton(self._theme, info.icon, f"{info.title} ({key_name(info.keys)})")
        button.setCheckable(True)
        button.clicked.connect(lambda: self.toggle(name))
        return button

    def on_event(self, session: Session, event: Event) -> None:
        if self.panel and session is self._session:
            self.panel.on_event(event)
