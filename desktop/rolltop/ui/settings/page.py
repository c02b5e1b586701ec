"""The frame of a page of the settings: its heading, its sections, and the rows in them."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget
from shiboken6 import isValid

from rolltop.core.errors import RolltopError
from rolltop.ui.widgets.controls import button, label, restyle, show_if_text
from rolltop.ui.widgets.layouts import LayoutItem, column, framed, row, scrolling
from rolltop.ui.widgets.tasks import spawn

CONTROL_WIDTH = 220
SECTION, DISCARDED = "section", "discarded"
PAUSE_MS = 350  # after a key, so that a value is not called wrong while it is half typed


class Row(QFrame):
    """A row of a section, with a line at its foot for what is wrong or worth knowing."""

    key = ""  # of its setting, if it has one

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("look", "setting")
        self.remark = label(look="error", wrap=True)
        self.remark.hide()
        self.remark.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.tasks: set[asyncio.Task[object]] = set()
        self._latest: asyncio.Task[object] | None = None

    def lay_out(self, title: str, about: str, *controls: LayoutItem) -> None:
        self.setAccessibleDescription(f"{title}\n{about}")
        self.title, self.about = label(title, wrap=True), label(about, "small", wrap=True)
        words = column(None, self.title, self.about, None, gap=2)
        self.fill(row(words, 10, *controls, grow=words))
        self.about.setVisible(bool(about))

    def fill(self, *lines: LayoutItem, height: int = 10) -> None:
        self.setLayout(column(*lines, self.remark, margins=(14, height, 12, height)))

    def refresh(self) -> None:
        """Shows the settings as they are now."""

    def say(self, text: str, failed: bool = False) -> None:
        restyle(self.remark, "look", "error" if failed else "mark")
        show_if_text(self.remark, text)

    def attempt(self, work: Coroutine[Any, Any, object], saves: bool = False) -> asyncio.Task[object]:
        """Starts work, and shows its failure here. If it `saves`, quitting waits for it, and no failure goes unseen."""

        async def reported() -> None:
            try:
                await work
            except RolltopError as error:
                if saves:
                    self.refresh()
                self.say(str(error), failed=True)
                if saves and not self.isVisible():
                    raise

        task = spawn(reported(), lasting=saves)
        task.add_done_callback(lambda _: work.close())
        task.add_done_callback(self.tasks.discard)
        self.tasks.add(task)
        return task

    def restart(self, work: Coroutine[Any, Any, object]) -> None:
        """Attempts work in place of what was last started in this way."""
        self.cancel()
        self._latest = self.attempt(work)

    def cancel(self) -> None:
        if self._latest:
            self._latest.cancel()

    def check_while_typing(self, line: QLineEdit, check: Callable[[str], object]) -> None:
        """Shows what `check` raises for the text, after a pause. A mended text clears that at once."""

        def judge(patient: bool) -> None:
            try:
                if line.isModified() and line.text().strip():
                    check(line.text().strip())
            except RolltopError as error:
                return pause.start() if patient else self.say(str(error), failed=True)
            return self.say("") if patient else None

        pause = QTimer(line, singleShot=True, interval=PAUSE_MS)
        pause.timeout.connect(lambda: judge(patient=False))
        line.textEdited.connect(lambda: judge(patient=True))


class Form(Row):
    """A card in which something is added or edited. Esc cancels it, and leaves the settings open."""

    dismissed = Signal()

    def lay_out_form(self, title: str, fields: Iterable[LayoutItem], *actions: QWidget) -> None:
        buttons = row(None, button("Cancel", self.dismiss), *actions)
        lines = column(label(title, "strong"), *fields, self.remark, 2, buttons, gap=8, margins=(14, 14, 14, 14))
        self.setLayout(lines)
        self.setProperty("look", "card")

    def dismiss(self) -> None:
        self.dismissed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)


def discard(widget: QWidget) -> None:
    """Takes a widget off the screen, and deletes it once the work that its rows have started is over."""

    async def delete() -> None:
        rows = [one for one in (widget, *widget.findChildren(Row)) if isinstance(one, Row)]
        while tasks := [task for one in rows for task in one.tasks]:
            await asyncio.wait(tasks)
        if isValid(widget):
            widget.deleteLater()

    widget.hide()
    widget.setProperty(DISCARDED, True)
    spawn(delete())


def group(*rows: QWidget) -> QFrame:
    """Puts rows in one card, with a line between each two."""
    rows[0].setProperty("first", True)
    return framed(column(*rows, gap=0), "card")


def section(title: str, *rows: QWidget, about: str = "") -> QFrame:
    heading = [label(title, "strong"), *([label(about, "small", wrap=True)] if about else [])]
    made = framed(column(column(*heading, gap=2, margins=(2, 0, 0, 0)), group(*rows), gap=8))
    made.setObjectName(SECTION)
    made.setAccessibleName(title)
    made.setAccessibleDescription(about)
    return made


class Page(QWidget):
    """A page that scrolls. Its sections are made one a turn of the event loop, so that none holds up the window."""

    def __init__(self, title: str, about: str, sections: Iterable[QWidget] = (), *actions: QWidget) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.setAccessibleDescription(about)
        self.complete = False
        self._pending = iter(sections)
        words = column(label(title, "large"), label(about, "small", wrap=True), gap=4)
        heading = row(words, 10, *actions, margins=(2, 0, 0, 0), grow=words)
        self.sections = column(heading, gap=20)
        self.area = scrolling(column(self.sections, None, margins=(26, 22, 26, 24)))
        self.area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # or rows would shift as it came
        bar = self.area.verticalScrollBar()
        bar.setEnabled(False)
        bar.rangeChanged.connect(lambda _, most: bar.setEnabled(most > 0))
        self.setLayout(column(self.area))
        self._building = QTimer(self, interval=0)
        self._building.timeout.connect(self._add_section)
        self._building.start()

    def refresh(self) -> None:
        for one in self.findChildren(Row):
            if not one.property(DISCARDED):
                one.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _add_section(self) -> None:
        if made := next(self._pending, None):
            self.sections.addWidget(made)
            for one in made.findChildren(Row) if self.isVisible() else ():
                one.refresh()
        else:
            self._building.stop()
            self.complete = True


class ListPage(Page):
    """A page of things that are added and edited in a form. `status` stands in for the list while that is empty."""

    def __init__(self, title: str, about: str, adding: str, add: Callable[[], None]) -> None:
        self.add_button = button(adding, add, "primary")
        super().__init__(title, about, (), self.add_button)
        self.form: Form | None = None
        self.status = label("Looking…", "dim", wrap=True)
        self.status.setContentsMargins(14, 16, 14, 16)

    def open_form(self, form: Form) -> None:
        if self.form:
            self.form.dismiss()
        self.form = form
        form.dismissed.connect(lambda: self._close_form(form))
        self.sections.insertWidget(1, form)
        form.show()
        form.setFocus()
        self.add_button.setEnabled(False)
        self.area.ensureVisible(0, 0)

    def _close_form(self, form: Form) -> None:
        if form is self.form:
            self.form = None
            self.add_button.setEnabled(True)
            self.add_button.setFocus()
            discard(form)
