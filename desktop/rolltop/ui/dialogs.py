"""Questions in a window of their own. None runs an event loop: a task that did would hang every other."""

import asyncio
from collections.abc import Callable, Mapping

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QMenu, QWidget

from rolltop.ui.controls import button, column, label, row


class Question(QDialog):
    """Enter cancels what would lose something, and confirms anything else."""

    def __init__(self, parent: QWidget, title: str, body: QWidget, verb: str, loses: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Rolltop")
        self.setAccessibleName(title)
        self.yes = button(verb, self.accept, "danger" if loses else "primary")
        self.no = button("Cancel", self.reject)
        (self.no if loses else self.yes).setDefault(True)
        buttons = row(None, self.no, self.yes, gap=8)
        self.setLayout(column(label(title, "heading", wrap=True), body, 8, buttons, gap=10, margins=(22, 20, 22, 18)))
        self.setMinimumWidth(420)
        self.resize(420, self.heightForWidth(420))
        (self.no if loses else body).setFocus()


def present(dialog: QDialog) -> None:
    """The keyboard goes there and comes back, even where no window manager sees to it."""
    if (parent := dialog.parentWidget()) and not dialog.isVisible():
        dialog.finished.connect(parent.window().activateWindow, Qt.ConnectionType.SingleShotConnection)
    dialog.open()
    dialog.activateWindow()


async def accepted(dialog: QDialog) -> bool:
    """The dialog can be read until the caller next awaits."""
    finished = asyncio.Event()
    dialog.finished.connect(lambda _: finished.set())
    present(dialog)
    try:
        await finished.wait()
        return dialog.result() == QDialog.DialogCode.Accepted
    finally:
        dialog.deleteLater()


async def confirm(parent: QWidget, title: str, consequence: str, verb: str) -> bool:
    return await accepted(Question(parent, title, label(consequence, "dim", wrap=True), verb, loses=True))


async def ask_text(parent: QWidget, title: str, text: str, verb: str) -> str | None:
    field = QLineEdit(text)
    field.setAccessibleName(title)
    field.selectAll()
    return field.text().strip() if await accepted(Question(parent, title, field, verb, loses=False)) else None


def pop_up(parent: QWidget, place: QPoint, items: Mapping[str, Callable[[], object]]) -> None:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for title, action in items.items():
        menu.addAction(title, action)
    menu.popup(place)
