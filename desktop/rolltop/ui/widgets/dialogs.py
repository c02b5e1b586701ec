"""Dialogs and context menus. None runs a nested event loop, because a task that did would block all others."""

import asyncio
from collections.abc import Callable, Mapping

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QDialog, QFrame, QLayout, QLineEdit, QPushButton, QWidget

from rolltop.ui.widgets.controls import button, label
from rolltop.ui.widgets.layouts import LayoutItem, column, framed, row, scrolling
from rolltop.ui.widgets.menu import Menu


class ConfirmDialog(QDialog):
    """Asks the user to confirm or cancel. Enter cancels if the action `loses` something, and confirms otherwise."""

    def __init__(self, parent: QWidget, title: str, body: QWidget, verb: str, loses: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Rolltop")
        self.setAccessibleName(title)
        self.yes = button(verb, self.accept, "danger" if loses else "primary")
        self.no = button("Cancel", self.reject)
        for one in (self.yes, self.no):
            one.setAutoDefault(True)  # Enter presses the one that has the focus
        (self.no if loses else self.yes).setDefault(True)
        self._buttons = buttons = row(None, self.no, self.yes, gap=8)
        self.setLayout(column(label(title, "heading", wrap=True), body, 8, buttons, gap=10, margins=(22, 20, 22, 18)))
        self.setMinimumWidth(420)
        self.resize(420, self.heightForWidth(420))
        (self.no if loses else body).setFocus()

    def add_button(self, third: QPushButton) -> None:
        """Puts another choice between the two."""
        third.setAutoDefault(True)
        self._buttons.insertWidget(self._buttons.indexOf(self.yes), third)
        self.setTabOrder(self.no, third)
        self.setTabOrder(third, self.yes)


def show_dialog(dialog: QDialog) -> None:
    """Opens a dialog and moves the focus there and back, even without a window manager."""
    if (parent := dialog.parentWidget()) and not dialog.isVisible():
        dialog.finished.connect(parent.window().activateWindow, Qt.ConnectionType.SingleShotConnection)
    dialog.open()
    dialog.activateWindow()


async def accepted(dialog: QDialog) -> bool:
    """Shows a dialog and returns whether it was accepted. It stays readable until the caller next awaits."""
    finished = asyncio.Event()
    dialog.finished.connect(lambda _: finished.set())
    show_dialog(dialog)
    try:
        await finished.wait()
        return dialog.result() == QDialog.DialogCode.Accepted
    finally:
        dialog.deleteLater()


async def confirm(parent: QWidget, title: str, consequence: str, verb: str) -> bool:
    return await accepted(ConfirmDialog(parent, title, label(consequence, "dim", wrap=True), verb, loses=True))


async def ask_text(parent: QWidget, title: str, text: str, verb: str) -> str | None:
    field = QLineEdit(text)
    field.setAccessibleName(title)
    field.selectAll()
    return field.text().strip() if await accepted(ConfirmDialog(parent, title, field, verb, loses=False)) else None


def show_context_menu(parent: QWidget, place: QPoint, *groups: Mapping[str, Callable[[], object]]) -> None:
    """Shows a menu of titles and their actions, with a line between the groups."""
    menu = Menu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for group in filter(None, groups):
        if not menu.isEmpty():
            menu.addSeparator()
        for title, action in group.items():
            menu.addAction(title, action)
    menu.popup(place)


SIDE = 28


class ListDialog(QDialog):
    """A dialog with a heading, a body that scrolls, and a footer that ends in Close."""

    def __init__(self, parent: QWidget, title: str, height: int) -> None:
        super().__init__(parent)
        self._title = title
        self.about = label(look="dim", wrap=True)
        self.close_button = button("Close", self.reject)
        self.setWindowTitle(f"{title} — Rolltop")
        self.setAccessibleName(title)
        self.resize(min(720, parent.width() - 40), min(height, parent.height() - 40))

    def lay_out(self, body: QLayout, *footer: LayoutItem, below: LayoutItem = 0) -> None:
        heading = framed(column(label(self._title, "large"), self.about, margins=(SIDE, 22, SIDE, 12)), "header")
        middle = scrolling(column(body, None, margins=(SIDE, 0, SIDE, 0)))
        end = column(below, row(*footer, self.close_button, gap=8), gap=8, margins=(SIDE, 6, SIDE, 18))
        self.setLayout(column(heading, middle, end, gap=0))


def ruled_row(*items: LayoutItem, stretch: int, height: int = 10) -> QFrame:
    """Makes a row with a line under it, for a `ListDialog`. The item at index `stretch` takes the spare width."""
    line = row(*items, gap=12, margins=(0, height, 0, height))
    line.setStretch(stretch, 1)
    return framed(line, "header")
