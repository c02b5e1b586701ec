"""What every panel is."""

from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from rolltop.agent.services import Services
from rolltop.agent.session import Session
from rolltop.core.events import Event
from rolltop.ui.theme import Theme


class Panel(QWidget):
    """A subclass with a line in `dock.PANELS` gets a button in the header, and the command `name` with its `keys`.

    It is made when it is first opened, and hears only of the session in view, only while it is open.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    icon: ClassVar[str]
    keys: ClassVar[str]

    entry_requested = Signal(int)

    def __init__(self, theme: Theme, services: Services) -> None:
        super().__init__()
        self.theme, self.services = theme, services

    def show_session(self, session: Session) -> None:
        raise NotImplementedError

    def hear(self, event: Event) -> None:
        pass
