"""The chip of an attachment in the composer, and the dialog in which an attached text is edited."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QShortcut
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from rolltop.ui.composer.draft import Attachment
from rolltop.ui.widgets.controls import ENTER, ElidedLabel, IconButton, IconLabel, key_name, tip
from rolltop.ui.widgets.dialogs import ConfirmDialog, accepted
from rolltop.ui.widgets.layouts import row
from rolltop.ui.widgets.theme import Theme
from rolltop.ui.widgets.thumbnails import Thumbnail

PREVIEW = QSize(52, 36)


class Chip(QFrame):
    """A click or Enter opens it, and Delete removes it."""

    opened = Signal()
    removed = Signal()

    def __init__(self, theme: Theme, attachment: Attachment) -> None:
        super().__init__()
        lines = attachment.text.removesuffix("\n").count("\n") + 1
        size = f"{lines:,} lines" if lines > 1 else f"{len(attachment.data or attachment.text) // 1000 + 1:,} kB"
        name = ElidedLabel(look="small")
        name.show_text(f"{attachment.name} · {size}", attachment.text[:600])
        remove = IconButton(theme, "close", f"Remove {attachment.name}", 20, self.removed.emit)
        if attachment.mime:
            preview = Thumbnail(theme, partial(bytes, attachment.data), PREVIEW)
            self.setLayout(row(preview, 2, name, None, remove, gap=5, margins=(3, 3, 3, 3)))
            self.setToolTip(tip("Show the image"))
        else:
            edit = IconButton(theme, "edit", f"Edit {attachment.name}", 20, self.opened.emit)
            edit.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            icon = IconLabel(theme, "file", size=14)
            self.setLayout(row(icon, name, None, row(edit, remove, gap=0), gap=5, margins=(8, 3, 3, 3)))
        remove.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setProperty("look", "chip")
        self.setAccessibleName(name.text())
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.opened.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER, Qt.Key.Key_Space):
            self.opened.emit()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.removed.emit()
        else:
            event.ignore()


async def edited_text(theme: Theme, window: QWidget, attachment: Attachment) -> str | None:
    """Lets the user edit an attached text. Returns None if they cancel or change nothing."""
    field = QPlainTextEdit(tabChangesFocus=True)
    field.setAccessibleName(attachment.name)
    field.setFont(theme.mono)
    field.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    field.setPlainText(attachment.text)
    dialog = ConfirmDialog(window, attachment.name, field, "Save", loses=False)
    dialog.yes.setToolTip(tip(f"Save ({key_name('Ctrl+Return')})"))
    QShortcut(QKeySequence("Ctrl+Return"), dialog).activated.connect(dialog.accept)
    dialog.resize(min(760, window.width() - 40), max(320, min(560, window.height() - 40)))
    if not await accepted(dialog) or not field.document().isModified():
        return None
    # `toPlainText` would turn no-break spaces into spaces.
    return field.document().toRawText().replace("\u2029", "\r\n" if "\r\n" in attachment.text else "\n")
