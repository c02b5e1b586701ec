import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from rolltop.store.sessions import new_record
from rolltop.ui.transcript.view import TranscriptView
from rolltop.ui.widgets.tasks import workers_finished
from rolltop.ui.widgets.theme import Theme
from tests.support.agent import until


class Screen:
    """A transcript, as someone who looks at it and points at it knows it."""

    def __init__(self, view):
        self.view, self.row_view = view, view.row_view

    def rows(self):
        return [widget for _, widget in sorted(self.row_view.placed.items()) if widget.isVisible()]

    def text(self):
        return "\n".join(widget.accessibleName() for widget in self.rows())

    def row(self, words):
        return next((widget for widget in self.rows() if words in widget.accessibleName()), None)

    async def shows(self, words):
        return await until(lambda: self.row(words))

    async def hides(self, words):
        await until(lambda: not self.row(words))

    async def click(self, words):
        QTest.mouseClick(await self.shows(words), Qt.MouseButton.LeftButton)

    def button(self, name):
        buttons = self.view.findChildren(QAbstractButton)
        return next((button for button in buttons if button.isVisible() and button.accessibleName() == name), None)

    async def point_before(self, words):
        widget = await self.shows(words)
        cursor = widget.document.find(words)
        y = widget.depth_of(cursor) + 8
        x = next(x for x in range(widget.width()) if widget.position_at(QPoint(x, y)) == cursor.selectionStart())
        return self.row_view.box(widget).topLeft() + QPoint(x, y)

    def move_mouse(self, point, buttons=Qt.MouseButton.NoButton):
        """Not by `QTest.mouseMove`: it runs a nested event loop, in which any task that wakes hangs for good."""
        where = (point.toPointF(), self.row_view.mapToGlobal(point).toPointF())
        keys = Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(
            self.row_view, QMouseEvent(QEvent.Type.MouseMove, *where, Qt.MouseButton.NoButton, buttons, keys)
        )

    def press(self, key, modifiers=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.view.focusWidget() or self.row_view, key, modifiers)


@pytest.fixture
async def theme(qapp):
    theme = Theme("light")
    yield theme
    theme.deleteLater()


@pytest.fixture
async def screen(theme, open_sessions):
    view = TranscriptView(theme)
    view.resize(800, 600)
    view.show()
    view.activateWindow()
    yield Screen(view)
    view.show_session(None)
    await workers_finished()  # or a later window would wait for them on its own loop
    view.hide()  # closing the last window would tell the shared event loop to quit
    view.deleteLater()


@pytest.fixture
def stored(open_sessions):
    """Makes a session of these bodies, as an import would."""

    def store(*bodies):
        record = new_record("")
        open_sessions.services.store.sessions.add(record)
        log = open_sessions.services.store.log(record.id)
        with open_sessions.services.store.database.transaction():
            for body in bodies:
                log.append(body)
        return open_sessions.open(record.id)

    return store
