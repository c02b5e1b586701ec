"""The box in which a comment is written. It stands among the rows, under the lines that it is about."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QAbstractButton, QFrame

from rolltop.agent.review.notes import Comment
from rolltop.core.text import well_formed
from rolltop.ui.review.diff_view import DiffsView
from rolltop.ui.review.sheet import Position
from rolltop.ui.widgets.controls import ENTER, ElidedLabel, SubmitField, button
from rolltop.ui.widgets.layouts import column, row


class CommentEditor(QFrame):
    """What is typed goes straight into the comment, so that nothing can come between and lose it."""

    typed = Signal()
    closed = Signal(object)  # the comment, which has no text if it is to go

    def __init__(self, view: DiffsView) -> None:
        super().__init__(view.viewport())
        self._view, self._was = view, ""
        self.field = SubmitField("Comment")
        self.field.setProperty("look", "field")
        self.field.setPlaceholderText("What should change? Enter saves, and Shift+Enter starts a new line.")
        self._about = ElidedLabel(look="small")
        buttons = button("Cancel", self.cancel, "quiet"), button("Save", self.finish)
        self.setLayout(column(self.field, row(2, self._about, None, *buttons), margins=(8, 8, 8, 8)))
        self.setProperty("look", "note")
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.field.submitted.connect(self.finish)
        self.field.textChanged.connect(self._take_text)
        view.moved.connect(self._follow_row)
        self.hide()

    def edit(self, comment: Comment) -> None:
        self.finish()
        view, self._was = self._view, comment.text
        self.field.setPlainText(comment.text)
        self.field.moveCursor(QTextCursor.MoveOperation.End)
        self._about.show_text(f"On {comment.place or 'the file'}")
        view.sheet.editing, view.sheet.editor_height = comment, 7 * view.sheet.style.size + 26
        view.rows_changed()
        for number, file in enumerate(view.sheet.files):
            for index, one in view.sheet.rows(number).firsts() if comment in file.comments else ():
                if one.comment is comment:
                    view.move_cursor(Position(number, index))
                    view.reveal(Position(number, index))
        self.show()
        self.field.setFocus()

    def finish(self) -> None:
        if comment := self._view.sheet.editing:
            self._view.sheet.editing, comment.text = None, comment.text.strip()
            if self.isAncestorOf(self.window().focusWidget() or self._view):
                self._view.setFocus()
            self.hide()
            self.closed.emit(comment)

    def cancel(self) -> None:
        self.field.setPlainText(self._was)
        self.finish()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """No key goes on to the review, where a letter is an action."""
        if event.key() == Qt.Key.Key_Escape:
            self.cancel()
        elif event.key() in ENTER and isinstance(focus := self.focusWidget(), QAbstractButton):
            focus.click()

    def _take_text(self) -> None:
        if comment := self._view.sheet.editing:
            comment.text = well_formed(self.field.toPlainText())
            self.typed.emit()

    def _follow_row(self) -> None:
        """Out of view it is moved away but not hidden, and so keeps the focus."""
        sheet = self._view.sheet
        if not sheet.editing:
            return
        if found := next((one for one in self._view.placed if one.row.comment is sheet.editing), None):
            self.setGeometry(sheet.comment_box(sheet.files[found.at.file], found.row, found.y, found.height))
        else:
            self.move(0, -2 * self.height())
