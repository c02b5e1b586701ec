"""The buttons that appear over the message under the mouse."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QWidget

from rolltop.core.entries import Entry, User
from rolltop.ui.controls import IconButton, row
from rolltop.ui.theme import Theme

SIZE = 22
# A command's icon and name, and whether it is for prompts or for replies. None is for both.
ACTIONS = {
    "edit": ("edit", "Edit and resend", True),
    "retry": ("retry", "Retry", None),
    "rewind": ("undo", "Rewind to before this prompt", True),
    "fork": ("branch", "Fork from here", False),
}


class MessageBar(QFrame):
    """`asked` gives a command's name and the message's id."""

    asked = Signal(str, object)
    menu_requested = Signal(int, QPoint)

    def __init__(self, theme: Theme, parent: QWidget) -> None:
        super().__init__(parent)
        self._entry = 0
        self._buttons = {name: IconButton(theme, icon, title, SIZE) for name, (icon, title, _) in ACTIONS.items()}
        for name, button in self._buttons.items():
            button.clicked.connect(lambda _=False, name=name: self.asked.emit(name, self._entry))
        more = IconButton(theme, "more", "More", SIZE)
        more.clicked.connect(lambda: self.menu_requested.emit(self._entry, more.mapToGlobal(QPoint(0, SIZE))))
        for button in (*self._buttons.values(), more):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys have the menu and the commands
        self.setLayout(row(*self._buttons.values(), more, gap=0))
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def attend(self, entry: Entry, corner: QPoint) -> None:
        """`corner` is where its bottom right goes."""
        self._entry = entry.id
        for name, (*_, for_prompts) in ACTIONS.items():
            self._buttons[name].setVisible(for_prompts in (None, isinstance(entry.body, User)))
        self.adjustSize()
        self.move(corner - QPoint(self.width(), self.height()))
        self.show()
        self.raise_()
