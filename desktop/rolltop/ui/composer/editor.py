"""The composer's text editor: Enter and Tab, pasting, and recalling earlier prompts with the arrow keys."""

import sys

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QInputMethodEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QTextEdit

from rolltop.ui.composer.draft import is_large, typed_command
from rolltop.ui.widgets.controls import ENTER
from rolltop.ui.widgets.drop_window import local_paths

PAGES = (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
MOST_LINES = 10


class PromptEditor(QTextEdit):
    """A text editor that grows with its text. `history` holds earlier prompts, the newest last."""

    entered = Signal()
    tabbed = Signal()
    paths_given = Signal(list)
    image_given = Signal(object)
    text_given = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.history: list[str] = []
        self.takes_tab = False
        self.composing = False  # an input method holds text that is not confirmed yet
        self._recalled = 0  # how far back in the history the text is from
        self.setAccessibleName("Message")
        self.setAcceptRichText(False)
        self.setTabChangesFocus(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def text(self) -> str:
        """Returns the text exactly as typed; `toPlainText` would turn no-break spaces into spaces."""
        return self.document().toRawText().replace("\u2029", "\n")

    def set_text(self, text: str) -> None:
        self._recalled = 0
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Keeps the focus while `takes_tab` is set, so that Tab arrives as a key press."""
        return False if forward and self.takes_tab else super().focusNextPrevChild(forward)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self.composing = bool(event.preeditString())
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, held = event.key(), event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if self.composing and key in (*ENTER, Qt.Key.Key_Escape, Qt.Key.Key_Tab):
            event.accept()
        elif key in ENTER and held & (Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.AltModifier):
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif key in ENTER:
            self.entered.emit()
        elif key == Qt.Key.Key_Tab and self.takes_tab and not held:
            self.tabbed.emit()
        elif key in PAGES and not held:
            event.ignore()  # they scroll the transcript
        elif held == Qt.KeyboardModifier.AltModifier and event.text().isalnum() and sys.platform != "darwin":
            event.accept()  # an answer to a card that has gone; on macOS, Option types letters
        elif held or key not in (Qt.Key.Key_Up, Qt.Key.Key_Down) or not self._recall(key == Qt.Key.Key_Up):
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if local_paths(event.mimeData()):
            event.ignore()  # the window takes them
        else:
            super().dragEnterEvent(event)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasUrls() or source.hasImage() or source.hasText()

    def insertFromMimeData(self, source: QMimeData) -> None:
        text = source.text()
        if paths := local_paths(source):
            self.paths_given.emit(paths)
        elif source.hasImage() and (not text or source.hasUrls()):  # a spreadsheet offers its cells both ways
            self.image_given.emit(source.imageData())
        elif is_large(text) and typed_command(self.text()) is None:
            self.text_given.emit(text)
        else:
            self.insertPlainText(text)
            self.ensureCursorVisible()

    def _recall(self, earlier: bool) -> bool:
        """Steps through the history, but only from an empty editor or an unedited prompt, so no typing is lost."""
        prompts = ["", *reversed(self.history)]
        if not self.text() or self._recalled >= len(prompts):
            self._recalled = 0
        place = self._recalled + (1 if earlier else -1)
        step = QTextCursor.MoveOperation.Up if earlier else QTextCursor.MoveOperation.Down
        if self.text() != prompts[self._recalled] or not 0 <= place < len(prompts):
            return False
        if self.textCursor().movePosition(step):
            return False
        self.set_text(prompts[place])
        self._recalled = place
        return True

    def _fit(self) -> None:
        line = self.fontMetrics().lineSpacing()
        height = max(line + 8, min(round(self.document().size().height()), line * MOST_LINES + 8))
        scrolls = self.document().size().height() > height + 1
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(policy.ScrollBarAlwaysOn if scrolls else policy.ScrollBarAlwaysOff)
        self.setFixedHeight(height)
