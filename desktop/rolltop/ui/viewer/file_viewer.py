"""The viewer widget: a file or some images, under a line that names them. It follows the file while it is in sight."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QHideEvent, QImage, QKeyEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from rolltop.core.errors import RolltopError
from rolltop.ui.transcript.virtual_list.style import RowStyle
from rolltop.ui.viewer.code_view import CodeView
from rolltop.ui.viewer.document import TextDocument
from rolltop.ui.viewer.image_view import ImageView
from rolltop.ui.viewer.loading import FileContent, load_file, load_image
from rolltop.ui.viewer.search_bar import SearchBar
from rolltop.ui.widgets.controls import ElidedLabel, IconButton, button, key_name, label, show_if_text
from rolltop.ui.widgets.dialogs import show_context_menu
from rolltop.ui.widgets.formatting import join_facts
from rolltop.ui.widgets.layouts import column, framed, row
from rolltop.ui.widgets.tasks import LatestTask
from rolltop.ui.widgets.theme import Theme
from rolltop.workspace.files.versions import Stamp, file_stamp

POLL_MS = 500  # asking is the one way that also works across a rename, and on a network drive
OPEN_KEYS, EDITOR_KEYS = "Ctrl+E", "Alt+O"
SIDEWAYS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}

NamedImage = tuple[str, Callable[[], bytes]]


class ViewedFile(NamedTuple):
    path: Path
    label: str
    legacy_encoding: str = ""
    line: int = 0
    last: int = 0


class FileViewer(QWidget):
    editor_requested = Signal(object, int)  # the path and the line
    choice_requested = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.file: ViewedFile | None = None
        self._images: Sequence[NamedImage] = ()
        self._number = 0
        self._stamp: Stamp | None = None  # None while the file is being read
        self._loading = LatestTask()
        self._poll = QTimer(self, interval=POLL_MS)
        self._poll.timeout.connect(self._check)
        self.name, self.facts = ElidedLabel(), label(look="small")
        self.remark, self.reason = label(look="small", wrap=True), label(look="dim", wrap=True)
        self.code, self.image = CodeView(RowStyle(theme, self), self), ImageView()
        self.search = SearchBar(theme, self.code)
        self._keys: dict[str, Callable[[], None]] = {
            "Ctrl+F": self.search.begin_find,
            "F3": partial(self.search.step, 1),
            "Shift+F3": partial(self.search.step, -1),
        }
        self._lay_out(theme)
        self.code.open_path.connect(lambda _, line: self.open_in_editor(line))
        self.clear()

    def clear(self) -> None:
        self._loading.cancel()
        self._name(None, "")
        self._show(FileContent(None, remark="Click a path in the conversation, or open a file by its name."))

    def show_file(self, file: ViewedFile) -> None:
        self._name(file, file.label)
        self._stamp = None
        self._loading.start(self._load(file, in_place=False))

    def show_images(self, images: Sequence[NamedImage], number: int) -> None:
        self._name(None, images[number][0] or "Image", images)
        self._number = number
        self._loading.start(self._load_image(images[number][1]))

    def open_in_editor(self, line: int = 0) -> None:
        if self.file:
            self.editor_requested.emit(self.file.path, line or self.code.line_in_sight())

    def event(self, event: QEvent) -> bool:
        """Takes the keys of finding from the transcript, while the focus is here."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self._action(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if action := self._action(event):
            action()
        elif event.key() in SIDEWAYS and self._images:
            self._turn(SIDEWAYS[event.key()])
        else:
            event.ignore()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        clipboard, items = QGuiApplication.clipboard(), dict[str, Callable[[], object]]()
        if self.code.isVisible() and self.code.has_selection():
            items["Copy"] = self.code.copy
        if self.image.isVisible():
            items["Copy the image"] = partial(clipboard.setImage, self.image.image)
        if self.file:
            items["Copy the path"] = partial(clipboard.setText, self.file.label)
            items["Open in your editor"] = lambda: self.open_in_editor()
        if items:
            show_context_menu(self, event.globalPos(), items)

    def showEvent(self, event: QShowEvent) -> None:
        self._poll.start()
        self._check()

    def hideEvent(self, event: QHideEvent) -> None:
        self._poll.stop()

    def _lay_out(self, theme: Theme) -> None:
        choose = self.choice_requested.emit
        self._previous = IconButton(theme, "chevron-left", "Previous image (Left)", clicked=partial(self._turn, -1))
        self._next = IconButton(theme, "chevron-right", "Next image (Right)", clicked=partial(self._turn, 1))
        self._edit = IconButton(theme, "external", f"Open in your editor ({key_name(EDITOR_KEYS)})")
        self._edit.clicked.connect(lambda: self.open_in_editor())
        other = IconButton(theme, "folder", f"Open a file by name ({key_name(OPEN_KEYS)})", clicked=choose)
        buttons = row(self._previous, self._next, other, self._edit, gap=0)
        self._title = framed(row(self.name, self.facts, None, buttons, gap=8, margins=(14, 0, 9, 6)))
        self._choose = button("Open a file…", choose)
        self._nothing = framed(column(self.reason, row(self._choose, None), None, gap=12, margins=(14, 8, 14, 0)))
        self._nothing.setFocusProxy(self._choose)
        self.remark.setContentsMargins(14, 0, 14, 8)
        self._pages = QStackedWidget()
        for page in (self._nothing, self.code, self.image):
            self._pages.addWidget(page)
        self._head = framed(column(self._title, self.search, self.remark, gap=0, margins=(0, 0, 0, 1)), "header")
        self.setLayout(column(self._head, self._pages, gap=0, grow=self._pages))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def _action(self, event: QKeyEvent) -> Callable[[], None] | None:
        return self._keys.get(QKeySequence(event.keyCombination()).toString()) if self.code.isVisible() else None

    def _name(self, file: ViewedFile | None, name: str, images: Sequence[NamedImage] = ()) -> None:
        self.file, self._images = file, images
        folder, _, base = name.rpartition("/")
        self.name.show_text(join_facts(base, folder), str(file.path) if file else "")
        self._head.setVisible(bool(name))
        self._edit.setVisible(file is not None)
        self._previous.setVisible(len(images) > 1)
        self._next.setVisible(len(images) > 1)

    def _turn(self, step: int) -> None:
        self.show_images(self._images, (self._number + step) % len(self._images))

    def _check(self) -> None:
        if self.file and self._stamp is not None:
            self._loading.start(self._load(self.file, in_place=True))

    async def _load(self, file: ViewedFile, in_place: bool) -> None:
        def read() -> tuple[Stamp, FileContent | None]:
            stamp = file_stamp(file.path)
            return stamp, None if stamp == known else load_file(file.path, file.legacy_encoding, bool(file.line))

        known, self._stamp = self._stamp, None
        self._stamp, content = await asyncio.to_thread(read)
        if content is None:
            return
        if in_place and not self._stamp and self._pages.currentWidget() is not self._nothing:
            show_if_text(self.remark, "This file has been moved or deleted. This is how it last was.")
            return
        if in_place and isinstance(content.shown, TextDocument) and content.shown.text == self.code.document.text:
            content = content._replace(shown=self.code.document)  # so that a selection stays
        self._show(content, in_place)
        if file.line and not in_place and isinstance(content.shown, TextDocument):
            self.code.go_to(file.line, file.last)
            if file.line > content.shown.line_count and not content.remark:
                show_if_text(self.remark, f"The file ends before line {file.line:,}.")

    async def _load_image(self, read: Callable[[], bytes]) -> None:
        try:
            content = await asyncio.to_thread(lambda: load_image(read()))
        except RolltopError as error:
            content = FileContent(None, remark=str(error))
        place = f"{self._number + 1} of {len(self._images)}" * (len(self._images) > 1)
        self._show(content._replace(facts=join_facts(place, content.facts)))

    def _show(self, content: FileContent, in_place: bool = False) -> None:
        shown, focus = content.shown, self.window().focusWidget()
        is_text, is_image = isinstance(shown, TextDocument), isinstance(shown, QImage)
        page = self.code if is_text else self.image if is_image else self._nothing
        takes_focus = focus and (focus is self or self._pages.isAncestorOf(focus))
        self.code.show_document(shown if isinstance(shown, TextDocument) else TextDocument(""), in_place)
        self.image.show_image(shown if isinstance(shown, QImage) else QImage(), in_place)
        self.facts.setText(content.facts)
        self.reason.setText(content.remark)
        show_if_text(self.remark, content.remark * (shown is not None))
        self.search.setVisible(is_text)
        self.search.search(scroll=False)
        self._pages.setCurrentWidget(page)
        self.setFocusProxy(page)
        if takes_focus:
            page.setFocus()
        if layout := self.layout():
            layout.activate()  # going to a line needs the room that the text will have
