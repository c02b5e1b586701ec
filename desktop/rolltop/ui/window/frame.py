"""The main window's frame, which lays out the sidebar, the header, the conversation and the dock."""

from PySide6.QtCore import QByteArray, QEvent, QObject, Qt, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication, QMoveEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from rolltop.ui.conversation.pane import ConversationPane
from rolltop.ui.state.window_state import WindowState
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, Pill
from rolltop.ui.widgets.drop_window import DropWindow
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.theme import Theme

HEADROOM = 1.3  # along each side. Qt gives the memory back once half of it is unused
HEADER_HEIGHT, TITLE_BAR = 46, 60
SIDEBAR_WIDTH, PANEL_WIDTH = 256, 300
ROOM_FOR_ALL = 1040
ROOM_FOR_WORKSPACE = 600  # in a narrower header, its name would leave none for the session's title


class BackingStoreReserve:
    """Keeps a window's backing store larger than the window. On X11, growing it at each resize takes half a frame."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._reserved = 0

    def follow_size(self) -> None:
        """Adjusts the reserve. Call it after a resize and before painting, which sets the real size again."""
        window = self._window
        area = window.width() * window.height()
        if window.isVisible() and QGuiApplication.platformName() == "xcb" and not area <= self._reserved < 2 * area:
            roomy = window.size() * (HEADROOM if area > self._reserved else 1)
            self._reserved = roomy.width() * roomy.height()
            window.backingStore().resize(roomy)


def bring_forward(window: QWidget) -> None:
    window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
    window.show()
    window.raise_()
    window.activateWindow()


class MainFrame(DropWindow):
    """The main window. It never closes by itself: the receiver of `close_requested` hides it or quits."""

    painted = Signal()
    activated = Signal()
    close_requested = Signal()

    def __init__(self, theme: Theme, state: WindowState) -> None:
        super().__init__()
        self._state = state
        self._sidebar_wanted, self._room_needed = state.get("sidebar") != "hidden", False
        self._panel_width = 0
        self.filled = False  # the dock has the whole window
        self._backing_store = BackingStoreReserve(self)
        self.pane = ConversationPane(theme)
        self.sidebar_button = IconButton(theme, "sidebar", "Show or hide the sidebar")
        self.workspace_picker = Pill(theme, "folder", "Workspace")
        self.title = ElidedLabel(look="strong")
        self.git_place = row()
        self.panel_buttons = row(gap=2)
        self.menu_button = IconButton(theme, "more", "Menu")
        self.left_layout, self.right_layout = column(), column()
        self.left, self.right = framed(self.left_layout, "side"), framed(self.right_layout, "side")
        self._lay_out()
        self.setWindowTitle("Rolltop")
        self._restore()
        self.pane.composer.setFocus()

    def show_title(self, title: str, workspace: str, path: str) -> None:
        self.title.show_text(title)
        self.workspace_picker.show_text(workspace, path)
        self._place_workspace()
        self.setWindowTitle(f"{title[:60]} — {workspace} — Rolltop".replace("[*]", "[*][*]"))

    def show_sidebar(self, shown: bool) -> None:
        """Shows or hides the sidebar at the user's request, which overrides `make_room`."""
        self._sidebar_wanted = shown
        self._room_needed &= not shown
        self._place_sidebar()
        self.remember()

    def show_panels(self, shown: bool) -> None:
        self.right.hide()  # never three columns at once, which would widen a narrow window
        self.make_room(shown)
        self.right.setVisible(shown)

    def fill_with_panel(self, filled: bool) -> None:
        """Gives the dock the whole window, or its usual place. The notices stay in sight."""
        if filled != self.filled:
            self.filled = filled
            self.middle.setVisible(not filled)
            self._place_sidebar()
            self.pane.place_notices(self.right_layout if filled else None)

    def fit_panel(self, panel_width: int) -> None:
        """Sizes the dock for a panel. A width that the user dragged stays until a panel asks for a different one."""
        if panel_width != self._panel_width:
            self._panel_width, left = panel_width, 0 if self.left.isHidden() else self.left.width()
            right = min(max(panel_width, self.width() // 3), self.width() - left - 382) if panel_width else PANEL_WIDTH
            self._splitter.setSizes([left or SIDEBAR_WIDTH, self.width() - left - right - 1 - bool(left), right])

    def make_room(self, needed: bool) -> None:
        """Hides the sidebar in a narrow window for as long as the room is `needed`."""
        self._room_needed = needed
        self._place_sidebar()

    def remember(self) -> None:
        self._state.set("geometry", bytes(self.saveGeometry().data()).hex())
        self._state.set("splitter", bytes(self._splitter.saveState().data()).hex())
        self._state.set("sidebar", "" if self._sidebar_wanted else "hidden")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._backing_store.follow_size()
        self._place_sidebar()
        self._remember_if_shown()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place_workspace()
        return False

    def moveEvent(self, event: QMoveEvent) -> None:
        self._remember_if_shown()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.emit()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.activated.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.ignore()
        self.remember()
        self.close_requested.emit()

    def _remember_if_shown(self) -> None:
        """Saves the geometry whenever it changes, so that a crash does not lose it."""
        if self.isVisible():
            self.remember()

    def _place_sidebar(self) -> None:
        crowded = self.filled or (self._room_needed and self.width() < ROOM_FOR_ALL)
        self.left.setVisible(self._sidebar_wanted and not crowded)

    def _place_workspace(self) -> None:
        self.workspace_picker.setVisible(bool(self.title.text()) and self.middle.width() >= ROOM_FOR_WORKSPACE)

    def _lay_out(self) -> None:
        place = (self.sidebar_button, 6, self.title, 6, self.workspace_picker, self.git_place)
        header = framed(row(*place, None, self.panel_buttons, self.menu_button, gap=2, margins=(9, 0, 9, 0)), "header")
        header.setFixedHeight(HEADER_HEIGHT)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self.middle = framed(column(header, self.pane, gap=0))
        for part, width in ((self.left, 200), (self.middle, 380), (self.right, 240)):
            part.setMinimumWidth(width)
            self._splitter.addWidget(part)
        self._splitter.splitterMoved.connect(self._remember_if_shown)
        self._splitter.setStretchFactor(1, 1)
        self._splitter.setSizes([SIDEBAR_WIDTH, 380, PANEL_WIDTH])
        self.setLayout(column(self._splitter))
        self.setMinimumHeight(500)
        self.workspace_picker.hide()
        self.middle.installEventFilter(self)
        self.right.hide()

    def _restore(self) -> None:
        def recalled(key: str) -> QByteArray:
            return QByteArray.fromHex(self._state.get(key).encode())

        if not self.restoreGeometry(recalled("geometry")):
            room = self.screen().availableSize()
            self.resize(min(1200, room.width()), min(800, room.height() - TITLE_BAR))
        self._splitter.restoreState(recalled("splitter"))
        self._place_sidebar()
